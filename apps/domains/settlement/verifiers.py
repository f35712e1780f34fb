"""Whether a retried job or a new reconciliation did its work."""

from datetime import date

from apps.agents.outcomes.verifying import Check, Effect, verifies
from apps.core import wording
from apps.estate.facts.jobs import jobs_by_id
from apps.estate.facts.settlement.exceptions import closed_since, exception_by_id
from apps.estate.facts.settlement.runs import checkpoints
from apps.estate.facts.settlement.stages import RECON


@verifies("retry_job")
def verify_retry(check: Check) -> Effect:
    if not (found := jobs_by_id([check.params["job_id"]])):
        return Effect.nothing("The TMS no longer has the job.")
    job = found[0]
    failed_again = job.is_failing and bool(job.attempted_at and job.attempted_at >= check.acted_at)
    detail = "The job failed again." if failed_again else f"The job is {job.state}."
    return Effect.of(job.state == "completed", 1, detail, is_over=failed_again, is_slow=job.state == "executing")


@verifies("classify_exception")
def verify_classification(check: Check) -> Effect:
    if not (found := exception_by_id(check.params["exception_id"])):
        return Effect.nothing("The TMS no longer has the exception.")
    kind = found.exception_type
    return Effect.of(kind == check.params["exception_type"], 1, f"Its type is {kind}, and it is {found.status}.")


@verifies("rerun_reconciliation")
def verify_rerun(check: Check) -> Effect:
    day = date.fromisoformat(check.params["settlement_date"])
    done = [step.completed_at for step in checkpoints((day, day)) if step.checkpoint == RECON]
    if any(at and at >= check.since for at in done):
        return Effect.of(1, 1, "The day's reconciliation has completed since.")
    closed, were = closed_since(day, check.acted_at, check.since)
    detail = f"Of {wording.count(were, 'exception')} open then, {closed:,} closed since."
    return Effect.of(closed, were, detail, is_slow=True)
