"""One settlement day as it stands, and the one way in which the settlement agent has it reconciled again."""

from datetime import date, datetime
from functools import cached_property

from apps.agents.models.decisions import Action
from apps.agents.turns.context import TurnContext
from apps.agents.turns.plans import Plan, Step
from apps.core import clock
from apps.domains.settlement.actions import rerun_reconciliation
from apps.estate.facts.settlement.days import OneDay
from apps.estate.facts.settlement.runs import get_settlement_timeline
from apps.tools.action_contract import ActionRefused


class Run:
    def __init__(self, day: date, context: TurnContext, plan: Plan) -> None:
        self.day, self.context, self.plan = day, context, plan
        self.params = {"settlement_date": day.isoformat()}
        timeline = get_settlement_timeline(OneDay(settlement_date=day))
        self.steps = {step.checkpoint: step for step in timeline.checkpoints}
        self.missing_dumps = [dump for dump in timeline.dumps or [] if not dump.ready_at]
        ready = [dump.ready_at for dump in timeline.dumps or [] if dump.ready_at]
        self.dumps_ready_at = None if self.missing_dumps else max(ready, default=None)

    def done_at(self, checkpoint: str) -> datetime | None:
        return self.steps[checkpoint].completed_at if checkpoint in self.steps else None

    @cached_property
    def may_reconcile(self) -> bool:
        try:
            rerun_reconciliation.resolve(self.params)
        except ActionRefused:
            return False
        return True

    @cached_property
    def reconciled_again(self) -> Action | None:
        """Under way, or done since the last dump was parsed; a day's run and its exceptions are two incidents."""
        asked = Action.objects.filter(tool=rerun_reconciliation.name, created_at__gte=clock.at(self.day))
        since = self.dumps_ready_at or clock.at(self.day)
        for action in asked.filter(params__settlement_date=self.day.isoformat()).order_by("-pk"):
            if not action.finished_at or (action.executed_at and action.executed_at >= since):
                return action
        return None

    def reconcile_again(self, why: str, confidence: float) -> None:
        if all(step.tool != rerun_reconciliation.name for step in self.plan.steps):
            self.plan.say(f"Reconcile the day again. {why}")
            self.plan.steps.append(Step(rerun_reconciliation.name, self.params, why, confidence))
