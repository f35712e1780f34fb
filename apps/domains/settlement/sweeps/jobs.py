"""The TMS's jobs that are failing or were given up, and its queues that do not move."""

from datetime import datetime, timedelta

from django.db.models import Count, Min, Q, QuerySet, Sum

from apps.estate.facts.config.pushes import GRACE
from apps.estate.facts.jobs import Job, jobs_in
from apps.estate.facts.reading import fetch
from apps.estate.identity import having
from apps.estate.models import ObanJob
from apps.sensors.conditions import Kind, SubjectType
from apps.sensors.sweeps.contract import Condition, Key, Look, Sweep

DISCARDS_STAND_FOR = timedelta(days=3)
ANOTHER_ATTEMPT = ("available", "scheduled", "executing")


def _failed(now: datetime) -> QuerySet[ObanJob]:
    discarded = Q(state="discarded", scheduled_at__gte=now - DISCARDS_STAND_FOR)
    return ObanJob.objects.filter(Q(state="retryable") | discarded)


def _backlogs(now: datetime) -> list[tuple[str, int, datetime]]:
    waiting = ObanJob.objects.filter(state="available", scheduled_at__lt=now - GRACE)
    return sorted(waiting.values_list("queue").annotate(Count("id"), Min("scheduled_at")))


def _change_marker(now: datetime) -> object:
    return sorted(_failed(now).values_list("state").annotate(Count("id"), Sum("id"))), _backlogs(now)


def _look(look: Look) -> None:
    failed = fetch(_failed(look.now).order_by("id"), Job)
    for job in failed:
        if job.state == "discarded" and "settlement_date" in job.args:
            look.again_by(look.now)  # the change marker cannot see another job do its work
            if _was_done_by_another(job):
                continue
        look.find(_condition(job))
    standing = {int(key.subject_ref) for key in look.standing if key.kind == Kind.JOB_FAILED}
    retried = ObanJob.objects.filter(state__in=ANOTHER_ATTEMPT).values_list("id", flat=True)
    if under_way := having(retried, "id", standing - {job.id for job in failed}):
        look.keep(Key(Kind.JOB_FAILED, str(job_id)) for job_id in under_way)
        look.again_by(look.now)
    for queue, waiting, oldest_at in _backlogs(look.now):
        key, data = Key(Kind.QUEUE_BACKLOG, queue), {"waiting": waiting, "oldest_at": oldest_at}
        look.find(Condition(key, SubjectType.QUEUE, oldest_at + GRACE, data))


def _was_done_by_another(job: Job) -> bool:
    later = jobs_in([job.queue], ["completed"]).filter(scheduled_at__gte=job.scheduled_at, worker=job.worker)
    return any(other.args == job.args for other in fetch(later, Job))


def _condition(job: Job) -> Condition:
    data = {"queue": job.queue, "worker": job.worker, "state": job.state, "attempt": job.attempt, **job.args}
    if job.errors:
        data["error"] = job.errors[-1].error
    failed_at = [error.at for error in job.errors if error.at] or [job.attempted_at or job.inserted_at]
    since = max(failed_at) if job.state == "discarded" else min(failed_at)
    return Condition(Key(Kind.JOB_FAILED, str(job.id)), SubjectType.JOB, since, data, stage=job.state)


JOBS = Sweep("jobs", timedelta(minutes=1), _change_marker, _look)
