"""Running an action: look at the estate, ask the gate, commit the key, call, record.

A worker may die between any two of these. Its successor starts from the top, and finds in `calls` how far it came.
"""

from django.db.models import QuerySet

from apps.accounts.models import User
from apps.agents.actions import gating, settling, states
from apps.agents.actions.calls import Calls
from apps.agents.actions.conditions import Stop
from apps.agents.actions.local import local_tools
from apps.agents.actions.outlook import Go, Outlook, Through, outlook_of
from apps.agents.audit import chain
from apps.agents.audit.seals import digest_of
from apps.agents.models.decisions import Action
from apps.core import clock
from apps.core.jobs import JobKind, Lease, Queue
from apps.core.models import Job
from apps.policy.admission import admit, has_gateway
from apps.policy.rulings import Verdict
from apps.policy.supervision import may_supervise
from apps.tools.action_contract import tool_named
from apps.tools.gateway import client

State = Action.State
RUNNABLE = (State.PROPOSED, State.APPROVED, State.AWAITING_PERSON, State.EXECUTING, State.UNKNOWN)
IN_HAND = "{} is carrying it out by hand."


def execute(action_id: int, lease: Lease) -> None:
    seen = Action.objects.get(pk=action_id)
    outlook = outlook_of(seen) if _is_runnable(seen) and chain.is_intact(seen) else None  # unlocked, as it is slow
    with lease.fenced(), chain.writing():
        action = states.intact(action_id)
        if not (action and outlook and digest_of(action) == digest_of(seen) and begin(action, outlook)):
            return
        if local := local_tools().get(action.tool):
            settling.record(action, local(action))
            return
    call = Calls(action.calls).current
    answer = client.call(action.tool, call.body, call.key)
    with lease.fenced(), chain.writing():
        if (current := states.intact(action_id)) and current.state == State.EXECUTING:
            settling.record(current, answer)


def give_up(action_id: int, reason: str) -> None:
    with chain.writing():
        if (action := states.intact(action_id)) and _is_runnable(action):
            settling.abandon(action, State.EXPIRED, reason)


def _is_runnable(action: Action) -> bool:
    return action.state in RUNNABLE and not action.finished_at


def begin(action: Action, outlook: Outlook, person: User | None = None) -> bool:
    """Whether the gate admitted its next call, which is now to be made: by `person`, if one is taking it on."""
    if states.has_lapsed(action):
        outlook = Stop(states.LAPSED, State.EXPIRED)
    elif action.state == State.PROPOSED and states.is_overdue(action):
        outlook = Stop(f"It waited too long to run on its diagnosis. {action.explanation}", State.EXPIRED)
    elif action.state == State.AWAITING_PERSON and states.is_overdue(action):
        outlook = Stop("Nobody carried it out in time.", State.EXPIRED)
    elif action.decided_by and not may_supervise(action.decided_by):
        outlook = Stop("Whoever approved it is no longer a supervisor.", State.BLOCKED)
    if isinstance(outlook, Stop):
        _put_off(action, outlook)
        return False
    if isinstance(outlook, Through):
        settling.succeed(action, Calls(action.calls), outlook.left_out)
        return False
    if not outlook.is_current(action):
        return False  # another action has just gone out; this one stays due, and is looked at again
    calls = outlook.calls
    if calls.current.attempts and states.is_overdue(action):
        late = "Nobody said whether it was done." if calls.current.by else "It is too late to send it again."
        settling.abandon(action, State.FAILED, f"{late} {action.explanation}".strip())
        return False
    return _admit(action, outlook, person)


def _admit(action: Action, go: Go, person: User | None) -> bool:
    calls, call, now = go.calls, go.calls.current, clock.now()
    ruling = admit(go.proposal, action.idempotency_key, broker_is_healthy=gating.has_broker_for(go.proposal))
    if ruling.verdict is not Verdict.EXECUTE:
        if calls.in_doubt:  # a repeat may be the first to arrive, so whatever stops an action stops a repeat
            _put_off(action, Stop(f"It is not asked again. {ruling.reasons[0]}", State.UNKNOWN, may_pass=True))
        else:
            states.follow(action, ruling)
        return False
    if call.by:  # somebody is at it, and nothing speaks against that
        states.wait(action, State.EXECUTING, IN_HAND.format(call.by), now + states.LOOK_AGAIN)
        return False
    changes = gating.ruled(ruling) | {"change": go.proposal.change}
    if not (person or calls.in_doubt) and _is_by_hand(action):
        states.offer(action, **changes)
        return False
    call.attempts, call.unanswered, call.sent_at = call.attempts + 1, call.unanswered + 1, call.sent_at or now
    if call.attempts > 1 and call.unanswered == 1:
        call.sent_at = now  # no earlier attempt arrived, so the soak cannot count from one
    call.by = person.username if person else ""
    if call.attempts == 1 or person:
        changes["expires_at"] = now + (states.TIME_FOR_A_TASK if person else states.PATIENCE)
    if go.left_out is not None:
        changes["left_out"] = go.left_out or None
    changes["executed_at"] = action.executed_at or now
    explanation = IN_HAND.format(call.by) if person else ""
    states.move(action, State.EXECUTING, explanation, person, calls=calls.stored(), **changes)
    return True


def _is_by_hand(action: Action) -> bool:
    return bool(action.offered_at) or not (has_gateway() or tool_named(action.tool).is_local)


def _put_off(action: Action, stop: Stop) -> None:
    calls = Calls(action.calls)
    if calls.in_doubt and calls.current.by and not states.is_overdue(action):
        states.warn_off(action, stop.reason)  # only they know how far they have come
    elif stop.may_pass and not states.is_overdue(action):
        state = State.UNKNOWN if calls.in_doubt else State(action.state)
        states.wait(action, state, stop.reason, clock.now() + states.LOOK_AGAIN)
    else:
        settling.abandon(action, stop.state, stop.reason)


EXECUTION = JobKind("action", execute, give_up, most_attempts=5, queue=Queue.ACTIONS, goes_first=lambda _: True)


def queued() -> QuerySet[Job, int]:
    """The ids of the actions that have a job."""
    return Job.objects.filter(kind=EXECUTION.name).values_list("subject_id", flat=True)


def enqueue(action_id: int) -> None:
    """Inside `chain.writing`, so that an action has one job at most. One that is passed over stays due."""
    if not queued().filter(subject_id=action_id).exists():
        EXECUTION.enqueue(action_id)
