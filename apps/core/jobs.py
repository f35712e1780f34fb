"""Background work that outlives any process: claimed atomically, leased, fenced, retried and at last given up."""

import logging
import os
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.db import Error, connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from apps.core import wording
from apps.core.discovery import import_everywhere
from apps.core.models import Job, Pulse

log = logging.getLogger(__name__)

WORKERS = "workers"
LEASES_OF_PATIENCE = 4  # how long a job waits while no worker shows itself; enough for `serve` to restart them


class LeaseLost(Exception):
    """The job has passed to another attempt, or was given up."""


@dataclass(frozen=True)
class Lease:
    job: Job

    @contextmanager
    def fenced(self) -> Iterator[None]:
        """A transaction that runs only while this attempt still holds the job."""
        with transaction.atomic():
            self.renew()
            yield

    def renew(self) -> None:
        if not _unchanged(self.job).update(due_at=timezone.now() + lease_length()):
            raise LeaseLost


_kinds: dict[str, "JobKind"] = {}


@dataclass(frozen=True)
class JobKind:
    """Declare one in any app's `jobs`. `run` must bear being repeated, and write only inside `lease.fenced()`."""

    name: str
    run: Callable[[int, Lease], None]
    give_up: Callable[[int, str], None]  # given a reason that is fit to show
    most_attempts: int = 3

    def __post_init__(self) -> None:
        _kinds[self.name] = self

    @transaction.atomic
    def enqueue(self, subject_id: int) -> None:
        _tell_queue(self._create(subject_id, most_attempts=self.most_attempts))

    def run_here(self, subject_id: int) -> None:
        """In this process, once. If the process dies, the job is given up."""
        job = self._create(subject_id, most_attempts=1, attempts=1, holder=_this_process())
        _attempt(job, on_beat=lambda: None)

    def _create(self, subject_id: int, **fields: int | str) -> Job:
        now = timezone.now()
        return Job.objects.create(
            kind=self.name, subject_id=subject_id, waiting_since=now, due_at=now + lease_length(), **fields
        )


def work(job_id: int) -> None:
    """What django-q calls. It may deliver a job twice, late or never, so the claim decides."""
    note_workers_alive()
    job = Job.objects.filter(pk=job_id, holder="").first()
    if job is None:
        return
    claim = {"holder": _this_process(), "attempts": job.attempts + 1, "due_at": timezone.now() + lease_length()}
    if _unchanged(job).update(**claim):
        job.holder, job.attempts = _this_process(), job.attempts + 1
        _attempt(job, on_beat=note_workers_alive)


def recover() -> None:
    """Deal with every overdue job. Whoever waits on a job calls this, so that it needs no living worker."""
    now = timezone.now()
    for job in Job.objects.filter(due_at__lt=now).order_by("pk"):
        with transaction.atomic():
            # The condition loses to a heartbeat or another process's recovery that came in between.
            if not _unchanged(job).filter(due_at__lt=now).update(due_at=now + lease_length()):
                continue
            if job.holder:
                _retry_or_give_up(job)
            elif now - max(job.waiting_since, workers_last_alive() or job.waiting_since) > _patience():
                _give_up(job, "No worker is running. Start one with `manage.py serve` or `manage.py qcluster`.")
            else:
                _tell_queue(job)  # a cluster that died may have taken the first message with it


def send_canary() -> None:
    _async_task(note_workers_alive)


def note_workers_alive() -> None:
    if not Pulse.objects.filter(name=WORKERS).update(at=timezone.now()):
        Pulse.objects.get_or_create(name=WORKERS, defaults={"at": timezone.now()})


def workers_last_alive() -> datetime | None:
    return Pulse.objects.filter(name=WORKERS).values_list("at", flat=True).first()


def lease_length() -> timedelta:
    return timedelta(seconds=settings.JOB_LEASE_SECONDS)


def _patience() -> timedelta:
    return LEASES_OF_PATIENCE * lease_length()


def _attempt(job: Job, on_beat: Callable[[], None]) -> None:
    lease = Lease(job)
    try:
        with _heartbeat(lease, on_beat):
            _kind_of(job).run(job.subject_id, lease)
    except LeaseLost:
        log.warning("%s %s went on without this process.", job.kind, job.subject_id)
    except BaseException:  # django-q's time limit arrives as a SystemExit
        with suppress(LeaseLost), lease.fenced():
            _retry_or_give_up(job)
        raise
    else:
        _unchanged(job).delete()


@contextmanager
def _heartbeat(lease: Lease, on_beat: Callable[[], None]) -> Iterator[None]:
    finished = threading.Event()

    def beat() -> None:
        while not finished.wait(settings.JOB_LEASE_SECONDS / 4):
            try:
                lease.renew()
                on_beat()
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


def _retry_or_give_up(job: Job) -> None:
    if job.attempts >= job.most_attempts:
        _give_up(job, f"Its process stopped before it finished, after {wording.count(job.attempts, 'attempt')}.")
    else:
        _unchanged(job).update(holder="", waiting_since=timezone.now())
        _tell_queue(job)


def _give_up(job: Job, reason: str) -> None:
    log.error("%s %s was given up. %s", job.kind, job.subject_id, reason)
    _unchanged(job).delete()
    _kind_of(job).give_up(job.subject_id, reason)


def _unchanged(job: Job) -> QuerySet[Job]:
    return Job.objects.filter(pk=job.pk, attempts=job.attempts, holder=job.holder)


def _kind_of(job: Job) -> JobKind:
    import_everywhere("jobs")
    return _kinds[job.kind]


def _tell_queue(job: Job) -> None:
    _async_task(work, job.pk)


def _async_task(function: Callable[..., None], *ids: int) -> None:
    """The queue is a table in the same database, so a message commits or rolls back with its job."""
    from django_q.tasks import async_task

    async_task(f"{function.__module__}.{function.__name__}", *ids, save=False)


def _this_process() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"
