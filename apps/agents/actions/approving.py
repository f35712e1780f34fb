"""A supervisor's approval or rejection of an action."""

from collections.abc import Callable

from django.core.exceptions import PermissionDenied

from apps.accounts.models import User
from apps.agents.actions import states
from apps.agents.actions.executing import enqueue
from apps.agents.actions.withdrawing import withdraw_if_outdated
from apps.agents.audit import chain
from apps.agents.models.decisions import Action
from apps.core import clock
from apps.core.redaction import redact_text
from apps.estate.identity import known_identifiers
from apps.policy.supervision import may_supervise
from apps.tools.action_contract import ActionRefused

LONGEST_NOTE = 2000


def may_approve(user: User, action: Action) -> bool:
    return may_supervise(user) and action.proposed_by_id != user.pk


def approve(action: Action, user: User, note: str = "", *, binding: str = "") -> Action:
    """`binding` is the one that the supervisor was shown. The gate is still asked again before it runs."""

    def grant(current: Action, note: str) -> None:
        if not may_approve(user, current):
            raise PermissionDenied("Whoever proposed an action cannot approve it.")
        if binding and binding != current.binding:
            raise ActionRefused(f"{current.ref} is not the action that you were shown.")
        now = clock.now()
        word = {
            "decided_by": user,
            "decided_at": now,
            "note": note,
            "due_at": now,
            "expires_at": states.expiry(current),
        }
        states.move(current, Action.State.APPROVED, "", user, **word)
        states.tell_incident(current, user)
        enqueue(current.pk)

    if may_supervise(user) and (seen := Action.objects.awaiting_approval().filter(pk=action.pk).first()):
        withdraw_if_outdated(seen)
    return _decide(action, user, note, grant)


def reject(action: Action, user: User, note: str = "") -> Action:
    def refuse(current: Action, note: str) -> None:
        states.finish(current, Action.State.REJECTED, note, user, decided_by=user, decided_at=clock.now(), note=note)

    return _decide(action, user, note, refuse)


def expire_if_over(action: Action) -> None:
    if action.state != Action.State.AWAITING_APPROVAL:
        return
    if states.has_lapsed(action):
        states.finish(action, Action.State.EXPIRED, states.LAPSED)
    elif states.is_overdue(action):
        states.finish(action, Action.State.EXPIRED, "Nobody approved it in time.")


def checked_note(note: str) -> str:
    if len(note) > LONGEST_NOTE:
        raise ActionRefused(f"A note has {LONGEST_NOTE:,} characters at most.")
    return redact_text(note.strip(), known_identifiers)


def _decide(action: Action, user: User, note: str, apply: Callable[[Action, str], None]) -> Action:
    if not may_supervise(user):
        raise PermissionDenied("Only a supervisor of the whole estate can approve or reject an action.")
    note = checked_note(note)
    with chain.writing():
        if current := states.intact(action.pk):
            expire_if_over(current)
            if current.state == Action.State.AWAITING_APPROVAL:
                apply(current, note)
                return current
    # Raised out here, so that an expiry or a tampering that was just found stays recorded.
    late = Action.objects.get(pk=action.pk)
    raise ActionRefused(
        f"{late.ref} no longer awaits approval: it is {late.get_state_display().lower()}. {late.explanation}".strip()
    )
