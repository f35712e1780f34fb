from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any, ClassVar, Literal

from django.db.models import QuerySet
from ninja import Field, FilterLookup, Path, Query, Schema

from apps.accounts.access import UserRequest
from apps.agents.models import Decision
from apps.agents.models.outcomes import Feedback, Horizon, Label, Outcome
from apps.agents.outcomes import feedback
from apps.api.inputs import Body, by_ref, example
from apps.api.routes.actions import AgentWorkFilters, get_action
from apps.api.routing import Filters, Ref, Routes, Username, left_to_the_route
from apps.policy.models import Agent, Mode

router = Routes(tags=["decisions"])
DecisionRef = Annotated[str, Field(examples=["DEC-1"])]


class AgentDecision(Schema):
    ref: DecisionRef
    incident: Ref
    agent: Agent
    mode: Mode
    hypothesis: str
    confidence: float
    reasoning: str = Field(description="Redacted, and may be a model's words.")
    evidence: list[Any]
    proposed_actions: list[Any] = Field(description="Its plan. What became of it is in `/actions?decision=`.")
    precedents: list[Any]
    playbooks: list[Any]
    investigation_ref: str
    provider: str
    model: str
    prompt_version: str
    input_digest: str
    tokens: int
    latency_ms: int
    cost: Decimal | None = Field(description="In US dollars.")
    created_at: datetime


class DecisionFilters(AgentWorkFilters):
    mode: Mode | None = None


class Judgement(Body):
    model_config = example(verdict="wrong", note="It was the carrier, and not the template.")

    verdict: Feedback.Verdict
    note: str = Field("", max_length=feedback.LONGEST_NOTE)


class GivenFeedback(Schema):
    user: Username
    verdict: Feedback.Verdict
    note: str
    at: datetime


class ActionOutcome(Schema):
    action: Ref
    horizon: Horizon = Field(description="Minutes after the action ended.")
    label: Label | Literal[""] = Field(description="Empty until it is due.")
    detail: str
    share: float | None = Field(description="Of its targets, those on which it worked.")
    is_latest: bool
    is_conclusive: bool
    due_at: datetime | None
    labelled_at: datetime | None


class OutcomeFilters(Filters):
    action: str | None = None
    agent: Annotated[Agent | None, FilterLookup("action__agent")] = None
    label: Label | None = None
    is_latest: bool | None = None

    filter_action: ClassVar = left_to_the_route


@router.get("/decisions", response=list[AgentDecision])
def list_decisions(request: UserRequest, filters: Query[DecisionFilters]) -> QuerySet[Decision]:
    """Newest first, those in shadow mode too. An account with a merchant scope sees none."""
    found = Decision.objects.visible_to(request.user).filter(filters.of_incident(request.user))
    return filters.filter(found.select_related("incident").order_by("-pk"))


@router.get("/decisions/{ref}", response=AgentDecision)
def get_decision(request: UserRequest, ref: Path[DecisionRef]) -> Decision:
    """What an agent made of an incident, and why."""
    return by_ref(Decision.objects.visible_to(request.user), ref, "DEC-")


@router.get("/decisions/{ref}/feedback", response=list[GivenFeedback])
def list_feedback(request: UserRequest, ref: Path[DecisionRef]) -> QuerySet[Feedback]:
    """People's verdicts on it, oldest first."""
    return get_decision(request, ref).feedback.select_related("user").order_by("pk")


@router.put("/decisions/{ref}/feedback", response=GivenFeedback)
def judge_decision(request: UserRequest, ref: Path[DecisionRef], judgement: Judgement) -> Feedback:
    """Replaces your earlier verdict."""
    return feedback.judge(request.user, get_decision(request, ref), judgement.verdict, judgement.note)


@router.get("/outcomes", response=list[ActionOutcome])
def list_outcomes(request: UserRequest, filters: Query[OutcomeFilters]) -> QuerySet[Outcome]:
    """What the estate showed after each action, the newest action first."""
    found = Outcome.objects.visible_to(request.user).select_related("action")
    if filters.action:
        found = found.filter(action=get_action(request, filters.action))
    return filters.filter(found.order_by("-action_id", "horizon"))
