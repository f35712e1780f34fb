"""Jobs, reconciliation and advice on holds."""

from django.db.models import Q

from apps.agents.outcomes.verifying import Check, Reading, verifies
from apps.core import wording
from apps.estate.models import Checkpoint, ObanJob, ReconException, RiskHit

ADVICE_FOR = {"Released": "likely_genuine", "Confirmed": "likely_fraud"}


@verifies("retry_job")
def verify_retry(check: Check) -> Reading:
    job = ObanJob.objects.filter(pk=check.params["job_id"]).values_list("state", "attempted_at").first()
    if job is None:
        return Reading.nothing("The TMS no longer has the job.")
    state, attempted_at = job
    has_failed_again = state in ("retryable", "discarded") and bool(attempted_at and attempted_at >= check.acted_at)
    detail = "The job failed again." if has_failed_again else f"The job is {state}."
    return Reading.of(state == "completed", 1, detail, is_over=has_failed_again, is_slow=state == "executing")


@verifies("classify_exception")
def verify_classification(check: Check) -> Reading:
    found = (
        ReconException.objects.filter(pk=check.params["exception_id"]).values_list("exception_type", "status").first()
    )
    if found is None:
        return Reading.nothing("The TMS no longer has the exception.")
    kind, status = found
    return Reading.of(kind == check.params["exception_type"], 1, f"Its type is {kind}, and it is {status}.")


@verifies("rerun_reconciliation")
def verify_rerun(check: Check) -> Reading:
    day = check.params["settlement_date"]
    if Checkpoint.objects.filter(settlement_date=day, checkpoint="recon", completed_at__gte=check.since).exists():
        return Reading.of(1, 1, "The day's reconciliation has completed since.")
    open_then = ReconException.objects.filter(
        Q(resolved_at=None) | Q(resolved_at__gte=check.since), settlement_date=day, inserted_at__lte=check.acted_at
    )
    were, closed = open_then.count(), open_then.filter(status="resolved").count()
    detail = f"Of {wording.count(were, 'exception')} open then, {closed:,} closed since."
    return Reading.of(closed, were, detail, is_slow=True)


@verifies("enrich_risk_hit")
def verify_advice(check: Check) -> Reading:
    status = RiskHit.objects.filter(pk=check.params["hit_id"]).values_list("status", flat=True).first()
    if check.params["advice"] not in ADVICE_FOR.values():
        return Reading.nothing("It advised neither way.")
    if status not in ADVICE_FOR:
        return Reading.nothing("The hold is not decided, so the advice cannot be judged.")
    agrees = ADVICE_FOR[status] == check.params["advice"]
    return Reading.of(agrees, 1, f"The hit was {status.lower()}, {'as' if agrees else 'not as'} advised.", is_over=True)
