"""The TMS's jobs."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from apps.estate.facts.extracts.shapes import Computed, Span
from apps.estate.facts.jobs import Job, jobs_in
from apps.estate.facts.reading import fetch
from apps.estate.models import ObanJob

PAGE = 5000


class Work(NamedTuple):
    job_id: int
    queue: str
    worker: str
    state: str
    attempts: int
    failed: bool
    failing: bool
    error: str | None
    scheduled_at: datetime
    completed_at: datetime | None
    duration: float | None


def _work(job: Job) -> Work:
    error = job.errors[-1].error if job.errors else None
    ran = (job.completed_at - job.attempted_at).total_seconds() if job.completed_at and job.attempted_at else None
    standing = job.state, job.attempt, job.has_failed, job.is_failing, error
    return Work(job.id, job.queue, job.worker, *standing, job.scheduled_at, job.completed_at, ran)


def _jobs(span: Span) -> Iterator[Work]:
    queues = {queue for _, queue in ObanJob.objects.values_list("state", "queue").distinct()}
    ids = list(jobs_in(queues).filter(span.covering("scheduled_at")).values_list("id", flat=True))
    for start in range(0, len(ids), PAGE):
        yield from map(_work, fetch(ObanJob.objects.filter(id__among=ids[start : start + PAGE]), Job))


JOBS = Computed("jobs", Work, _jobs, oldest=(ObanJob, "scheduled_at"))
