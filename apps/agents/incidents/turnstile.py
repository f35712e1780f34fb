"""Incidents change one writer at a time, across every process."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction
from django.utils import timezone

from apps.core.models import Pulse

TRIAGE = "triage"


@contextmanager
def one_at_a_time() -> Iterator[None]:
    """A transaction that holds one row's lock. An upsert takes it without the deadlock of racing first inserts."""
    target = ["name"] if connection.features.supports_update_conflicts_with_target else None
    with transaction.atomic():
        Pulse.objects.bulk_create(
            [Pulse(name=TRIAGE, at=timezone.now())], update_conflicts=True, update_fields=["at"], unique_fields=target
        )
        yield
