"""Taking an action back before its turn comes, so that nobody is asked for what is no longer wanted."""

from contextlib import suppress

from django.db.models import Q

from apps.agents.actions import conditions, settling, states
from apps.agents.actions.calls import Calls
from apps.agents.actions.conditions import Case, Look, Stop
from apps.agents.audit import chain
from apps.agents.audit.seals import digest_of
from apps.agents.models.decisions import Action
from apps.core import clock
from apps.estate.errors import SourceUnavailable
from apps.tools.action_contract import ActionRefused

State = Action.State


def withdraw(action_id: int, reason: str) -> None:
    """Approved or not. A call that is on its way cannot be recalled, so then none follows it."""
    with chain.writing():
        if not (action := states.intact(action_id)) or action.finished_at or action.withdrawal:
            return
        if Calls(action.calls).in_doubt:
            chain.change(action, "countermanded", states.SYSTEM, withdrawal=reason)
        else:
            states.finish(action, State.WITHDRAWN, reason, withdrawal=reason)


def withdraw_if_outdated(seen: Action, look: Look | None = None) -> None:
    """What cannot be checked now is left to the check before its call."""
    with suppress(SourceUnavailable, ActionRefused):
        if not chain.is_intact(seen):
            return
        stop = conditions.review(Case(seen, look or Look())).stop
        if stop and not stop.may_pass:
            _end(seen, stop)


def _end(seen: Action, stop: Stop) -> None:
    with chain.writing():
        if (action := states.intact(seen.pk)) and digest_of(action) == digest_of(seen):
            settling.abandon(action, stop.state, stop.reason)


def withdraw_outdated() -> None:
    """Of those that no worker is about to look at."""
    look, held = Look(), Q(state=State.PROPOSED, due_at__gt=clock.now() + states.LOOK_AGAIN)
    for action in Action.objects.filter(Q(state=State.AWAITING_APPROVAL) | held).order_by("pk"):
        withdraw_if_outdated(action, look)
