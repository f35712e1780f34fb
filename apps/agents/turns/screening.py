"""What every step must get through before it is proposed, whichever agent or model chose it. It only takes away."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import timedelta

from apps.agents.actions import conditions
from apps.agents.actions.calls import purpose_of, serials_in
from apps.agents.incidents.windows import covered_terminals
from apps.agents.models.decisions import Action
from apps.agents.models.incidents import digest
from apps.agents.shared_state import known_down
from apps.agents.turns.context import TurnContext
from apps.agents.turns.plans import Plan, Step
from apps.core import wording
from apps.playbooks.models import Playbook
from apps.policy import breakers, switches
from apps.policy.budgets import spent_budget
from apps.policy.maintenance import windows_at
from apps.policy.models import Switch
from apps.tools.action_contract import ActionRefused, tools_of

TIMES_ASKED = 3
BLOCK_REMEMBERED_FOR = timedelta(hours=1)
WHOLE = ""  # stands in for the terminals of a step that names none


@dataclass(frozen=True)
class Standing:
    """What the agent may do at present. While that stays, whatever was shadowed or blocked would be so again."""

    digest: str
    is_halted: bool
    decision_ids: frozenset[int]  # those made since it last changed

    @classmethod
    def of(cls, context: TurnContext) -> "Standing":
        policy, incident = context.policy, context.incident
        kills = switches.thrown() & {Switch.Name.KILL_ALL, Switch.kill_name(policy.agent)}
        broken = breakers.open_breakers().filter(fingerprint_key=incident.fingerprint_key)
        stops = sorted([*kills, *broken.values_list("tool", flat=True)])
        present = digest(policy.mode, spent_budget(policy), stops)
        since: set[int] = set()
        for standing, decision_id in (
            incident.turns.exclude(decision=None).order_by("-pk").values_list("standing", "decision")
        ):
            if standing != present:
                break
            since.add(decision_id)
        return cls(present, bool(stops), frozenset(since))


class Screening:
    def __init__(self, context: TurnContext, plan: Plan, playbooks: list[Playbook], standing: Standing) -> None:
        self.context, self.plan, self.standing = context, plan, standing
        self.tools, self.look = tools_of(context.incident.agent), conditions.Look()
        self.forbidden = {tool: playbook for playbook in playbooks for tool in playbook.forbidden_tools}
        self.recommended = list(dict.fromkeys(tool for playbook in playbooks for tool in playbook.recommended_tools))

    def steered(self) -> list[Step]:
        """The built-in steps that remain, with what playbooks recommend first. The plan says why any other went."""
        steps, places = [], {tool: place for place, tool in enumerate(self.recommended)}
        for step in self.plan.steps:
            if step.if_recommended and (step.tool not in places or step.tool in self.forbidden):
                continue
            try:
                steps += self.passing(step)
            except ActionRefused as refusal:
                self.plan.escalate(str(refusal))
        return sorted(steps, key=lambda step: places.get(step.tool, len(places)))

    def passing(self, step: Step) -> list[Step]:
        """The step, less the terminals that are down or seen to; or nothing. Raises ActionRefused."""
        if not (tool := self.tools.get(step.tool)):
            raise ActionRefused(f"{self.context.incident.agent} has no such tool.")
        if playbook := self.forbidden.get(step.tool):
            raise ActionRefused(f"The playbook {playbook} forbids {step.tool} here, so a person must decide.")
        step = replace(step, params=tool.checked_params(step.params))
        down = known_down(step.serial_numbers) if tool.needs_broker and not step.even_if_down else set()
        if down:
            self.plan.awaited |= down
            self.plan.say("Nothing is sent to a terminal that is known to be down, until it is back.")
        seen_to = self._seen_to(step)
        left = None if WHOLE in seen_to else step.without(down | seen_to)
        return self._meeting_conditions(self._outside_windows(left)) if left else []

    def _meeting_conditions(self, step: Step) -> list[Step]:
        """So that nothing is proposed only to be withdrawn."""
        if not step.serial_numbers:
            return [step]
        draft = Action(tool=step.tool, params=step.params, change=step.change, created_at=self.context.now)
        found = conditions.review(conditions.Case(draft, self.look))
        if found.left_out:
            self.plan.say(f"Leave out {conditions.told(found.left_out)}")
        elif found.stop:
            self.plan.say(f"Hold back {step.tool}. {found.stop.reason}")
        return [left] if not found.stop and (left := step.without(found.left_out)) else []

    def _outside_windows(self, step: Step) -> Step:
        """The gate holds a whole action for one terminal in a window, so those wait for a later turn instead."""
        covered = covered_terminals(step.serial_numbers, windows_at(self.context.now))
        if covered and (rest := step.without(covered)):
            self.plan.say("Terminals in a maintenance window are left until it ends.")
            return rest
        return step

    def _seen_to(self, step: Step) -> set[str]:
        purpose = purpose_of(step.tool, step.params)
        earlier = self.context.related if step.serial_numbers else [*self.context.actions, *self._under_way(step)]
        alike = [each for each in earlier if purpose_of(each.tool, each.params) == purpose]
        expiries = Counter(_named_by(each for each in alike if each.state == Action.State.EXPIRED))
        ignored = {name for name in step.serial_numbers or [WHOLE] if expiries[name] >= TIMES_ASKED}
        if ignored:
            self.plan.escalate(f"Nobody answered {wording.count(TIMES_ASKED, 'request')} to approve {step.tool}.")
        return ignored.union(_named_by(filter(self._still_stands, alike)))

    def _under_way(self, step: Step) -> Iterable[Action]:
        """For other incidents."""
        if self.tools[step.tool].needs_incident:
            return ()
        return (
            Action.objects.unfinished()
            .filter(tool=step.tool)
            .exclude(decision=None)
            .only("tool", "params", "state", "finished_at")
        )

    def _still_stands(self, action: Action) -> bool:
        if action.state == Action.State.SHADOWED:
            return action.decision_id in self.standing.decision_ids
        if action.state == Action.State.BLOCKED:
            is_recent = self.context.now - action.created_at < BLOCK_REMEMBERED_FOR
            return action.decision_id in self.standing.decision_ids and (self.standing.is_halted or is_recent)
        return action.state in (Action.State.REJECTED, Action.State.ROLLED_BACK) or not action.finished_at


def _named_by(actions: Iterable[Action]) -> list[str]:
    return [name for action in actions for name in serials_in(action.params) or [WHOLE]]
