"""The TMS's job queues: what failed, what waits, and how long jobs take."""

import json
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Avg, Count, F, Max, Min, Q, QuerySet, Sum
from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, field_validator, model_validator

from apps.core import clock, wording
from apps.estate.facts.reading import fetch, sample
from apps.estate.facts.shapes import Result, Row, Window
from apps.estate.identity import having
from apps.estate.models import ObanJob, Push

PUSH_QUEUE = "parameter_push"
PACKAGE_QUEUES = ("app_package", "file_download")

UNDER_WAY = ("available", "scheduled", "suspended", "executing")
FAILING = ("retryable", "discarded")  # its last attempt failed, so it can be retried
GIVEN_UP = ("discarded", "cancelled")
STATES = (*UNDER_WAY, "retryable", "completed", *GIVEN_UP)
HAS_FAILED = Q(errors__0__isnull=False) | Q(state__in=(*FAILING, *GIVEN_UP))
DISCARDS_STAND_FOR = timedelta(days=3)
BACKLOG_AFTER = timedelta(minutes=15)
ORPHANED_AFTER = timedelta(hours=1)  # as Oban's Lifeline has it; longer for a worker that is known to be slow
RUNTIMES_KEPT_FOR = timedelta(days=14)
RUNTIME = F("completed_at") - F("attempted_at")
SUBJECT_KEYS = ("serial_number", "settlement_date", "config_type", "template_id", "package_id")
LONGEST_ERROR = 300


class QueueWindow(Window):
    queue: str | None = Field(
        default=None, description="parameter_push, app_package, file_download, reconciliation, settlements or payouts"
    )


def _decoded(value: Any) -> Any:
    """On MySQL, Oban stores each error as a string that holds JSON."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


class JobError(Row):
    attempt: int | None = None
    at: datetime | None = None
    error: str = ""

    @model_validator(mode="before")
    @classmethod
    def _from_any_form(cls, entry: Any) -> Any:
        return decoded if isinstance(decoded := _decoded(entry), dict) else {"error": entry}

    @field_validator("attempt", "at", mode="wrap")
    @classmethod
    def _if_readable(cls, value: Any, read: ValidatorFunctionWrapHandler) -> Any:
        try:
            value = read(value)
        except ValidationError:
            return None
        return value.replace(tzinfo=value.tzinfo or UTC) if isinstance(value, datetime) else value

    @field_validator("error", mode="before")
    @classmethod
    def _first_line(cls, text: Any) -> str:
        """Without the stack trace. A long line is never cut inside a number, which would then escape masking."""
        line = str(text or "").partition("\n")[0]
        return line if len(line) <= LONGEST_ERROR else line[:LONGEST_ERROR].rstrip("0123456789 -.") + "…"


class Job(Row):
    id: int
    queue: str
    worker: str
    state: str
    attempt: int
    max_attempts: int | None = None
    args: dict[str, str | int] = {}
    errors: list[JobError]
    inserted_at: datetime
    scheduled_at: datetime
    attempted_at: datetime | None
    completed_at: datetime | None

    @field_validator("args", mode="before")
    @classmethod
    def _only_the_subject(cls, args: Any) -> dict[str, Any]:
        """A job's other arguments may hold anything, key material included."""
        found = decoded if isinstance(decoded := _decoded(args), dict) else {}
        return {key: found[key] for key in SUBJECT_KEYS if isinstance(found.get(key), str | int)}

    @field_validator("errors", mode="before")
    @classmethod
    def _as_a_list(cls, errors: Any) -> Any:
        errors = _decoded(errors) or []
        return errors if isinstance(errors, list) else [errors]

    @property
    def has_failed(self) -> bool:
        """At least once. It may have succeeded since."""
        return bool(self.errors) or self.state in (*FAILING, *GIVEN_UP)

    @property
    def is_failing(self) -> bool:
        return self.state in FAILING

    @property
    def is_stopped_by_failure(self) -> bool:
        return self.has_failed and self.state not in ("executing", "completed")


def jobs_in(queues: Collection[str], states: Collection[str] = STATES) -> QuerySet[ObanJob]:
    """The only index starts with state and queue, so both are always named."""
    return ObanJob.objects.filter(state__in=states, queue__in=queues)


def _queues(asked: str | None) -> list[str]:
    if asked:
        return [asked]
    return sorted({queue for _, queue in ObanJob.objects.values_list("state", "queue").distinct()})


class FailureCount(Row):
    queue: str
    worker: str
    state: str
    jobs: int


class JobFailures(Result):
    total: int
    counts: list[FailureCount]
    jobs: list[Job]

    def summary(self) -> str:
        recovered = sum(count.jobs for count in self.counts if count.state == "completed")
        return f"{wording.count(self.total, 'job')} failed at least once, and {recovered:,} of them later succeeded."


def get_oban_failures(args: QueueWindow) -> JobFailures:
    """TMS jobs last scheduled in a window that failed at least once, with their errors, newest first.

    A job in state `completed` succeeded on a retry, and may have done no harm.
    """
    failed = jobs_in(_queues(args.queue)).filter(HAS_FAILED, **args.covering("scheduled_at"))
    grouped = failed.values("queue", "worker", "state").annotate(jobs=Count("id")).order_by("queue", "worker", "state")
    counts = [FailureCount.model_validate(row) for row in grouped]
    return JobFailures(
        total=sum(count.jobs for count in counts),
        counts=counts,
        jobs=sample(failed.order_by("-scheduled_at", "-id"), Job),
    )


