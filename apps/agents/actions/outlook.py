"""What the estate allows an action to do next. It only reads."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from apps.agents.actions import conditions, gating, sendings
from apps.agents.actions.calls import Calls, narrowed
from apps.agents.actions.conditions import Case, Stop
from apps.agents.actions.targets import beyond, standing
from apps.agents.models.decisions import Action
from apps.core import wording
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.estate.facts.proof import Proof, Sending
from apps.estate.facts.receipts import Change
from apps.policy.rulings import Proposal
from apps.tools.action_contract import ActionRefused, Targets, tool_named

State = Action.State


@dataclass(frozen=True)
class Go:
    """The last of `calls` may be made, if the gate agrees."""

    proposal: Proposal
    calls: Calls
    left_out: dict[str, str] | None = None  # with its last call: the terminals that it will never reach, and why
    sent: Mapping[Change, Mapping[str, Sending]] = field(default_factory=dict)  # as the step was reckoned

    def is_current(self, action: Action) -> bool:
        """Asked under the lock, so that two workers cannot both use the same room, or reach the same terminal."""
        if self.calls.in_doubt:
            return True
        if any(sent != sendings.of_change(change) for change, sent in self.sent.items()):
            return False
        return sendings.by_others_since(action).keys().isdisjoint(self.calls.current.serials)


@dataclass(frozen=True)
class Through:
    """It has reached every terminal that it can."""

    left_out: dict[str, str]


Outlook = Go | Through | Stop


def outlook_of(action: Action) -> Outlook:
    try:
        with explaining_failures():
            return _from_the_estate(Case(action))
    except ActionRefused as refusal:
        return Stop(f"Things have changed since it was proposed. {refusal}", State.EXPIRED)
    except SourceUnavailable as error:
        return Stop(str(error), State.EXPIRED, may_pass=True)


def _from_the_estate(case: Case) -> Outlook:
    action, calls = case.action, Calls(case.action.calls)
    found = conditions.review(case)
    if found.stop:
        return found.stop
    if calls.done and not found.eligible and not calls.in_doubt:
        return Through(found.left_out)
    proposal = gating.proposal_for(action, _targets(case, found.eligible), case.change)
    if proposal.digest != action.binding:
        raise ActionRefused("It would now touch other targets.")
    if calls.in_doubt:
        return Go(proposal, calls)
    step, sent = found.eligible, {change: case.look.sent(change) for change in case.set_off}
    if case.change and step:
        step, sent[case.change] = case.proof.next_step(step), case.look.sent(case.change)
        if not step:
            return Stop(soaking(case.proof), State.EXPIRED, may_pass=True)
    calls.plan(action, narrowed(action.params, step))
    calls.current.set_off = {change.key: serials for change, serials in case.set_off.items()}
    return Go(proposal, calls, found.left_out if step == found.eligible else {}, sent)


def _targets(case: Case, eligible: list[str]) -> Targets:
    action, tool = case.action, tool_named(case.action.tool)
    if case.calls.in_doubt:  # the first attempt may have changed the very things that a resolver looks at
        return Targets.model_validate(action.targets)
    targets = tool.resolve(narrowed(action.params, eligible))
    if eligible:  # it names its terminals, so they cannot have changed
        return Targets.model_validate(action.targets)
    is_fresh_from_agent = action.state == State.PROPOSED and not action.undoes_id
    if is_fresh_from_agent and action.incident and (others := beyond(standing(action.incident), targets)):
        raise ActionRefused(f"Its incident is no longer about {wording.listed(others[:3])}.")
    return targets


def soaking(proof: Proof) -> str:
    return (
        f"It waits until the terminals that were last sent {proof.change} have run it for"
        f" {wording.duration(proof.soak)}, and stayed online."
    )
