"""Running an action: look at the estate, ask the gate, commit the key, call, record.

A worker may die between any two of these. Its successor starts from the top, and finds in `calls` how far it came.
"""

from dataclasses import dataclass
from datetime import timedelta

from django.db.models import QuerySet

from apps.agents.actions import gating, settling, states
from apps.agents.actions.calls import Call, Calls, serials_in
from apps.agents.actions.local import local_tools
from apps.agents.actions.targets import beyond, standing
from apps.agents.audit import chain
from apps.agents.audit.seals import digest_of
from apps.agents.models.decisions import Action
from apps.agents.shared_state import DELIVERIES, known_down
from apps.core import clock, wording
from apps.core.jobs import JobKind, Lease, Queue
from apps.core.models import Job
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.policy.admission import admit
from apps.policy.rulings import Proposal, Verdict
from apps.policy.supervision import may_supervise
from apps.tools.action_contract import ActionRefused, Targets, tool_named
from apps.tools.gateway import client

State = Action.State
RUNNABLE = (State.PROPOSED, State.APPROVED, State.EXECUTING, State.UNKNOWN)
PATIENCE = timedelta(minutes=30)  # for an answer, and for a canary


@dataclass(frozen=True)
class NotNow:
    """The action ends in `state`: at once, or when it is overdue if the reason `may_pass`."""

    state: State
    reason: str
    may_pass: bool = False


def execute(action_id: int, lease: Lease) -> None:
    seen = Action.objects.get(pk=action_id)
    outlook = _outlook(seen) if _is_runnable(seen) and chain.is_intact(seen) else None  # unlocked, as it is slow
    with lease.fenced(), chain.writing():
        action = states.intact(action_id)
        if not (action and outlook and digest_of(action) == digest_of(seen) and _begin(action, outlook)):
            return
        if local := local_tools().get(action.tool):
            settling.record(action, local(action))
            return
    call = Calls(action.calls).waiting[0]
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


def _outlook(action: Action) -> tuple[Proposal, Calls] | NotNow:
    try:
        with explaining_failures():
            return _from_the_estate(action)
    except ActionRefused as refusal:
        return NotNow(State.EXPIRED, f"Things have changed since it was proposed. {refusal}")
    except SourceUnavailable as error:
        return NotNow(State.EXPIRED, str(error), may_pass=True)


def _from_the_estate(action: Action) -> tuple[Proposal, Calls] | NotNow:
    tool, calls = tool_named(action.tool), Calls(action.calls)
    if calls.in_doubt:  # the first attempt may have changed the very things that a resolver looks at
        return gating.proposal_for(action, Targets.model_validate(action.targets)), calls
    if tool.canary and calls.done and (canary := calls.done[0]).sent_at:
        has_worked = tool.canary.has_worked(tool.parse(canary.body), canary.sent_at)
        if has_worked is None:
            return NotNow(State.FAILED, "Its canary is not verified, so the rest is not sent.", may_pass=True)
        if not has_worked:
            return NotNow(State.FAILED, "Its canary failed, so the rest was not sent.")
    targets = tool.resolve(action.params)
    proposal = gating.proposal_for(action, targets)
    if proposal.digest != action.binding:
        raise ActionRefused("It would now touch other targets.")
    is_fresh_from_agent = action.state == State.PROPOSED and not action.undoes_id
    if is_fresh_from_agent and action.incident and (others := beyond(standing(action.incident), targets)):
        raise ActionRefused(
            f"Its incident is no longer about {wording.count(len(others), 'of its target', 'of its targets')}."
        )
    if not calls.all:
        calls.plan(action)
    if action.tool in DELIVERIES and not calls.waiting[0].attempts:
        _leave_out_the_down(calls.waiting[0])
    return proposal, calls


def _leave_out_the_down(call: Call) -> None:
    """Terminals may have dropped while an approval was awaited, so look again. A call is only ever narrowed."""
    named = serials_in(call.body)
    if down := known_down(named):
        if not (up := [serial for serial in named if serial not in down]):
            raise ActionRefused("Every terminal that it would now be sent to is down.")
        call.body = call.body | {"serial_numbers": up}


def _begin(action: Action, outlook: tuple[Proposal, Calls] | NotNow) -> bool:
    """Whether the gate admitted it, and it is now `executing`."""
    if states.has_lapsed(action):
        outlook = NotNow(State.EXPIRED, states.LAPSED)
    elif action.state == State.PROPOSED and states.is_overdue(action):
        outlook = NotNow(State.EXPIRED, f"It waited too long to run on its diagnosis. {action.explanation}")
    elif action.decided_by and not may_supervise(action.decided_by):
        outlook = NotNow(State.BLOCKED, "Whoever approved it is no longer a supervisor.")
    if isinstance(outlook, NotNow):
        _put_off(action, outlook)
        return False
    proposal, calls = outlook
    call, now = calls.waiting[0], clock.now()
    if call.attempts and states.is_overdue(action):
        settling.abandon(action, State.FAILED, f"It is too late to send it again. {action.explanation}".strip())
        return False
    ruling = admit(proposal, action.idempotency_key, broker_is_healthy=gating.has_broker_for(proposal))
    if ruling.verdict is not Verdict.EXECUTE:
        if calls.in_doubt:  # a repeat may be the first to arrive, so whatever stops an action stops a repeat
            _put_off(action, NotNow(State.UNKNOWN, f"It is not asked again. {ruling.reasons[0]}", may_pass=True))
        else:
            states.follow(action, ruling)
        return False
    call.attempts, call.unanswered, call.sent_at = call.attempts + 1, call.unanswered + 1, call.sent_at or now
    changes = gating.ruled(ruling)
    changes.update(executed_at=action.executed_at or now, expires_at=call.sent_at + PATIENCE)
    states.move(action, State.EXECUTING, "", calls=calls.stored(), **changes)
    return True


def _put_off(action: Action, not_now: NotNow) -> None:
    if not_now.may_pass and not states.is_overdue(action):
        state = State.UNKNOWN if Calls(action.calls).in_doubt else State(action.state)
        states.wait(action, state, not_now.reason, clock.now() + states.LOOK_AGAIN)
    else:
        settling.abandon(action, not_now.state, not_now.reason)


EXECUTION = JobKind("action", execute, give_up, most_attempts=5, queue=Queue.ACTIONS)


def queued() -> QuerySet[Job, int]:
    """The ids of the actions that have a job."""
    return Job.objects.filter(kind=EXECUTION.name).values_list("subject_id", flat=True)


def enqueue(action_id: int) -> None:
    """Inside `chain.writing`, so that an action has one job at most. One that is passed over stays due."""
    if not queued().filter(subject_id=action_id).exists():
        EXECUTION.enqueue(action_id)
