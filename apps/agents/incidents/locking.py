"""Incidents change one writer at a time, across every process."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.utils import timezone

from apps.agents.incidents.bulk import update_each
from apps.core.models import Pulse

TRIAGE = "triage"


@contextmanager
def one_at_a_time() -> Iterator[None]:
    """A transaction that holds one row's lock. An upsert takes it without the deadlock of racing first inserts."""
    with transaction.atomic():
        update_each([Pulse(name=TRIAGE, at=timezone.now())], ["at"])
        yield
