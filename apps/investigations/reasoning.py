"""Which reasoners answer a question, and within which budgets."""

from collections.abc import Callable

from apps.core import clock, wording
from apps.estate import standing
from apps.estate.visibility import limited_to
from apps.investigations import doubts, loop
from apps.investigations.inquiry import Budget, Inquiry
from apps.investigations.models import Investigation
from apps.investigations.report import UNDETERMINED, Confidence, Report, Status
from apps.investigations.scope.subject import NOT_UNDERSTOOD
from apps.llm.errors import ModelError
from apps.policy.meter import Meter
from apps.policy.models import Agent, Consult, Policy
from apps.tools.boundary import Caller

EARLIER_REPORTS_SHOWN = 3


def answer(
    investigation: Investigation, report: Report, caller: Caller, on_progress: Callable[[Report], None] | None
) -> Status:
    """Fill in `report`, and return the status that it has earned."""
    policy = Policy.of(Agent.INVESTIGATION)
    try:
        choice = policy.model_choice(investigation.provider, investigation.model)
    except ModelError as error:
        report.error = str(error)
        return Status.FAILED
    if _is_over_quota(investigation, policy):
        quota = f"Your daily quota of {wording.count(policy.daily_questions, 'question')} was reached"
        report.headline, report.cause, report.confidence = f"{quota}.", UNDETERMINED, Confidence.LOW
        report.limitations = [f"{quota}, so nothing was read. It renews at midnight, or a supervisor can raise it."]
        return Status.BUDGET_TRUNCATED

    earlier = _thread_before(investigation)
    inquiry = Inquiry(report, caller, Budget(policy.rounds, policy.tool_calls), on_progress)
    status = loop.reason(inquiry, earlier)
    is_insisted_on = bool(investigation.provider) or policy.consult == Consult.ALWAYS
    if choice and _is_for_a_model(report, status, is_insisted_on):
        from apps.investigations.consultation.dialogue import consult  # most runs need none of it

        with limited_to(caller.view), standing.watching() as met:
            status = consult(inquiry, status, Meter(policy, choice, report.ref), earlier)
        doubts.qualify(report, [fault for fault in met.faults if fault.text not in report.limitations])
    return status


def _is_over_quota(investigation: Investigation, policy: Policy) -> bool:
    """By the real day on which it was asked, and by the order of asking, so that workers cannot race past it."""
    if investigation.user is None:
        return False
    midnight = clock.at(clock.local(investigation.created_at).date())
    before = investigation.user.investigations.filter(created_at__gte=midnight, pk__lt=investigation.pk)
    return before.count() >= policy.daily_questions


def _thread_before(investigation: Investigation) -> list[Report]:
    """Oldest first."""
    thread: list[Report] = []
    while investigation.parent and len(thread) < EARLIER_REPORTS_SHOWN:
        investigation = investigation.parent
        thread.insert(0, investigation.report())
    return thread


def _is_for_a_model(report: Report, status: Status, is_insisted_on: bool) -> bool:
    if status is Status.NEEDS_INPUT:  # a real ambiguity is for the asker to resolve, whoever insists
        return (report.clarification or "").startswith(NOT_UNDERSTOOD)
    return status is Status.COMPLETE and (is_insisted_on or report.confidence is Confidence.LOW)
