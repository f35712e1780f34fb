"""Watching over the workers from outside them."""

import logging
import time
from datetime import datetime, timedelta

from django.db import Error, connection
from django.utils import timezone

from apps.core import jobs, periodic, queues
from apps.core.queues import Queue

log = logging.getLogger(__name__)

TIME_TO_START = timedelta(seconds=90)
LONGEST_GLANCE = timedelta(seconds=1)


class WorkerWatch:
    """Sends each cluster a tick when a periodic task is due, and otherwise now and then as a canary.

    An idle django-q worker that is killed takes the queue's lock with it, and the cluster then runs nothing while
    looking well. So health is judged by whether the ticks get run.
    """

    def __init__(self) -> None:
        self._next_look = 0.0
        self._last_alive: dict[Queue, datetime | None] = {}
        self._last_sent: dict[Queue, datetime] = {}

    def look(self) -> None:
        if time.monotonic() < self._next_look:
            return
        self._next_look = time.monotonic() + min(LONGEST_GLANCE, queues.lease_length() / 6).total_seconds()
        try:
            jobs.recover()
            wanted = {task.queue.cluster for task, _ in periodic.due()}
            for cluster in queues.clusters():
                self._prompt(cluster, has_work=cluster in wanted)
        except Error as error:
            log.error("The portal's database cannot be reached: %s", error)
            self._last_alive = dict.fromkeys(queues.clusters(), timezone.now())  # new workers would fare no better
        finally:
            connection.close()

    def is_stuck(self, cluster: Queue, started_at: datetime) -> bool:
        last_alive = self._last_alive.get(cluster)
        if last_alive is None or last_alive < started_at:
            return timezone.now() - started_at > TIME_TO_START
        return timezone.now() - last_alive > queues.lease_length()

    def _prompt(self, cluster: Queue, has_work: bool) -> None:
        now, interval = timezone.now(), queues.lease_length() / 6
        alive = self._last_alive[cluster] = queues.workers_last_alive(cluster)
        sent = self._last_sent.get(cluster)
        if sent and (alive is None or alive < sent) and now - sent < interval:
            return
        if has_work or alive is None or now - alive > interval:
            queues.send(cluster, periodic.tick, cluster.value)
            queues.note_canary_sent(cluster)
            self._last_sent[cluster] = now
