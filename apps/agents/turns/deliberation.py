"""The thinking half of a turn: recall, diagnose, plan, and perhaps ask a model. It stores nothing."""

from dataclasses import asdict, dataclass, field
from decimal import Decimal

from apps.agents.models.decisions import Decision
from apps.agents.models.incidents import digest
from apps.agents.models.turns import TurnState
from apps.agents.turns.context import TurnContext
from apps.agents.turns.plans import ActingSide, Plan, Step, worth
from apps.agents.turns.screening import Screening, Standing
from apps.investigations.report import BUILTIN, Report
from apps.playbooks.models import Playbook


@dataclass
class Deliberation:
    context: TurnContext
    plan: Plan
    playbooks: list[Playbook]
    screening: Screening
    steps: list[Step]  # to be proposed, in this order
    gist: str = field(init=False)  # of the built-in plan, so that a model's whims do not make it news
    set_aside: list[tuple[Step, str]] = field(default_factory=list)  # each with why

    ceiling: float = 1  # a model's own confidence
    added: set[str] = field(default_factory=set)  # the keys of the steps that a model added
    provider: str = BUILTIN
    model: str = ""
    prompt_version: str = ""
    tokens: int = 0
    cost: Decimal | None = None

    def __post_init__(self) -> None:
        calls = sorted([*self.plan.escalations, *(assignment.open_key for assignment in self.plan.assignments)])
        self.gist = digest(self.screening.standing.digest, self.plan.hypothesis, calls)

    @property
    def diagnosis(self) -> Report | None:
        return self.plan.diagnosis

    @property
    def stated_confidence(self) -> float:
        if built_in := [step.confidence for step in self.steps if step.key not in self.added]:
            return max(built_in)
        return worth(self.diagnosis) if self.diagnosis else 0

    def repeated_decision(self) -> Decision | None:
        """An earlier decision that says all that this one would."""
        if self.plan.withdrawals:
            return None
        decided = self.context.incident.turns.filter(state=TurnState.DECIDED).select_related("decision")
        if self.steps or self.plan.hypothesis or self.plan.escalations:  # else it only waits, which is never news
            decided = decided.filter(gist=self.gist)
        earlier = [turn.decision for turn in decided.order_by("-pk") if turn.decision]
        entries = [entry for decision in earlier for entry in decision.proposed_actions]
        declined = {digest(entry["tool"], entry["params"]) for entry in entries if "set_aside" in entry}
        return earlier[0] if earlier and all(step.key in declined for step in self.steps) else None

    def input_digest(self) -> str:
        context = self.context
        return digest(
            [finding.key for finding in context.findings],
            [(action.pk, action.state) for action in context.actions],
            [(entry.tool, entry.params, entry.result) for each in context.reports.values() for entry in each.evidence],
            [asdict(precedent) for precedent in context.precedents],
            [playbook.pk for playbook in self.playbooks],
            context.parameters,
        )


def deliberate(context: TurnContext, side: ActingSide) -> Deliberation:
    """Raises SourceUnavailable."""
    plan = side(context)
    diagnosis = plan.diagnosis = plan.diagnosis or next(iter(context.reports.values()), None)
    plan.hypothesis = plan.hypothesis or (diagnosis and diagnosis.cause) or ""
    playbooks = context.playbooks(plan.hypothesis, diagnosis.confidence if diagnosis else None)
    screening = Screening(context, plan, playbooks, Standing.of(context))
    return Deliberation(context, plan, playbooks, screening, screening.steered())
