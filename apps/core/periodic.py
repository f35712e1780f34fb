"""Work that recurs: due by the business clock, leased by the wall clock, and never run twice at once."""

import logging
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache

from django.db.models import Q
from django.utils import timezone

from apps.core import clock, jobs, manifests, queues
from apps.core.leases import Lease
from apps.core.models import Routine
from apps.core.queues import Queue

log = logging.getLogger(__name__)


class Postponed(Exception):
    """Something that the task needs is away. It counts as a failure, and is logged without a traceback."""


@dataclass(frozen=True)
class Task:
    name: str
    run: Callable[[], object]
    every: timedelta
    queue: Queue

    def __call__(self) -> object:
        return self.run()

    def is_due(self, routine: Routine, now: datetime) -> bool:
        if routine.held_until:
            return routine.held_until < timezone.now()  # its process died
        # A clock that was set back must not stop the task until it catches up.
        return routine.started_at is None or abs(now - routine.started_at) >= self.every


def periodic(every: timedelta, queue: Queue = Queue.DEFAULT, name: str = "") -> Callable[[Callable[[], object]], Task]:
    """Make a task of a function. It must bear being repeated, and being cut short at any line."""
    return lambda run: Task(name or f"{run.__module__.split('.')[1]}.{run.__name__}", run, every, Queue(queue))


@cache
def all_tasks() -> list[Task]:
    return list(manifests.by_name(manifests.declared("schedules", Task)).values())


def routines() -> list[tuple[Task, Routine]]:
    tasks, stored = all_tasks(), Routine.objects.in_bulk()
    new = {task.name: Routine(name=task.name) for task in tasks if task.name not in stored}
    Routine.objects.bulk_create(new.values(), ignore_conflicts=True)
    return [(task, stored.get(task.name) or new[task.name]) for task in tasks]


def due() -> list[tuple[Task, Routine]]:
    now = clock.now()
    return [(task, routine) for task, routine in routines() if task.is_due(routine, now)]


def run_due(*, strict: bool = False) -> list[str]:
    """Run what is due, here and with no thread, as tests and drills do; returns the names. `strict` raises failures."""
    return [task.name for task, routine in due() if _run(task, routine, strict=strict, in_worker=False)]


def tick(cluster: str) -> None:
    """What django-q calls, on a schedule and whenever `serve` sees that something is due."""
    queues.note_workers_alive(Queue(cluster))
    jobs.recover()
    for task, routine in due():
        if task.queue.cluster == cluster:
            _run(task, routine, strict=False, in_worker=True)


def install_ticks() -> None:
    """One django-q schedule for each cluster. That of a cluster which is not running never fires."""
    from django_q.models import Schedule

    for queue in Queue:
        schedule = {
            "func": f"{__name__}.tick",
            "args": repr(queue.value),
            "kwargs": repr({"q_options": {"save": False}}),
            "cluster": queue,
        }
        Schedule.objects.update_or_create(
            name=f"tick:{queue}", defaults=schedule | {"schedule_type": Schedule.MINUTES, "minutes": 1}
        )


def _run(task: Task, routine: Routine, *, strict: bool, in_worker: bool) -> bool:
    started_at, run, row = clock.now(), routine.runs + 1, Routine.objects.filter(name=task.name)
    free = row.filter(Q(held_until=None) | Q(held_until__lt=timezone.now()), runs=routine.runs)
    if not Lease(free, ends_in="held_until").extend(runs=run, started_at=started_at):
        return False
    lease = Lease(row.filter(runs=run).exclude(held_until=None), ends_in="held_until")
    try:
        with lease.heartbeat(worker_of=task.queue) if in_worker else nullcontext():
            task.run()
    except BaseException as error:
        lease.row.update(held_until=None, failure=type(error).__name__[:100])
        if strict or not isinstance(error, Exception):  # django-q's time limit arrives as a SystemExit
            raise
        if not isinstance(error, Postponed):
            log.exception("%s failed.", task.name)
        elif not routine.failure:
            log.error("%s cannot run. %s", task.name, error)
    else:
        lease.row.update(held_until=None, failure="", succeeded_at=started_at)
    return True