class QueueStats(Row):
    queue: str
    jobs: int = 0
    completed: int = 0
    failed: int = Field(default=0, description="failed at least once")
    given_up: int = 0
    mean_seconds: int | None = None
    longest_seconds: int | None = None
    last_completed_at: datetime | None = None
    waiting: int = Field(default=0, description="due by the window's end, and still not taken up")
    waiting_since: datetime | None = None

    @field_validator("mean_seconds", "longest_seconds", mode="before")
    @classmethod
    def _in_seconds(cls, length: Any) -> Any:
        return round(length.total_seconds()) if isinstance(length, timedelta) else length


class JobQueues(Result):
    queues: list[QueueStats]

    def summary(self) -> str:
        jobs, waiting = sum(queue.jobs for queue in self.queues), sum(queue.waiting for queue in self.queues)
        return f"{wording.count(jobs, 'job')} in {wording.count(len(self.queues), 'queue')}; {waiting:,} waiting."


def get_job_queue_stats(args: QueueWindow) -> JobQueues:
    """For each TMS job queue: the jobs scheduled in a window, how long they ran, and the backlog, however old.

    Use it to tell a stuck or slow queue from a healthy one.
    """
    queues = _queues(args.queue)
    scheduled = jobs_in(queues).filter(**args.covering("scheduled_at")).values("queue")
    activity = scheduled.annotate(
        jobs=Count("id"),
        completed=Count("id", filter=Q(state="completed")),
        failed=Count("id", filter=HAS_FAILED),
        given_up=Count("id", filter=Q(state__in=GIVEN_UP)),
        mean_seconds=Avg(RUNTIME),
        longest_seconds=Max(RUNTIME),
        last_completed_at=Max("completed_at"),
    )
    due = jobs_in(queues, ["available"]).filter(scheduled_at__lt=min(args.end, clock.now())).values("queue")
    backlog = due.annotate(waiting=Count("id"), waiting_since=Min("scheduled_at"))
    found: dict[str, dict[str, Any]] = {}
    for row in (*activity, *backlog):
        found.setdefault(row["queue"], {}).update(row)
    return JobQueues(queues=[QueueStats.model_validate(found[queue]) for queue in sorted(found)])


def jobs_by_id(ids: Collection[int], states: Collection[str] = STATES, most: int | None = None) -> list[Job]:
    """The oldest first."""
    found = having(ObanJob.objects.filter(state__in=states).values_list("id", flat=True), "id", ids)
    return fetch(ObanJob.objects.filter(id__in=sorted(found)[:most]).order_by("id"), Job)


def _failing(now: datetime) -> QuerySet[ObanJob]:
    return ObanJob.objects.filter(
        Q(state="retryable") | Q(state="discarded", scheduled_at__gte=now - DISCARDS_STAND_FOR)
    )


def failing_jobs(now: datetime) -> list[Job]:
    return fetch(_failing(now).order_by("id"), Job)


def failing_digest(now: datetime) -> list[tuple[str, int, int]]:
    """Cheap to read, and it changes when the failing jobs do."""
    return sorted(_failing(now).values_list("state").annotate(Count("id"), Sum("id")))


def was_done_by_another(job: Job) -> bool:
    later = jobs_in([job.queue], ["completed"]).filter(scheduled_at__gte=job.scheduled_at, worker=job.worker)
    return any(other.args == job.args for other in fetch(later, Job))


def orphaned_jobs(now: datetime) -> list[tuple[Job, datetime]]:
    """A job stays `executing` when its node dies. Each comes with the moment by which it should have ended."""
    jobs = fetch(ObanJob.objects.filter(state="executing", attempted_at__lt=now - ORPHANED_AFTER).order_by("id"), Job)
    done = jobs_in({job.queue for job in jobs}, ["completed"]).filter(scheduled_at__gte=now - RUNTIMES_KEPT_FOR)
    longest = dict(done.filter(completed_at__lte=now).values_list("worker").annotate(longest=Max(RUNTIME)))
    ends = [
        (job, job.attempted_at + max(ORPHANED_AFTER, 2 * (longest.get(job.worker) or timedelta())))
        for job in jobs
        if job.attempted_at
    ]
    return [(job, end) for job, end in ends if end < now]


class Backlog(NamedTuple):
    queue: str
    waiting: int
    oldest_at: datetime


def backlogs(now: datetime) -> list[Backlog]:
    waiting = ObanJob.objects.filter(state="available", scheduled_at__lt=now - BACKLOG_AFTER).values_list("queue")
    return sorted(Backlog(*row) for row in waiting.annotate(Count("id"), Min("scheduled_at")) if all(row))


class JobOrder(Row):
    """What a job would do if it ran. `args` is whole, and may hold key material: never show or store it."""

    id: int
    state: str
    queue: str
    worker: str
    args: Any = Field(repr=False)


def job_order(job_id: int) -> JobOrder | None:
    return next(iter(fetch(ObanJob.objects.filter(pk=job_id), JobOrder)), None)


def untaken_config_types(serial_number: str) -> set[str]:
    """What a job that names only its terminal may be about to push."""
    untaken = Push.objects.filter(serial_number=serial_number).exclude(status="acknowledged")
    return set(untaken.values_list("config_type", flat=True))
