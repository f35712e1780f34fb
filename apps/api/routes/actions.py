"""Actions, their approval, and the supervisors' queue of advice on risk hits."""

from datetime import datetime
from typing import Annotated, Any, ClassVar, Literal

from django.db.models import Q, QuerySet
from ninja import Field, FilterLookup, Path, Query, Schema

from apps.accounts.access import UserRequest
from apps.accounts.models import User
from apps.agents.actions import approving, developments, proposing, recommendations, tasks
from apps.agents.actions.conditions import Look, words_of
from apps.agents.models import Action, Decision, Incident, Recommendation
from apps.agents.models.decisions import ActionRows
from apps.api.inputs import Body, by_ref, example
from apps.api.routing import Filters, Ref, Routes, Username, left_to_the_route
from apps.estate.facts.shapes import Moment
from apps.policy.models import Agent
from apps.tools.gateway.effects import effect_of

router = Routes(tags=["actions"])
ActionRef = Annotated[str, Field(examples=["ACT-1"])]


BULKY = ("proposal", "limits", "calls", "decision__proposed_actions", "decision__evidence")  # and in no summary


class ActionSummary(Schema):
    ref: ActionRef
    state: Action.State
    explanation: str = Field(description="Why it is in this state.")
    summary: str
    tool: str = Field(examples=["quarantine_template"])
    tier: str = Field(examples=["T3"])
    device_count: int
    origin: Action.Origin
    agent: Agent
    proposer: str
    rationale: str
    confidence: float | None
    incident: Ref | None
    decision: Ref | None
    undoes: Ref | None
    investigation_ref: str
    decided_by: Username | None
    note: str
    created_at: datetime
    expires_at: datetime | None
    decided_at: datetime | None
    executed_at: datetime | None
    finished_at: datetime | None


class ActionInFull(ActionSummary):
    params: dict[str, Any]
    serial_numbers: list[str]
    binding: str = Field(description="A digest of the tool, the parameters and the targets. An approval quotes it.")
    reasons: list[str] = Field(description="The gate's, when it last ruled.")

    conditions: list[str] = Field(description="What must hold at each call.")
    left_out: dict[str, str] = Field(description="Why, for each device that it did not reach.")

    @staticmethod
    def resolve_reasons(action: Action, context: Any) -> list[str]:
        return action.reasons_for(context["request"].user)

    @staticmethod
    def resolve_conditions(action: Action) -> list[str]:
        return words_of(action)

    @staticmethod
    def resolve_left_out(action: Action) -> dict[str, str]:
        return dict(action.left_out or {})


class ActionAsItStands(ActionInFull):
    changes: list[str] = Field(description="While it awaits approval: what has changed since it was proposed.")

    @staticmethod
    def resolve_changes(action: Action, context: Any) -> list[str]:
        if action.state != Action.State.AWAITING_APPROVAL or context["request"].user.mids is not None:
            return []
        return developments.in_the_estate(action, Look()) + developments.in_its_incident(action)


class Task(ActionInFull):
    effect: str = Field(description="What should show in the estate's tables once it is done.")
    taken_by: str | None
    step: list[str] = Field(description="Once it is taken on: the devices to do it for now, and no others.")

    @staticmethod
    def resolve_effect(action: Action) -> str:
        return effect_of(action.tool)

    @staticmethod
    def resolve_taken_by(action: Action) -> str | None:
        return call.by if (call := tasks.in_hand(action)) else None

    @staticmethod
    def resolve_step(action: Action) -> list[str]:
        return call.serials if (call := tasks.in_hand(action)) else []


class AgentWorkFilters(Filters):
    agent: Agent | None = None
    incident: str | None = Field(None, description="Of this incident, or of one that was merged into it.")
    since: Annotated[Moment | None, FilterLookup("created_at__gte")] = Field(
        None, description="Made at or after this time."
    )
    until: Annotated[Moment | None, FilterLookup("created_at__lt")] = Field(None, description="Made before this time.")

    filter_incident: ClassVar = left_to_the_route

    def of_incident(self, user: User) -> Q:
        if not self.incident:
            return Q()
        incident = Incident.objects.visible_to(user).by_ref(self.incident)
        return Q(incident__in=[incident.pk, *incident.merged.values_list("pk", flat=True)])


class ActionFilters(AgentWorkFilters):
    state: Action.State | None = None
    origin: Action.Origin | None = None
    tool: str | None = Field(None, max_length=64)
    decision: str | None = None

    filter_decision: ClassVar = left_to_the_route


class Noted(Body):
    model_config = example(note="The area is being rewired tonight.")

    note: str = Field("", max_length=approving.LONGEST_NOTE)


class Approving(Noted):
    model_config = example(binding="0123456789abcdef" * 4, note="Checked against the change request.")

    binding: str = Field(pattern=r"^[0-9a-f]{64}$", description="The action's, as you were shown it.")


