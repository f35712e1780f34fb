"""From the terminals that are worth a push, to steps: single pushes for a few, and a cohort beyond that."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from apps.agents.actions.calls import Calls
from apps.agents.actions.gating import counted_for
from apps.agents.actions.local import LocalTool
from apps.agents.models.decisions import Action
from apps.agents.turns.context import TurnContext
from apps.agents.turns.plans import Plan, Step
from apps.core import wording
from apps.domains.config.learning import COOLDOWN
from apps.estate.facts.config.templates import TemplateRow
from apps.estate.facts.receipts import Change
from apps.policy import learned
from apps.policy.models import Mode
from apps.tools.gateway.client import Answer, Result

SINGLE, COHORT = "trigger_config_push", "push_config_to_cohort"
FEW = 5

Grounds = tuple[float, str]  # the confidence in a push, and why it should work


class Pusher:
    def __init__(self, context: TurnContext, plan: Plan, template: TemplateRow) -> None:
        self.context, self.plan, self.template = context, plan, template
        self.earlier = [
            action
            for action in context.related
            if action.tool in (SINGLE, COHORT) and action.params["template_id"] == template.template_id
        ]
        self.unfinished = [action for action in self.earlier if not action.finished_at]
        self.busy = {serial for action in self.unfinished for serial in action.serial_numbers}
        rejected = (action for action in self.earlier if action.state == Action.State.REJECTED)
        self.refused_by_a_person = {serial for action in rejected for serial in action.serial_numbers}
        # What a cohort left out is no try of theirs.
        tried = (
            call for action in self.earlier for call in Calls(action.calls).all if call.result is not Result.LACKING
        )
        done = (call for action in self.earlier for call in Calls(action.calls).done)
        self.sent_at = {serial: call.sent_at for call in done for serial in call.serials if call.sent_at}
        self.tries = Counter(serial for call in tried for serial in call.serials)

    def push(self, ready: Mapping[str, Grounds]) -> None:
        """What fits the caps goes first. The rest follows as one list, for a supervisor to approve."""
        policy = self.context.policy
        touched = counted_for(self.context.incident, Change("template", self.template.template_id))
        for action in self.unfinished:
            if action.state != Action.State.AWAITING_APPROVAL:
                touched.update(action.serial_numbers)
        room = policy.incident_cap - len(touched)
        new = sorted(ready.keys() - touched, key=lambda serial: (-ready[serial][0], serial))
        if room < 0 or (len(new) > room and policy.mode != Mode.AUTO):
            self._cohort(ready)
            return
        batches: dict[float, dict[str, Grounds]] = defaultdict(dict)
        for serial in [*sorted(ready.keys() & touched), *new[:room]]:
            batches[ready[serial][0]][serial] = ready[serial]
        for batch in batches.values():
            (self._cohort if len(batch) > FEW else self._singly)(batch)
        if new and not room:
            self._cohort({serial: ready[serial] for serial in new})
        elif len(new) > room:
            self.plan.say(f"Past the cap of {policy.incident_cap} terminals, the rest follow for approval.")

    def _singly(self, batch: Mapping[str, Grounds]) -> None:
        for serial, (confidence, why) in batch.items():
            params = {"template_id": self.template.template_id, "serial_number": serial}
            self.plan.steps.append(Step(SINGLE, params, why, confidence))
        self._tell(batch)

    def _cohort(self, batch: Mapping[str, Grounds]) -> None:
        if len(batch) < 2:
            self._singly(batch)
            return
        if any(action.tool == COHORT and not action.executed_at for action in self.unfinished):
            self.plan.say("More terminals are ready for a push, once the cohort before them is settled.")
            return
        params = {"template_id": self.template.template_id, "serial_numbers": sorted(batch)}
        whys = " ".join(dict.fromkeys(why for _, why in batch.values()))
        self.plan.steps.append(Step(COHORT, params, whys, min(confidence for confidence, _ in batch.values())))
        self._tell(batch)

    def _tell(self, batch: Mapping[str, Grounds]) -> None:
        for why, number in Counter(why for _, why in batch.values()).items():
            self.plan.say(f"Push {self.template.label()} to {wording.count(number, 'terminal')}. {why}")


@LocalTool
def adjust_cooldown(action: Action) -> Answer:
    wanted = action.params["minutes"]
    if COOLDOWN.bounded(wanted) != wanted:
        return Answer(Result.REFUSED, f"A cooldown is from {COOLDOWN.least:g} to {COOLDOWN.most:g} minutes.")
    previous = learned.value_of(COOLDOWN.name, action.fingerprint_key)
    if learned.set_value(COOLDOWN.name, action.fingerprint_key, wanted, reason=f"Set by {action.ref}.") != wanted:
        return Answer(Result.REFUSED, "A supervisor has pinned this cooldown.")
    return Answer(Result.DONE, f"It was {previous:g} minutes.", previous)
