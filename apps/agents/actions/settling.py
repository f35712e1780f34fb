"""What follows from the gateway's answer, or from getting none. It all runs inside `chain.writing`."""

from datetime import timedelta
from typing import Any

from apps.agents.actions import announcing, states
from apps.agents.actions.calls import Calls
from apps.agents.models.decisions import Action
from apps.core import clock
from apps.policy import breakers
from apps.policy.bounds import FAILURES_TO_OPEN_A_BREAKER
from apps.tools.gateway.client import Answer, Result

State = Action.State
FIRST_REPEAT = timedelta(seconds=10)
MOST_ATTEMPTS = 8


def record(action: Action, answer: Answer) -> None:
    calls = Calls(action.calls)
    call = calls.waiting[0]
    call.result, call.detail, call.previous = answer.result, answer.detail, answer.previous
    if answer.result in (Result.DONE, Result.REFUSED):
        call.unanswered = 0  # a key has one answer, so this speaks for every attempt
    elif answer.result is Result.UNREACHED:
        call.unanswered -= 1
    now, stored = clock.now(), calls.stored()
    if not calls.waiting:
        _succeed(action, answer.detail, calls=stored)
    elif answer.result is Result.DONE:
        explanation = "Its canary is not verified, so the rest is not sent."
        states.wait(action, State.EXECUTING, explanation, now + states.LOOK_AGAIN, calls=stored)
    elif answer.result is Result.REFUSED or call.attempts >= MOST_ATTEMPTS:
        abandon(action, State.FAILED, answer.detail, calls=stored)
    else:
        state, due_at = (
            State.UNKNOWN if calls.in_doubt else State.EXECUTING,
            now + FIRST_REPEAT * 2 ** (call.attempts - 1),
        )
        states.wait(action, state, answer.detail, due_at, calls=stored)


def abandon(action: Action, state: State, reason: str, **changes: Any) -> None:
    """End it in `state`, unless a call may have taken effect: then it ends unknown, and a person is told."""
    if state == State.FAILED:
        feed_breaker(action, succeeded=False)
    if not Calls(changes.get("calls", action.calls)).in_doubt:
        states.finish(action, state, reason, **changes)
        return
    states.finish(action, State.UNKNOWN, f"{reason} It may have taken effect: look in the TMS.", **changes)
    announcing.unsettled(action)
    states.escalate(action, f"Nobody knows whether {action.ref} took effect.")


def _succeed(action: Action, detail: str, **changes: Any) -> None:
    if action.undoes_id and (undone := states.intact(action.undoes_id)):
        states.move(undone, State.ROLLED_BACK, f"{action.ref} undid it.")
    states.finish(action, State.SUCCEEDED, detail, **changes)


def feed_breaker(action: Action, *, succeeded: bool) -> None:
    if breakers.record_result(action.tool, action.fingerprint_key, succeeded):
        states.escalate(
            action, f"{action.tool} failed {FAILURES_TO_OPEN_A_BREAKER} times in a row, so its breaker is open."
        )
