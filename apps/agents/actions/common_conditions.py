"""The conditions that belong to no one domain."""

from collections.abc import Mapping

from apps.agents.actions import blame, sendings
from apps.agents.actions.conditions import Breaches, Case, LeaveOut, Stop, condition
from apps.agents.actions.targets import terminals_in_trouble
from apps.agents.models.decisions import Action
from apps.agents.shared_state import DELIVERIES, known_down
from apps.core import wording
from apps.estate.facts.receipts import Change
from apps.tools.action_contract import all_action_tools, subject, tool_named


def _is_for_a_finding(case: Case) -> bool:
    action = case.action
    if not (action.decision_id and action.incident and case.serials) or action.undoes_id:
        return False
    return subject("terminal", case.serials[0]) in action.targets["subjects"]


@condition(when=lambda case: case.change)
def not_blamed(case: Case) -> Breaches:
    """No report blames what it delivers."""
    return blamed(case, case.proof.change)


def blamed(case: Case, change: Change) -> Breaches:
    let_go_at, proposed_at = case.look.let_go_at(change), case.action.created_at
    if (report := blame.outage_blamed_on(change)) and not (let_go_at and report.as_of <= let_go_at):
        yield Stop(f"{report.ref} finds that {change} takes terminals offline.")
    elif report := blame.found_broken(change, proposed_at):
        yield Stop(f"Since it was proposed, {report.ref} has found {change} itself at fault.")


@condition(when=lambda case: case.change)
def does_no_harm(case: Case) -> Breaches:
    """Terminals that have taken what it delivers stay online."""
    return harmful(case, case.proof.change)


def harmful(case: Case, change: Change) -> Breaches:
    if alarm := case.look.proof(change).harm.alarm:
        yield Stop(f"Of the terminals that took {change}, {alarm.phrase()} then went offline, which is beyond chance.")


@condition(when=lambda case: tool_named(case.action.tool).sets_off)
def sets_off_no_harm(case: Case) -> Breaches:
    """What the TMS will then send is not blamed or harmful, and has been proved enough for so many terminals."""
    for change, serials in case.set_off.items():
        yield from blamed(case, change)
        yield from harmful(case, change)
        proof = case.look.proof(change)
        if not case.calls.in_doubt and len(step := proof.next_step(serials)) < len(serials):
            reach = f"It would send {change} to {wording.count(len(serials), 'terminal')} at once"
            advice = "It waits for the soak." if proof.at_risk else "Push it to them first, which goes in steps."
            reason = f"{reach}, and the evidence so far allows {len(step):,}. {advice}"
            yield Stop(reason, Action.State.EXPIRED, may_pass=bool(proof.at_risk))


def _stoppers(case: Case) -> list[str]:
    return [name for name, tool in all_action_tools().items() if case.action.tool in tool.stops]


@condition(when=_stoppers)
def not_being_stopped(case: Case) -> Breaches:
    """Nobody has asked to stop its template or rollout."""
    return asked_to_stop(case, _stoppers(case), case.action.params)


def asked_to_stop(case: Case, tools: list[str], about: Mapping[str, object]) -> Breaches:
    action = case.action
    for request in Action.objects.unfinished().filter(tool__in=tools).order_by("pk"):
        if request.params.items() <= about.items():
            # A person's or a model's request rests on no test, so it only holds it until a supervisor has answered.
            is_decided = bool(
                request.decided_by_id or (request.confidence and request.decision_id != action.decision_id)
            )
            is_newer = bool(action.pk) and request.pk > action.pk
            yield Stop(f"{request.ref} asks to stop this: {request.summary}", may_pass=not (is_decided and is_newer))


@condition(when=lambda case: case.serials, is_need=True)
def not_done_already(case: Case) -> Breaches:
    """No other action has done the same to the terminal since."""
    done = sendings.by_others_since(case.action)
    for ref in sorted(set(done.values())):
        yield LeaveOut([serial for serial in case.serials if done.get(serial) == ref], f"seen to by {ref}")


@condition(*DELIVERIES, is_need=True)
def is_up(case: Case) -> Breaches:
    """The terminal is online."""
    yield LeaveOut(known_down(case.serials), "offline")


@condition(when=_is_for_a_finding, is_need=True)
def still_in_trouble(case: Case) -> Breaches:
    """What was found on the terminal has not cleared."""
    if incident := case.action.incident:
        known_down(case.serials)  # it raises if the TMS has stopped, when no finding could have cleared
        troubled = terminals_in_trouble(incident, case.serials, with_related=True)
        yield LeaveOut(set(case.serials) - troubled, "no longer part of the incident")


COMMON = (not_blamed, does_no_harm, sets_off_no_harm, not_being_stopped, not_done_already, is_up, still_in_trouble)
