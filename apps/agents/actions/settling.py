"""What follows from the gateway's answer, or from getting none. It all runs inside `chain.writing`."""

from datetime import timedelta
from typing import Any

from apps.agents.actions import announcing, states
from apps.agents.actions.blame import soak_of
from apps.agents.actions.calls import Calls
from apps.agents.models.decisions import Action
from apps.core import clock, wording
from apps.estate.facts.receipts import Change
from apps.policy import breakers
from apps.policy.bounds import FAILURES_TO_OPEN_A_BREAKER
from apps.tools.gateway.client import Answer, Result

State = Action.State
FIRST_REPEAT = timedelta(seconds=10)
MOST_ATTEMPTS = 8


def record(action: Action, answer: Answer) -> None:
    calls, now = Calls(action.calls), clock.now()
    call = calls.current
    if answer.result is Result.LACKING and call.unanswered > 1:  # a proxy's, perhaps, while the gateway is away
        answer = Answer(Result.UNREACHED, answer.detail)
    call.result, call.detail, call.previous = answer.result, answer.detail, answer.previous
    if answer.result in (Result.DONE, Result.REFUSED, Result.LACKING):
        call.unanswered, call.answered_at = 0, now  # a key has one answer, so this speaks for every attempt
    elif answer.result is Result.UNREACHED:
        call.unanswered -= 1
    stored = calls.stored()
    if answer.result is Result.DONE and set(calls.remaining(action)) <= set(action.left_out or ()):
        succeed(action, calls, action.left_out)
    elif answer.result is Result.DONE:
        soak = soak_of(Change.named(action.change).kind) if action.change else timedelta()
        explanation = f"It has gone to {len(calls.reached):,} of {wording.count(action.device_count, 'terminal')}."
        until = now + soak + states.PATIENCE
        states.wait(action, State.EXECUTING, explanation, now + states.LOOK_AGAIN, calls=stored, expires_at=until)
    elif answer.result is Result.LACKING:
        states.offer(action, calls=stored, reasons=[*action.reasons, answer.detail])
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
    if state == State.FAILED and not action.offered_at:  # what a person leaves undone says nothing of the tool
        feed_breaker(action, succeeded=False)
    if not Calls(changes.get("calls", action.calls)).in_doubt:
        states.finish(action, state, reason, **changes)
        return
    states.finish(action, State.UNKNOWN, f"{reason} It may have taken effect: look in the TMS.", **changes)
    announcing.unsettled(action)
    states.escalate(action, f"Nobody knows whether {action.ref} took effect.")


def succeed(action: Action, calls: Calls, left_out: dict[str, str] | None) -> None:
    if action.undoes_id and (undone := states.intact(action.undoes_id)):
        states.move(undone, State.ROLLED_BACK, f"{action.ref} undid it.")
    states.finish(action, State.SUCCEEDED, calls.done[-1].detail, calls=calls.stored(), left_out=left_out)


def feed_breaker(action: Action, *, succeeded: bool) -> None:
    if breakers.record_result(action.tool, action.fingerprint_key, succeeded):
        states.escalate(
            action, f"{action.tool} failed {FAILURES_TO_OPEN_A_BREAKER} times in a row, so its breaker is open."
        )
