"""What follows from a conclusive label, in the transaction that stores it."""

from apps.agents.actions.settling import feed_breaker
from apps.agents.actions.states import FEED_GROUP
from apps.agents.actions.targets import standing
from apps.agents.incidents import lifecycle
from apps.agents.incidents.timeline import request_turn
from apps.agents.models.decisions import Action
from apps.agents.models.incidents import EventKind
from apps.agents.models.outcomes import FAILURES, Label, Outcome
from apps.agents.models.turns import TurnReason
from apps.agents.notices import send_notice
from apps.agents.outcomes.reviews import open_review
from apps.core import change_hints


def follow_up(outcome: Outcome, *, had_failed: bool) -> None:
    action = outcome.action
    told = (
        f"{action.ref} after {outcome.get_horizon_display()}: {outcome.get_label_display().lower()}. {outcome.detail}"
    )
    incident = standing(action.incident) if action.incident else None
    change_hints.hint(FEED_GROUP)
    if not had_failed:
        _tell_breaker(outcome)
    if outcome.label == Label.WORSENED:
        if incident and incident.is_active:
            lifecycle.escalate(incident, f"Things got worse after {action.ref}.")
        else:
            send_notice(f"worsened:{action.pk}", f"Things got worse after {action.ref}", told)
    if incident is None:
        return
    lifecycle.add_event(incident, EventKind.OUTCOME, told, agent=action.agent)
    if incident.is_active and incident.open_findings().exists():
        request_turn(incident, TurnReason.OUTCOME)
    if outcome.label in FAILURES:
        open_review(f"{outcome.label}:{incident.pk}:{action.tool}", action, told)


def _tell_breaker(outcome: Outcome) -> None:
    action = outcome.action
    if action.state not in (Action.State.SUCCEEDED, Action.State.ROLLED_BACK):
        return  # its failure was counted as it ended
    successes = Outcome.objects.successful()
    if successes.filter(pk=outcome.pk).exists():
        feed_breaker(action, succeeded=True)
    elif outcome.label in FAILURES:
        # Failures take longer to show than successes, so they arrive in a row even when they were not made in one.
        alike = successes.filter(action__tool=action.tool, action__fingerprint_key=action.fingerprint_key)
        if outcome.label == Label.WORSENED or not alike.filter(action__executed_at__gte=action.created_at).exists():
            feed_breaker(action, succeeded=False)
