"""Running one turn: an agent looks at an incident, decides, and sets the time at which it looks again."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

from apps.agents.audit import chain
from apps.agents.incidents import lifecycle
from apps.agents.incidents.locking import one_at_a_time
from apps.agents.incidents.timeline import request_turn
from apps.agents.models.incidents import EventKind, Incident
from apps.agents.models.turns import Turn, TurnReason, TurnState
from apps.agents.turns import running
from apps.agents.turns.context import TurnContext
from apps.agents.turns.deliberation import Deliberation, deliberate
from apps.agents.turns.plans import ActingSide, acting_side
from apps.agents.turns.recording import record, resolve_steps, to_be_written
from apps.core import clock
from apps.core.jobs import JobKind, Lease
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.estate.identity import vouched_beforehand
from apps.investigations.report import Confidence
from apps.llm.errors import ModelError
from apps.policy.budgets import spent_budget
from apps.policy.models import Consult

SHORTEST_WAIT = timedelta(seconds=30)
SOONEST_RECHECK, LATEST_RECHECK = timedelta(minutes=5), timedelta(hours=1)
SETTLED = (Confidence.MEDIUM_HIGH, Confidence.HIGH)


def run(turn_id: int, lease: Lease) -> None:
    turn = Turn.objects.select_related("incident").filter(pk=turn_id, state=TurnState.RUNNING).first()
    if turn is None:
        return  # an earlier attempt finished, and died before it could say so
    context, side = TurnContext(turn.incident), acting_side(turn.incident.agent)
    if not (side and turn.incident.is_active and context.policy.enabled):
        with _writing(lease):
            _finish(turn, TurnState.SKIPPED, note="The incident is over, or its agent does not act.")
            if side and turn.incident.is_active:
                request_turn(turn.incident, TurnReason.WAIT, _recheck(turn.incident))
        return
    try:
        with explaining_failures():
            _think_and_record(turn, context, side, lease)
    except SourceUnavailable as failure:
        with vouched_beforehand(str(failure)), _writing(lease):
            give_up(turn_id, str(failure))


def give_up(turn_id: int, reason: str) -> None:
    """The incident is never left without a next turn."""
    if turn := Turn.objects.filter(pk=turn_id, state=TurnState.RUNNING).first():
        incident = turn.incident
        request_turn(incident, TurnReason.WAIT, _recheck(incident))
        if not incident.turns.filter(state=TurnState.FAILED, note=reason).exists():
            lifecycle.add_event(incident, EventKind.NOTE, f"The agent could not finish its turn. {reason}")
        _finish(turn, TurnState.FAILED, note=reason)


def _think_and_record(turn: Turn, context: TurnContext, side: ActingSide, lease: Lease) -> None:
    started, incident = time.perf_counter(), turn.incident
    unfinished = {action.pk for action in context.actions if not action.finished_at}
    thought = deliberate(context, side)
    if not (repeated := thought.repeated_decision()):
        _consult(thought)
    resolved = {} if repeated else resolve_steps(thought)
    with vouched_beforehand(None if repeated else to_be_written(thought)), _writing(lease):
        if not Incident.objects.active().filter(pk=incident.pk, agent=incident.agent).exists():
            _finish(turn, TurnState.SKIPPED, note="The incident ended, or changed hands, during the turn.")
            return
        decision = repeated or record(turn, thought, resolved, lease, round(1000 * (time.perf_counter() - started)))
        state = TurnState.UNCHANGED if repeated else TurnState.DECIDED
        _finish(turn, state, decision=decision, gist=thought.gist, standing=thought.screening.standing.digest)
        _queue_next(thought, unfinished)


def _consult(thought: Deliberation) -> None:
    policy, diagnosis = thought.context.policy, thought.diagnosis
    is_unsettled = diagnosis is not None and diagnosis.confidence not in SETTLED
    if not (is_unsettled or policy.consult == Consult.ALWAYS):
        return
    try:
        choice = policy.model_choice()
    except ModelError as error:
        thought.plan.say(f"No model was asked. {error}")
        return
    if choice and (spent := spent_budget(policy)):
        thought.plan.say(f"No model was asked: the {spent} is spent.")
    elif choice:
        from apps.agents.turns.advising import advise  # most turns need none of it

        advise(thought, choice)


def _queue_next(thought: Deliberation, were_unfinished: set[int]) -> None:
    """Counting those that the plan took to be under way, an action that ended meanwhile is noticed too."""
    incident, plan, now = thought.context.incident, thought.plan, clock.now()
    due_at = max(min(plan.wait_until or _recheck(incident), _recheck(incident)), now + SHORTEST_WAIT)
    waiting = request_turn(incident, TurnReason.WAIT, due_at)
    waiting.awaited = sorted(plan.awaited) or None
    waiting.actions_awaited = len(were_unfinished.union(incident.actions.unfinished().values_list("pk", flat=True)))
    waiting.save(update_fields=["awaited", "actions_awaited"])


def _recheck(incident: Incident) -> datetime:
    """Findings join an incident quietly, and limits change. The older it is, the less often it is looked at."""
    now = clock.now()
    return now + min(max((now - incident.opened_at) / 4, SOONEST_RECHECK), LATEST_RECHECK)


def _finish(turn: Turn, state: TurnState, **fields: Any) -> None:
    Turn.objects.filter(pk=turn.pk).update(state=state, running_for=None, finished_at=clock.now(), **fields)


@contextmanager
def _writing(lease: Lease) -> Iterator[None]:
    """The locks, in the order in which actions take them."""
    with lease.fenced(), chain.writing(), one_at_a_time():
        yield


TURN = JobKind("turn", running.run, running.give_up)