class Rejecting(Noted):
    binding: str | None = Field(None, pattern=r"^[0-9a-f]{64}$", description="If given, it must be the action's.")


class TaskReport(Noted):
    model_config = example(done=True, note="Pushed from the TMS's console.")

    done: bool
    previous: str | None = Field(None, max_length=64, description="The value that it replaced, for a rollback.")


class RiskAdvice(Schema):
    id: int
    action: Ref
    hit_id: int
    advice: str = Field(examples=["likely_genuine"])
    reason: str
    status: Recommendation.Status
    decided_by: Username | None
    note: str
    created_at: datetime
    decided_at: datetime | None


class AdviceFilters(Filters):
    status: Recommendation.Status | None = None
    hit_id: int | None = None


class AdviceVerdict(Noted):
    model_config = example(verdict="agree", note="I rang the shop.")

    verdict: Literal["agree", "disagree", "dismiss"]


def _actions(user: User) -> ActionRows:
    return Action.objects.visible_to(user).select_related("incident", "decision", "undoes", "proposed_by", "decided_by")


@router.get("/actions", response=list[ActionSummary])
def list_actions(request: UserRequest, filters: Query[ActionFilters]) -> QuerySet[Action]:
    """Newest first. An account with a merchant scope sees only what it proposed."""
    found = _actions(request.user).filter(filters.of_incident(request.user))
    if filters.decision:
        found = found.filter(decision=by_ref(Decision.objects.visible_to(request.user), filters.decision, "DEC-"))
    return filters.filter(found.defer(*BULKY).order_by("-pk"))


@router.get("/approvals", response=list[ActionInFull])
def list_approvals(request: UserRequest) -> QuerySet[Action]:
    """The actions that await a supervisor, oldest first."""
    return _actions(request.user).awaiting_approval().order_by("pk")


@router.get("/actions/{ref}", response=ActionAsItStands)
def get_action(request: UserRequest, ref: Path[ActionRef]) -> Action:
    """With its parameters, its devices and the binding that an approval quotes."""
    return by_ref(_actions(request.user), ref, "ACT-")


@router.post("/actions/{ref}/approve", response=ActionInFull)
def approve_action(request: UserRequest, ref: Path[ActionRef], word: Approving) -> Action:
    """For a supervisor who did not propose it. The gate is asked once more before it runs."""
    return approving.approve(get_action(request, ref), request.user, word.note, binding=word.binding)


@router.post("/actions/{ref}/reject", response=ActionInFull)
def reject_action(request: UserRequest, ref: Path[ActionRef], word: Rejecting) -> Action:
    """For a supervisor. It will not run."""
    action = get_action(request, ref)
    if word.binding and word.binding != action.binding:
        raise proposing.ActionRefused(f"{action.ref} is not the action that you were shown.")
    return approving.reject(action, request.user, word.note)


@router.post("/actions/{ref}/rollback", response=ActionInFull)
def roll_back_action(request: UserRequest, ref: Path[ActionRef]) -> Action:
    """Proposes the inverse of an action that succeeded, and returns that. It passes the gate like any other."""
    return proposing.roll_back(request.user, get_action(request, ref))


@router.get("/tasks", response=list[Task])
def list_tasks(request: UserRequest) -> QuerySet[Action]:
    """The actions that the gate has passed and that no gateway can do, oldest first."""
    return tasks.open_among(_actions(request.user)).order_by("pk")


@router.post("/actions/{ref}/take", response=Task)
def take_task(request: UserRequest, ref: Path[ActionRef]) -> Action:
    """Just before you do it. The gate and the conditions are asked again, and `step` names the devices."""
    return tasks.take(get_action(request, ref), request.user)


@router.post("/actions/{ref}/report", response=Task)
def report_task(request: UserRequest, ref: Path[ActionRef], word: TaskReport) -> Action:
    """Say whether it was done. Its outcome is then read from the estate."""
    action = get_action(request, ref)
    return tasks.report(action, request.user, is_done=word.done, note=word.note, previous=word.previous)


@router.get("/recommendations", response=list[RiskAdvice])
def list_recommendations(request: UserRequest, filters: Query[AdviceFilters]) -> QuerySet[Recommendation]:
    """The risk triage agent's advice on held payments, newest first."""
    found = Recommendation.objects.visible_to(request.user).select_related("action", "decided_by")
    return filters.filter(found.order_by("-pk"))


@router.post("/recommendations/{number}/decide", response=RiskAdvice)
def decide_recommendation(request: UserRequest, number: int, word: AdviceVerdict) -> Recommendation:
    """For a supervisor. The hold stays as it is: that is changed in the risk system."""
    found = Recommendation.objects.visible_to(request.user).get(pk=number)
    if word.verdict == "dismiss":
        return recommendations.dismiss(found, request.user, word.note)
    return recommendations.decide(found, request.user, agrees=word.verdict == "agree", note=word.note)
