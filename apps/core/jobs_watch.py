"""Watching over the workers from outside them."""

import logging
import time
from datetime import datetime, timedelta

from django.db import Error, connection
from django.utils import timezone

from apps.core import jobs

log = logging.getLogger(__name__)

TIME_TO_START = timedelta(seconds=90)


class WorkerWatch:
    """An idle django-q worker that is killed takes the queue's lock with it, and the cluster then runs nothing while
    looking well. So health is judged by whether a canary task gets run."""

    def __init__(self) -> None:
        self._next_look = 0.0
        self._last_alive: datetime | None = None

    def look(self) -> None:
        if time.monotonic() < self._next_look:
            return
        interval = jobs.lease_length() / 6
        self._next_look = time.monotonic() + interval.total_seconds()
        try:
            jobs.recover()
            self._last_alive = jobs.workers_last_alive()
            if self._last_alive is None or timezone.now() - self._last_alive > interval:
                jobs.send_canary()
        except Error as error:
            log.error("The portal's database cannot be reached: %s", error)
            self._last_alive = timezone.now()  # new workers would fare no better
        finally:
            connection.close()

    def is_stuck(self, started_at: datetime) -> bool:
        if self._last_alive is None or self._last_alive < started_at:
            return timezone.now() - started_at > TIME_TO_START
        return timezone.now() - self._last_alive > jobs.lease_length()
