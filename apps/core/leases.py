"""A hold on one row, which lapses unless it is renewed. Jobs and periodic tasks are both run under one."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from django.db import Error, connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from apps.core.queues import Queue, lease_length, note_workers_alive

log = logging.getLogger(__name__)


class LeaseLost(Exception):
    """The work has passed to another attempt, or was given up."""


@dataclass(frozen=True)
class Lease:
    row: QuerySet[Any]  # matches only while nobody else has taken the row
    ends_in: str  # the column that says when the lease ends, by the wall clock

    def extend(self, **changes: object) -> bool:
        """One conditional update, so that of several processes which race for a row, one wins."""
        return bool(self.row.update(**{self.ends_in: timezone.now() + lease_length()}, **changes))

    def renew(self) -> None:
        if not self.extend():
            raise LeaseLost

    @contextmanager
    def fenced(self) -> Iterator[None]:
        """A transaction that runs only while the row is still held."""
        with transaction.atomic():
            self.renew()
            yield

    @contextmanager
    def heartbeat(self, worker_of: Queue | None) -> Iterator[None]:
        """Renew from another thread until the block ends or the lease is lost. A worker also shows that it lives."""
        finished = threading.Event()

        def beat() -> None:
            while not finished.wait(lease_length().total_seconds() / 4):
                try:
                    self.renew()
                    if worker_of:
                        note_workers_alive(worker_of)
                except LeaseLost:
                    return
                except Error as error:
                    log.warning("A lease could not be renewed: %s", error)
                finally:
                    connection.close()

        threading.Thread(target=beat, name="heartbeat", daemon=True).start()
        try:
            yield
        finally:
            finished.set()
