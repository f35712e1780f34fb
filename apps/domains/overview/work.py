"""What waits for people, and how far the agents may go."""

from decimal import Decimal

from django.core.exceptions import PermissionDenied
from django.db.models import Count, F, Q, Sum
from django.utils import timezone
from pydantic import BaseModel, Field

from apps.accounts.models import User
from apps.agents.models import Action, Incident, Recommendation
from apps.agents.models.incidents import IncidentStatus, Severity
from apps.core import clock
from apps.llm.models import ModelCall
from apps.policy.budgets import spent_budget
from apps.policy.models import Agent, Mode, Policy, Switch
from apps.policy.switches import thrown


class Workload(BaseModel):
    open_by_severity: dict[str, int] = Field(description="The gravest first.")
    unacknowledged: int
    assigned_to_me: int
    approvals: int
    tasks: int = Field(description="Approved actions that a person is to carry out by hand.")
    recommendations: int

    @property
    def open(self) -> int:
        return sum(self.open_by_severity.values())


def workload(user: User) -> Workload:
    by_severity = {severity: Count("pk", filter=Q(severity=severity)) for severity in reversed(Severity.values)}
    incidents = Incident.objects.visible_to(user).active()
    counts = incidents.aggregate(
        **by_severity,
        unacknowledged=Count("pk", filter=Q(status=IncidentStatus.OPEN)),
        mine=Count("pk", filter=Q(assignee=user)),
    )
    return Workload(
        open_by_severity={severity: counts[severity] for severity in by_severity},
        unacknowledged=counts["unacknowledged"],
        assigned_to_me=counts["mine"],
        approvals=Action.objects.visible_to(user).awaiting_approval().count(),
        tasks=Action.objects.visible_to(user).filter(state=Action.State.AWAITING_PERSON).count(),
        recommendations=Recommendation.objects.visible_to(user).waiting().count(),
    )


class AgentStanding(BaseModel):
    agent: Agent
    mode: Mode
    restraint: str = Field(description="What overrides its mode, if anything does.")
    model: str = Field(description="Empty for the built-in reasoner.")
    tokens_today: int
    dollars_this_month: Decimal
    unpriced_calls: int = Field(description="This month's calls to a model with no price, which the dollars leave out.")


def agents(user: User) -> list[AgentStanding]:
    if user.mids is not None:
        raise PermissionDenied("The agents work on the whole estate, and your account is limited to some merchants.")
    today, switches = clock.local(timezone.now()).date(), thrown()  # money is spent in real time
    calls = ModelCall.objects.filter(agent__in=Agent.values, at__gte=clock.at(today.replace(day=1)))
    totals = calls.values_list("agent").annotate(
        tokens=Sum(F("input_tokens") + F("output_tokens"), filter=Q(at__gte=clock.at(today)), default=0),
        cents=Sum("cost_cents", default=0),
        unpriced=Count("pk", filter=Q(cost_cents=None)),
    )
    spent = {agent: figures for agent, *figures in totals}

    def standing(policy: Policy) -> AgentStanding:
        tokens, cents, unpriced = spent.get(policy.agent, (0, 0, 0))
        choice = policy.model_choice()
        return AgentStanding(
            agent=Agent(policy.agent),
            mode=Mode(policy.mode),
            restraint=_restraint(policy, switches),
            model=choice.model if choice else "",
            tokens_today=tokens,
            dollars_this_month=Decimal(cents) / 100,
            unpriced_calls=unpriced,
        )

    return [standing(Policy.of(agent)) for agent in Agent]


def _restraint(policy: Policy, switches: set[str]) -> str:
    if switches & {Switch.Name.KILL_ALL, Switch.kill_name(policy.agent)}:
        return "Stopped"
    if not policy.enabled:
        return "Disabled"
    return f"Past its {budget}" if (budget := spent_budget(policy)) else ""
