"""Watching over the workers from outside them."""

import logging
import secrets
import time
from datetime import datetime, timedelta

from django.db import Error, connection
from django.utils import timezone

from apps.core import jobs, periodic, queues
from apps.core.queues import Queue

log = logging.getLogger(__name__)

TIME_TO_START = timedelta(seconds=90)
LONGEST_INTERVAL = timedelta(seconds=1)


class WorkerWatch:
    """Sends each cluster a tick when a periodic task is due, and otherwise now and then as a canary.

    An idle django-q worker that is killed takes the queue's lock with it, and the cluster then runs nothing while
    looking well. So health is judged by whether the ticks get run.
    """

    def __init__(self) -> None:
        self.serve_id = secrets.token_hex(4)
        self._next_look = 0.0
        self._database_away_at = timezone.now()
        self._last_alive: dict[Queue, datetime | None] = {}
        self._last_sent: dict[tuple[Queue, str], datetime] = {}

    def look(self) -> None:
        if time.monotonic() < self._next_look:
            return
        self._next_look = time.monotonic() + min(LONGEST_INTERVAL, _interval()).total_seconds()
        try:
            jobs.recover()
            wanted = {task.queue.cluster for task, _ in periodic.due()}
            for cluster in queues.clusters():
                self._prompt(cluster, has_work=cluster in wanted)
        except Error as error:
            log.error("The portal's database cannot be reached: %s", error)
            self._database_away_at = timezone.now()  # new workers would fare no better
        finally:
            connection.close()

    def is_stuck(self, cluster: Queue, started_at: datetime) -> bool:
        last_alive = self._last_alive.get(cluster)
        if last_alive is None or last_alive < started_at:
            return timezone.now() - max(started_at, self._database_away_at) > TIME_TO_START
        return timezone.now() - max(last_alive, self._database_away_at) > queues.lease_length()

    def _prompt(self, cluster: Queue, has_work: bool) -> None:
        """Work is for any host's cluster, so that a jammed one holds nothing up. A canary is for ours alone."""
        alive = self._last_alive[cluster] = queues.workers_last_alive(cluster, self.serve_id)
        if has_work:
            self._send_tick(cluster, "", queues.workers_last_alive(cluster))
        if alive is None or timezone.now() - alive > _interval():
            self._send_tick(cluster, self.serve_id, alive)

    def _send_tick(self, cluster: Queue, serve_id: str, alive: datetime | None) -> None:
        now, sent = timezone.now(), self._last_sent.get((cluster, serve_id))
        if sent and (alive is None or alive < sent) and now - sent < _interval():
            return
        queues.send(cluster, periodic.tick, cluster.value, serve_id=serve_id)
        queues.note_canary_sent(cluster)
        self._last_sent[cluster, serve_id] = now


def _interval() -> timedelta:
    return queues.lease_length() / 6
