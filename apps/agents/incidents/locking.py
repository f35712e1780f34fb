"""Incidents change one writer at a time, across every process."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction
from django.utils import timezone

from apps.agents.incidents.bulk import update_each
from apps.core.models import Pulse

TRIAGE = "triage"
LONGEST_RUN = 0.2  # seconds of writing before others are let in
PAUSE = 0.12  # a writer that waits for SQLite tries again every tenth of a second


@contextmanager
def one_at_a_time() -> Iterator[None]:
    """A transaction that holds one row's lock. An upsert takes it without the deadlock of racing first inserts."""
    with transaction.atomic():
        update_each([Pulse(name=TRIAGE, at=timezone.now())], ["at"])
        yield


class Stint:
    """A long run of short transactions. SQLite keeps no queue, so one that never paused would starve other writers."""

    def __init__(self) -> None:
        self._held = 0.0

    @contextmanager
    def step(self) -> Iterator[None]:
        if self._held >= LONGEST_RUN and connection.vendor == "sqlite" and not connection.in_atomic_block:
            time.sleep(PAUSE)
            self._held = 0
        with one_at_a_time():
            began = time.monotonic()
            yield
        self._held += time.monotonic() - began
