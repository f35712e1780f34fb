"""The TMS's job queues: what failed, what waits, and how long jobs take."""

from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from typing import Any

from django.db.models import Avg, Count, F, Max, Min, Q, QuerySet
from pydantic import Field, field_validator

from apps.core import clock, wording
from apps.estate.facts.reading import sample
from apps.estate.facts.shapes import Result, Row, Window
from apps.estate.models import ObanJob

PUSH_QUEUE = "parameter_push"


STATES = ("available", "scheduled", "executing", "retryable", "completed", "discarded", "cancelled")
GIVEN_UP = ("discarded", "cancelled")
HAS_FAILED = Q(errors__0__isnull=False) | Q(state__in=("retryable", *GIVEN_UP))
SUBJECT_KEYS = ("serial_number", "settlement_date", "config_type", "template_id", "package_id")
LONGEST_ERROR = 300


class QueueWindow(Window):
    queue: str | None = Field(
        default=None, description="parameter_push, app_package, file_download, reconciliation, settlements or payouts"
    )


class JobError(Row):
    attempt: int | None = None
    at: datetime | None = None
    error: str = ""

    @field_validator("at")
    @classmethod
    def _in_utc(cls, moment: datetime | None) -> datetime | None:
        return moment and moment.replace(tzinfo=moment.tzinfo or UTC)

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
        found = args if isinstance(args, dict) else {}
        return {key: found[key] for key in SUBJECT_KEYS if isinstance(found.get(key), str | int)}

    @field_validator("errors", mode="before")
    @classmethod
    def _none_if_null(cls, errors: Any) -> Any:
        return errors or []

    @property
    def has_failed(self) -> bool:
        return bool(self.errors) or self.state in ("retryable", *GIVEN_UP)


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
    queues, runtime = _queues(args.queue), F("completed_at") - F("attempted_at")
    scheduled = jobs_in(queues).filter(**args.covering("scheduled_at")).values("queue")
    activity = scheduled.annotate(
        jobs=Count("id"),
        completed=Count("id", filter=Q(state="completed")),
        failed=Count("id", filter=HAS_FAILED),
        given_up=Count("id", filter=Q(state__in=GIVEN_UP)),
        mean_seconds=Avg(runtime),
        longest_seconds=Max(runtime),
        last_completed_at=Max("completed_at"),
    )
    due = jobs_in(queues, ["available"]).filter(scheduled_at__lt=min(args.end, clock.now())).values("queue")
    backlog = due.annotate(waiting=Count("id"), waiting_since=Min("scheduled_at"))
    found: dict[str, dict[str, Any]] = {}
    for row in (*activity, *backlog):
        found.setdefault(row["queue"], {}).update(row)
    return JobQueues(queues=[QueueStats.model_validate(found[queue]) for queue in sorted(found)])
