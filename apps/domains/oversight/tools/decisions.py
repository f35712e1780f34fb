"""Tillwatch's own decisions, actions and outcomes. They concern the whole estate, so no merchant scope sees them."""

from collections import Counter
from datetime import datetime
from typing import Annotated, Any, Self

from django.db.models import Count, Prefetch, Q
from pydantic import Field

from apps.agents.models.decisions import Action, Decision
from apps.agents.models.outcomes import Feedback, Outcome
from apps.core import wording
from apps.estate.facts.deployments import require_whole_estate
from apps.estate.facts.shapes import Arguments, Moment, Result, Row, Window
from apps.tools.contract import read_tool

MOST_NAMED = 25

AgentCode = Annotated[str, Field(pattern=r"^A[1-8]$", description="A1 to A8")]
Ref = Annotated[str, Field(pattern=r"^(?:INC|DEC|ACT)-[0-9]{1,18}$", description="as in INC-12, DEC-7 or ACT-40")]


class Records(Arguments):
    ref: Ref | None = None
    agent: AgentCode | None = None
    limit: int = Field(default=20, ge=1, le=100)

    def condition(self, decision: str, action: str) -> Q:
        """Given the lookups that lead to a decision's number and to an action's."""
        prefix, _, number = (self.ref or "").partition("-")
        ways = {"INC": ["incident", "incident__merged_into"], "DEC": [decision], "ACT": [action], "": []}[prefix]
        named = Q(*((way, int(number)) for way in ways), _connector=Q.OR)
        return named & Q(agent=self.agent) if self.agent else named


class DecisionRow(Row):
    ref: str
    incident: str
    agent: str
    created_at: datetime
    mode: str
    hypothesis: str
    confidence: float
    reasoning: str
    action_count: int
    judged_right: int
    judged_wrong: int


class Decisions(Result):
    total: int
    decisions: list[DecisionRow]

    def summary(self) -> str:
        return f"{wording.count(self.total, 'decision')}."


class DecisionSearch(Records):
    start: Moment | None = None
    end: Moment | None = None


@read_tool("investigator")
def get_agent_decisions(args: DecisionSearch) -> Decisions:
    """What Tillwatch's agents decided and why, newest first: on an incident, behind an action, or by one agent."""
    require_whole_estate()
    rows = Decision.objects.filter(args.condition("pk", "actions"))
    if args.start and args.end:
        rows = rows.filter(created_at__gte=args.start, created_at__lt=args.end)
    latest = list(rows.order_by("-pk").prefetch_related("feedback")[: args.limit])
    filed = dict(Action.objects.filter(decision__in=latest).order_by().values_list("decision").annotate(Count("pk")))
    copied = ("ref", "agent", "created_at", "mode", "hypothesis", "confidence", "reasoning")
    decisions = []
    for each in latest:
        verdicts = Counter(feedback.verdict for feedback in each.feedback.all())
        decisions.append(
            DecisionRow(
                **{name: getattr(each, name) for name in copied},
                incident=f"INC-{each.incident_id}",
                action_count=filed.get(each.pk, 0),
                judged_right=verdicts[Feedback.Verdict.RIGHT],
                judged_wrong=verdicts[Feedback.Verdict.WRONG],
            )
        )
    return Decisions(total=rows.count(), decisions=decisions)


class ActionSearch(Records):
    serial_number: str | None = Field(default=None, description="only those aimed at this terminal")
    tools: str | None = Field(default=None, description="action tools' names, with commas between")
    states: str | None = Field(default=None, description="such as blocked,awaiting_approval")


