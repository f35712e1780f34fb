"""An action that no gateway can do is a task. Taking it on is its call, so the gate is asked at that moment."""

from django.core.exceptions import PermissionDenied

from apps.accounts.models import User
from apps.agents.actions import settling, states
from apps.agents.actions.approving import checked_note
from apps.agents.actions.calls import Call, Calls
from apps.agents.actions.executing import begin
from apps.agents.actions.outlook import outlook_of
from apps.agents.audit import chain
from apps.agents.audit.seals import digest_of
from apps.agents.models.decisions import Action, ActionRows
from apps.policy.supervision import may_supervise
from apps.tools.action_contract import ActionRefused, Scalar, tool_named
from apps.tools.gateway.client import Answer, Result

State = Action.State


def may_carry_out(user: User) -> bool:
    return user.may_ask and user.mids is None


def open_among(actions: ActionRows) -> ActionRows:
    """Those that wait for a person, and those that one has begun."""
    return actions.unfinished().filter(offered_at__isnull=False)


def in_hand(action: Action) -> Call | None:
    """The call that somebody has taken on, and has yet to report."""
    calls = Calls(action.calls)
    return calls.current if not action.finished_at and calls.in_doubt and calls.current.by else None


def take(action: Action, user: User) -> Action:
    """The call that is then `in_hand` names the terminals of this step."""
    _admit(user)
    seen = Action.objects.get(pk=action.pk)
    outlook = outlook_of(seen) if seen.state == State.AWAITING_PERSON and chain.is_intact(seen) else None
    with chain.writing():
        current = states.intact(action.pk)
        if current and outlook and digest_of(current) == digest_of(seen) and begin(current, outlook, user):
            return current
    # Raised out here, so that what was just found stays recorded.
    late = Action.objects.get(pk=action.pk)
    why = "Something has just changed. Try again." if late.explanation == states.BY_HAND else late.explanation
    raise ActionRefused(f"Do not carry out {late.ref} now. {why}".strip())


def report(action: Action, user: User, *, is_done: bool, note: str = "", previous: Scalar = None) -> Action:
    """`previous` is the value that it replaced, without which it cannot be rolled back."""
    _admit(user)
    note = checked_note(note)
    with chain.writing():
        if (current := states.intact(action.pk)) and (call := in_hand(current)):
            if call.by != user.username and not may_supervise(user):
                raise PermissionDenied(f"{call.by} has taken it on, so only they or a supervisor can report on it.")
            detail = f"{user.username} says that it was {'done by hand' if is_done else 'not done'}. {note}".strip()
            replaced = _checked(current, previous) if is_done else None
            chain.change(current, "reported", user.username, explanation=detail)
            settling.record(current, Answer(Result.DONE if is_done else Result.REFUSED, detail, replaced))
            return current
    raise ActionRefused(f"Nobody has {action.ref} in hand. A task is taken on first, and reported on once.")


def _checked(action: Action, previous: Scalar) -> Scalar:
    tool = tool_named(action.tool)
    if previous is None or not (tool.inverse and (name := tool.inverse.former)):
        return None
    checked: Scalar = tool.checked_params(action.params | {name: previous})[name]
    return checked


def _admit(user: User) -> None:
    if not may_carry_out(user):
        raise PermissionDenied("Only an operator or a supervisor of the whole estate can carry out a task.")
