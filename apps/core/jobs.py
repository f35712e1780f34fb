"""Background work that outlives any process: claimed atomically, leased, fenced, retried and at last given up."""

import logging
import os
import socket
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime
from functools import cache

from django.db import transaction
from django.db.models import Count, Min
from django.utils import timezone

from apps.core import manifests, queues, wording
from apps.core.leases import Lease, LeaseLost
from apps.core.models import Job
from apps.core.queues import Queue, lease_length

log = logging.getLogger(__name__)

__all__ = ["JobKind", "Lease", "LeaseLost", "Queue", "backlogs", "drain", "recover", "without_workers", "work"]

LEASES_OF_PATIENCE = 4  # how long a job waits while no worker shows itself; enough for `serve` to restart them


_has_workers: ContextVar[bool] = ContextVar("has_workers", default=True)


@dataclass(frozen=True)
class JobKind:
    """`run` must bear being repeated, and write only inside `lease.fenced()`."""

    name: str
    run: Callable[[int, Lease], None]
    give_up: Callable[[int, str], None]  # given a reason that is fit to show
    most_attempts: int = 3
    queue: Queue = Queue.DEFAULT
    goes_first: Callable[[int], bool] = lambda subject_id: False  # so that a storm's own jobs do not hold it up

    @transaction.atomic
    def enqueue(self, subject_id: int) -> None:
        _tell_queue(self._create(subject_id, most_attempts=self.most_attempts))

    def run_here(self, subject_id: int) -> None:
        """In this process, once. If the process dies, the job is given up."""
        job = self._create(subject_id, most_attempts=1, attempts=1, holder=_this_process())
        _attempt(job, _lease_on(job).heartbeat(worker_of=None))

    def _create(self, subject_id: int, **fields: int | str) -> Job:
        now = timezone.now()
        return Job.objects.create(
            kind=self.name, subject_id=subject_id, waiting_since=now, due_at=now + lease_length(), **fields
        )


@cache
def all_job_kinds() -> dict[str, JobKind]:
    return manifests.by_name(manifests.declared("jobs", JobKind))


def work(job_id: int) -> None:
    """What django-q calls. It may deliver a job twice, late or never, so the claim decides."""
    job = Job.objects.filter(pk=job_id, holder="").first()
    if job is None or not _claim(job):
        return
    queues.note_workers_alive(queue := _queue_of(job.kind))
    _attempt(job, _lease_on(job).heartbeat(worker_of=queue))


def drain() -> int:
    """Run every waiting job, and those that they add, here and with no thread, as tests and drills do.

    Returns how many ran. A job's failure is raised, and leaves the job to be tried again.
    """
    ran = 0
    while waiting := list(Job.objects.filter(holder="").order_by("pk")):
        for job in filter(_claim, waiting):
            _attempt(job, nullcontext())
            ran += 1
    return ran


@contextmanager
def without_workers() -> Iterator[None]:
    """Within the block, send no queue messages: the caller will `drain`."""
    token = _has_workers.set(False)
    try:
        yield
    finally:
        _has_workers.reset(token)


def recover() -> None:
    """Deal with every overdue job. Whoever waits on a job calls this, so that it needs no living worker."""
    now = timezone.now()
    for job in Job.objects.filter(due_at__lt=now).order_by("pk"):
        is_unattended = not job.holder and _is_unattended(job)
        with transaction.atomic():
            # A frozen process may hold the row, and waiting for it would stall the `serve` that must replace it.
            locked = Job.objects.select_for_update(skip_locked=True).filter(pk=job.pk).first()
            # A heartbeat or another process's recovery may have come in between. That is not left to the UPDATE,
            # since MariaDB would then search the index on the time, lock other jobs, and deadlock with their recovery.
            if not (locked and locked.due_at < now and _lease_on(job).extend()):
                continue
            if job.holder:
                _retry_or_give_up(job)
            elif is_unattended:
                _give_up(job, "No worker is running. Start one with `manage.py serve` or `manage.py qcluster`.")
            else:
                _tell_queue(job)  # a cluster that died may have taken the first message with it


def backlogs() -> dict[Queue, tuple[int, datetime | None]]:
    """For each queue, how many jobs wait, and since when."""
    found: dict[Queue, tuple[int, datetime | None]] = dict.fromkeys(Queue, (0, None))
    waiting = Job.objects.filter(holder="").values_list("kind").annotate(Count("id"), Min("waiting_since"))
    for kind, count, since in waiting:
        before, oldest = found[queue := _queue_of(kind)]
        found[queue] = before + count, min(since, oldest or since)
    return found


def _is_unattended(job: Job) -> bool:
    """Counted from when the workers were first missed, so that an outage or an upgrade does not use up the patience."""
    since = max(job.waiting_since, queues.workers_missed_since(_queue_of(job.kind)) - lease_length())
    return timezone.now() - since > LEASES_OF_PATIENCE * lease_length()


def _claim(job: Job) -> bool:
    holder, attempts = _this_process(), job.attempts + 1
    if not _lease_on(job).extend(holder=holder, attempts=attempts):
        return False
    job.holder, job.attempts = holder, attempts
    return True


def _attempt(job: Job, heartbeat: AbstractContextManager[None]) -> None:
    lease = _lease_on(job)
    try:
        with heartbeat:
            _kind_of(job).run(job.subject_id, lease)
    except LeaseLost:
        log.warning("%s %s went on without this process.", job.kind, job.subject_id)
    except BaseException:  # django-q's time limit arrives as a SystemExit
        with suppress(LeaseLost), lease.fenced():
            _retry_or_give_up(job)
        raise
    else:
        _lease_on(job).row.delete()


def _retry_or_give_up(job: Job) -> None:
    if job.attempts >= job.most_attempts:
        _give_up(job, f"Its process stopped before it finished, after {wording.count(job.attempts, 'attempt')}.")
    else:
        _lease_on(job).row.update(holder="", waiting_since=timezone.now())
        _tell_queue(job)


def _give_up(job: Job, reason: str) -> None:
    log.error("%s %s was given up. %s", job.kind, job.subject_id, reason)
    _lease_on(job).row.delete()
    _kind_of(job).give_up(job.subject_id, reason)


def _lease_on(job: Job) -> Lease:
    """It holds only while the job's row is as `job` has it."""
    return Lease(Job.objects.filter(pk=job.pk, attempts=job.attempts, holder=job.holder), ends_in="due_at")


def _this_process() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


def _kind_of(job: Job) -> JobKind:
    return all_job_kinds()[job.kind]


def _queue_of(kind: str) -> Queue:
    """During an upgrade, another host may add a kind that this process does not know."""
    return known.queue if (known := all_job_kinds().get(kind)) else Queue.DEFAULT


def _tell_queue(job: Job) -> None:
    if _has_workers.get():
        kind = all_job_kinds().get(job.kind)
        queues.send(_queue_of(job.kind), work, job.pk, goes_first=bool(kind and kind.goes_first(job.subject_id)))