class ActionRow(Row):
    ref: str
    incident: str | None
    decision: str | None
    agent: str
    origin: str = Field(description="agent, person, mcp or rollback")
    proposer: str
    tool: str
    summary: str
    template_id: int | None
    device_count: int
    serial_numbers: list[str] = Field(description=f"the first {MOST_NAMED}")
    rationale: str
    tier: str
    state: str
    explanation: str = Field(description="why it is in this state")
    reasons: list[str] = Field(description="the gate's, when it last ruled")
    approver: str | None = Field(description="who approved or rejected it")
    created_at: datetime
    executed_at: datetime | None
    finished_at: datetime | None
    outcome: str | None = Field(description="resolved, partial, no_effect, worsened or unverifiable")
    outcome_detail: str
    outcome_is_conclusive: bool

    @classmethod
    def of(cls, action: Action) -> Self:
        outcome = next(iter(action.outcomes.all()), None)
        own: dict[str, Any] = {
            "incident": action.incident_id and f"INC-{action.incident_id}",
            "decision": action.decision_id and f"DEC-{action.decision_id}",
            "template_id": action.params.get("template_id"),
            "serial_numbers": action.serial_numbers[:MOST_NAMED],
            "approver": action.decided_by and action.decided_by.username,
            "outcome": outcome and outcome.label,
            "outcome_detail": outcome.detail if outcome else "",
            "outcome_is_conclusive": bool(outcome and outcome.is_conclusive),
        }
        return cls.model_validate({name: getattr(action, name) for name in cls.model_fields.keys() - own.keys()} | own)


class Actions(Result):
    total: int
    by_state: dict[str, int]
    actions: list[ActionRow]

    def summary(self) -> str:
        states = wording.listed(f"{count:,} {state.replace('_', ' ')}" for state, count in self.by_state.items())
        return f"{wording.count(self.total, 'action')}: {states}." if self.total else "No action was proposed."


@read_tool("investigator")
def get_agent_actions(args: ActionSearch) -> Actions:
    """Actions that agents and people proposed, newest first: what the gate ruled and why, and what came of each."""
    require_whole_estate()
    rows = Action.objects.filter(args.condition("decision", "pk"))
    if args.serial_number:
        rows = rows.filter(targets__subjects__icontains=f'"terminal:{args.serial_number}"')
    for field, names in (("tool", args.tools), ("state", args.states)):
        if names:
            rows = rows.filter(**{f"{field}__in": names.replace(",", " ").split()})
    by_state = dict(rows.values_list("state").annotate(Count("pk")).order_by("state"))
    whole = rows.select_related("proposed_by", "decided_by").defer("proposal", "limits", "calls")
    latest = whole.prefetch_related(Prefetch("outcomes", Outcome.objects.standing())).order_by("-pk")[: args.limit]
    return Actions(total=sum(by_state.values()), by_state=by_state, actions=list(map(ActionRow.of, latest)))


class OutcomeSearch(Window):
    agent: AgentCode | None = None


class ToolOutcomes(Row):
    agent: str
    tool: str
    executed: int = 0
    resolved: int = 0
    partial: int = 0
    no_effect: int = 0
    worsened: int = 0
    unverifiable: int = 0
    too_early: int = 0


class OutcomeStats(Result):
    executed: int
    resolved: int
    tools: list[ToolOutcomes]

    def summary(self) -> str:
        return f"{wording.count(self.executed, 'action')} ran, and {self.resolved:,} resolved what it was for."


@read_tool("investigator")
def get_outcome_stats(args: OutcomeSearch) -> OutcomeStats:
    """For each agent and tool, how the actions that ran in a window turned out, as the estate showed afterwards."""
    require_whole_estate()
    ran = Action.objects.filter(**args.covering("executed_at"), **args.model_dump(include={"agent"}, exclude_none=True))
    counts = {
        (agent, tool): Counter(executed=number, too_early=number)
        for agent, tool, number in ran.values_list("agent", "tool").annotate(Count("pk")).order_by("agent", "tool")
    }
    known = Outcome.objects.standing().filter(Q(is_conclusive=True) | Q(label="unverifiable"), action__in=ran)
    for agent, tool, label, number in (
        known.values_list("action__agent", "action__tool", "label").annotate(Count("pk")).order_by()
    ):
        counts[agent, tool].update({label: number, "too_early": -number})
    tools = [ToolOutcomes(agent=agent, tool=tool, **count) for (agent, tool), count in counts.items()]
    return OutcomeStats(
        executed=sum(each.executed for each in tools), resolved=sum(each.resolved for each in tools), tools=tools
    )
