"""How an action moves between states. Everything here runs inside `chain.writing`."""

import logging
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from apps.accounts.models import User
from apps.agents.actions import announcing
from apps.agents.actions.calls import Calls
from apps.agents.actions.conditions import told
from apps.agents.actions.gating import ruled
from apps.agents.actions.targets import standing
from apps.agents.audit import chain
from apps.agents.incidents import lifecycle
from apps.agents.incidents.timeline import request_turn
from apps.agents.models.decisions import Action, action_finished
from apps.agents.models.incidents import EventKind
from apps.agents.models.turns import TurnReason
from apps.core import change_hints, clock, wording
from apps.policy import maintenance
from apps.policy.admission import release
from apps.policy.models import Policy
from apps.policy.rulings import Ground, Ruling, Verdict

log = logging.getLogger(__name__)

State = Action.State
FEED_GROUP = "actions"
SYSTEM = "Tillwatch"
LOOK_AGAIN = timedelta(minutes=1)
PATIENCE = timedelta(minutes=30)  # for an answer, and for a step's terminals beyond their soak
TIME_FOR_A_TASK = timedelta(hours=4)  # to be taken on, and as long again to be done
BY_HAND = "No gateway can do it, so it waits for a person to carry it out in the TMS."
STOP = "Stop, if it is not done yet."
LAPSED = "Its incident is resolved."


def intact(action_id: int) -> Action | None:
    """The action as it is now, unless it differs from the chain: then it is blocked for good."""
    action = Action.objects.get(pk=action_id)
    if chain.is_intact(action):
        return action
    log.error("%s differs from the audit chain, and is blocked. Run `manage.py audit verify`.", action.ref)
    explanation = "Its record differs from the audit chain, so it does not run."
    ended = {"state": State.BLOCKED, "explanation": explanation, "finished_at": clock.now(), "due_at": None}
    chain.change(action, chain.TAMPERED, SYSTEM, **ended)
    announcing.tampered(action)
    return None


def move(action: Action, state: State, explanation: str, user: User | None = None, **changes: Any) -> None:
    chain.change(action, state, user.username if user else SYSTEM, state=state, explanation=explanation, **changes)
    change_hints.hint(FEED_GROUP)


def wait(action: Action, state: State, explanation: str, due_at: datetime, **changes: Any) -> None:
    """A look that changes nothing adds nothing to the chain."""
    wanted = changes | {"state": state, "explanation": explanation}
    if any(getattr(action, name) != value for name, value in wanted.items()):
        move(action, state, explanation, **changes)
    chain.reschedule(action, due_at)


def finish(action: Action, state: State, explanation: str, user: User | None = None, **changes: Any) -> None:
    calls = Calls(changes.get("calls", action.calls))
    unreached = calls.remaining(action)
    if (action.executed_at or action.offered_at) and (unreached or not calls.sent):
        release(action.idempotency_key, but_for=calls.reached)
    if calls.sent and unreached:
        known = changes.get("left_out", action.left_out) or {}
        changes["left_out"] = {serial: known.get(serial, "it stopped before their turn") for serial in unreached}
        went = f"It went to {len(calls.reached):,} of {wording.count(action.device_count, 'terminal')}."
        explanation = f"{explanation} {went} Left out were {told(changes['left_out'])}".strip()
    elif action.left_out or changes.get("left_out") is not None:
        changes["left_out"] = None
    move(action, state, explanation, user, finished_at=clock.now(), due_at=None, **changes)
    tell_incident(action, user)
    if state in (State.EXPIRED, State.WITHDRAWN, State.FAILED) and action.decision and not has_lapsed(action):
        reason = {State.EXPIRED: TurnReason.EXPIRED, State.FAILED: TurnReason.OUTCOME}.get(state, TurnReason.ACTION)
        request_turn(standing(action.decision.incident), reason)
    action_finished.send(Action, action=action)


def offer(action: Action, **changes: Any) -> None:
    """Make its next call a task for a person."""
    now, is_new = clock.now(), action.state != State.AWAITING_PERSON
    if is_new:
        changes |= {"offered_at": action.offered_at or now, "expires_at": now + TIME_FOR_A_TASK}
    wait(action, State.AWAITING_PERSON, BY_HAND, now + LOOK_AGAIN, **changes)
    if is_new:
        tell_incident(action)
        announcing.task(action)


def warn_off(action: Action, reason: str) -> None:
    """Something now speaks against a task that a person has taken on."""
    wait(action, State.EXECUTING, f"{STOP} {reason}", clock.now() + LOOK_AGAIN)
    if reason != LAPSED:  # their own work may have ended it
        announcing.called_off(action)


def follow(action: Action, ruling: Ruling) -> None:
    """Do as a ruling says, when it does not say to execute."""
    reason, changes = ruling.reasons[0], ruled(ruling)
    if ruling.verdict is Verdict.HOLD:
        _hold(action, ruling)
    elif ruling.verdict is Verdict.AWAIT_APPROVAL and action.state == State.PROPOSED:
        until = expiry(action)
        move(action, State.AWAITING_APPROVAL, reason, expires_at=until, due_at=until, **changes)
        tell_incident(action)
        announcing.waiting(action)
    elif ruling.verdict is Verdict.AWAIT_APPROVAL:
        finish(action, State.EXPIRED, reason, **changes)
    elif ruling.verdict is Verdict.SHADOW and not action.executed_at:
        finish(action, State.SHADOWED, reason, **changes)
    else:
        finish(action, State.BLOCKED, reason, **changes)
        if Ground.BREAKER in ruling.grounds and action.incident and not standing(action.incident).escalated_at:
            escalate(action, ruling.reasons[ruling.grounds.index(Ground.BREAKER)])


def _hold(action: Action, ruling: Ruling) -> None:
    """Nothing waits for ever on an old diagnosis, but a window is waited out."""
    now, changes = clock.now(), ruled(ruling)
    holding = [each for each in maintenance.windows_at(now) if each.name in ruling.limits.windows]
    ends = [end for each in holding if Ground.MAINTENANCE in ruling.grounds and (end := each.open_until(now))]
    if ends:
        changes["expires_at"] = expiry(action, max(ends))
    elif is_overdue(action):
        finish(action, State.EXPIRED, f"It was held too long. {ruling.reasons[0]}", **changes)
        return
    due_at = min(max(ends), now + 10 * LOOK_AGAIN) if ends else now + LOOK_AGAIN  # a window may be ended early
    wait(action, State(action.state), ruling.reasons[0], due_at, **changes)


def expiry(action: Action, start: datetime | None = None) -> datetime:
    return (start or clock.now()) + Policy.of(action.agent).approval_lifetime


def is_overdue(action: Action) -> bool:
    return action.expires_at is not None and action.expires_at <= clock.now()


def has_lapsed(action: Action) -> bool:
    """Whether its incident is over. A rollback outlives the incident, as does what it undoes."""
    return bool(action.incident and not action.undoes_id and not standing(action.incident).is_active)


def escalate(action: Action, reason: str) -> None:
    if action.incident:
        with suppress(lifecycle.ChangeRefused):  # it is resolved
            lifecycle.escalate(standing(action.incident), reason)


def tell_incident(action: Action, user: User | None = None) -> None:
    if action.incident:
        text = f"{action.ref}: {action.summary} {action.get_state_display().capitalize()}. {action.explanation}"
        lifecycle.add_event(standing(action.incident), EventKind.ACTION, text.strip(), user, agent=action.agent)
