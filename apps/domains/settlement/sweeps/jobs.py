"""The TMS's jobs that are failing, given up or orphaned, and its queues that do not move."""

from datetime import datetime, timedelta

from apps.estate.facts import jobs
from apps.estate.facts.jobs import Job
from apps.sensors.conditions import Kind, SubjectType
from apps.sensors.sweeps.contract import Condition, Key, Look, Sweep


def _change_marker(now: datetime) -> object:
    return jobs.failing_digest(now), [job.id for job, _ in jobs.orphaned_jobs(now)], jobs.backlogs(now)


def _look(look: Look) -> None:
    troubled = [(job, _failing_since(job)) for job in jobs.failing_jobs(look.now)] + jobs.orphaned_jobs(look.now)
    for job, since in troubled:
        if job.state != "retryable" and "settlement_date" in job.args:
            look.again_by(look.now)  # the change marker cannot see another job do its work
            if jobs.was_done_by_another(job):
                continue
        look.find(_condition(job, since))
    standing = {int(key.subject_ref) for key in look.standing if key.kind == Kind.JOB_FAILED}
    if under_way := jobs.jobs_by_id(standing - {job.id for job, _ in troubled}, jobs.UNDER_WAY):
        look.keep(Key(Kind.JOB_FAILED, str(job.id)) for job in under_way)
        look.again_by(look.now)
    for queue, waiting, oldest_at in jobs.backlogs(look.now):
        key, data = Key(Kind.QUEUE_BACKLOG, queue), {"waiting": waiting, "oldest_at": oldest_at}
        look.find(Condition(key, SubjectType.QUEUE, oldest_at + jobs.BACKLOG_AFTER, data))


def _failing_since(job: Job) -> datetime:
    failed_at = [error.at for error in job.errors if error.at] or [job.attempted_at or job.inserted_at]
    return max(failed_at) if job.state == "discarded" else min(failed_at)


def _condition(job: Job, since: datetime) -> Condition:
    data = {"queue": job.queue, "worker": job.worker, "state": job.state, "attempt": job.attempt, **job.args}
    if job.errors:
        data["error"] = job.errors[-1].error
    return Condition(Key(Kind.JOB_FAILED, str(job.id)), SubjectType.JOB, since, data, stage=job.state)


JOBS = Sweep("jobs", timedelta(minutes=1), _change_marker, _look)
