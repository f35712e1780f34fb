"""Whether a retried job or a new reconciliation did its work."""

from django.db.models import Q

from apps.agents.outcomes.verifying import Check, Effect, verifies
from apps.core import wording
from apps.estate.models import Checkpoint, ObanJob, ReconException


@verifies("retry_job")
def verify_retry(check: Check) -> Effect:
    job = ObanJob.objects.filter(pk=check.params["job_id"]).values_list("state", "attempted_at").first()
    if job is None:
        return Effect.nothing("The TMS no longer has the job.")
    state, attempted_at = job
    has_failed_again = state in ("retryable", "discarded") and bool(attempted_at and attempted_at >= check.acted_at)
    detail = "The job failed again." if has_failed_again else f"The job is {state}."
    return Effect.of(state == "completed", 1, detail, is_over=has_failed_again, is_slow=state == "executing")


@verifies("classify_exception")
def verify_classification(check: Check) -> Effect:
    found = (
        ReconException.objects.filter(pk=check.params["exception_id"]).values_list("exception_type", "status").first()
    )
    if found is None:
        return Effect.nothing("The TMS no longer has the exception.")
    kind, status = found
    return Effect.of(kind == check.params["exception_type"], 1, f"Its type is {kind}, and it is {status}.")


@verifies("rerun_reconciliation")
def verify_rerun(check: Check) -> Effect:
    day = check.params["settlement_date"]
    if Checkpoint.objects.filter(settlement_date=day, checkpoint="recon", completed_at__gte=check.since).exists():
        return Effect.of(1, 1, "The day's reconciliation has completed since.")
    open_then = ReconException.objects.filter(
        Q(resolved_at=None) | Q(resolved_at__gte=check.since), settlement_date=day, inserted_at__lte=check.acted_at
    )
    were, closed = open_then.count(), open_then.filter(status="resolved").count()
    detail = f"Of {wording.count(were, 'exception')} open then, {closed:,} closed since."
    return Effect.of(closed, were, detail, is_slow=True)
