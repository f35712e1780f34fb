"""The looks that an action is owed are stored as it ends, so that no restart can lose them."""

from typing import Any

from apps.agents.actions.calls import Calls
from apps.agents.models.decisions import Action
from apps.agents.models.outcomes import Horizon, Label, Outcome
from apps.agents.outcomes.verifying import verifier_of, why_unverifiable
from apps.core import clock


def expect_outcomes(action: Action, **signal: Any) -> None:
    if not action.executed_at:
        return
    now, calls = clock.now(), Calls(action.calls)
    if not (calls.done or calls.in_doubt):
        why = "The TMS did not take it, so nothing was done."
    elif not verifier_of(action.tool):
        why = why_unverifiable(action.tool) or f"Tillwatch has no way to verify {action.tool}."
    else:
        Outcome.objects.bulk_create(Outcome(action=action, horizon=each, due_at=now + each.span) for each in Horizon)
        return
    Outcome.objects.create(
        action=action, horizon=Horizon.FIRST, label=Label.UNVERIFIABLE, detail=why, labelled_at=now, is_latest=True
    )
