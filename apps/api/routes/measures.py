"""How well the estate and the agents are doing."""

from datetime import datetime

from django.core.exceptions import ObjectDoesNotExist
from django.db.models import QuerySet
from ninja import Field, Schema
from ninja import Status as Reply

from apps.accounts.access import UserRequest
from apps.agents.models.baselines import Baseline
from apps.agents.readiness.assessing import PROMOTABLE, Readiness, readiness_of
from apps.api.inputs import Body, example, refuse_secrets
from apps.api.routing import Routes, Username
from apps.domains import baselines
from apps.estate.facts.shapes import Moment
from apps.policy.models import Agent

router = Routes(tags=["measures"])


class StoredBaseline(Schema):
    name: str
    start: datetime
    end: datetime
    taken_at: datetime
    taken_by: Username | None
    is_simulated: bool


class Taking(Body):
    model_config = example(name="before-agents", days=30)

    name: str = Field(pattern=f"^{baselines.NAME.pattern}$")
    start: Moment | None = None
    end: Moment | None = Field(None, description="By default, now.")
    days: int = Field(baselines.DAYS, ge=1, le=baselines.LONGEST_WINDOW.days, description="If no `start` is given.")


@router.get("/baselines", response=list[StoredBaseline])
def list_baselines(request: UserRequest) -> QuerySet[Baseline]:
    """Newest first."""
    return baselines.stored(request.user).select_related("taken_by")


@router.post("/baselines", response={201: baselines.Summary})
def take_baseline(request: UserRequest, taking: Taking) -> Reply[baselines.Summary]:
    """Measures a window, and stores the result for good."""
    refuse_secrets(request.user, name=taking.name)
    window = baselines.window_of(taking.start, taking.end, taking.days)
    return Reply(201, baselines.Summary.of(baselines.take(request.user, taking.name, window)))


@router.get("/baselines/{name}", response=baselines.Summary)
def get_baseline(request: UserRequest, name: str, against: str = "") -> baselines.Summary:
    """Its measures, beside those of the baseline that `against` names."""
    try:
        shown, before = baselines.named(request.user, name), baselines.named(request.user, against) if against else None
    except baselines.BaselineRefused:
        raise ObjectDoesNotExist from None
    return baselines.Summary.of(shown, before)


@router.get("/readiness/{agent}", response=Readiness)
def get_readiness(request: UserRequest, agent: Agent) -> Readiness:
    """Whether an agent that acts has earned more freedom."""
    if agent not in PROMOTABLE:
        raise ObjectDoesNotExist
    return readiness_of(agent.value, request.user)
