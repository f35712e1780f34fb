"""What holds the agents back: kill switches, breakers, demotions, maintenance windows and learned parameters."""

from datetime import date, datetime
from typing import Annotated, Any

from django.db.models import QuerySet
from ninja import Field, Path, Query, Schema
from ninja import Status as Reply
from pydantic import StrictBool

from apps.accounts.access import UserRequest
from apps.api.auth import require_overseer
from apps.api.inputs import Body, example, refuse_secrets
from apps.api.routing import Filters, Routes
from apps.core import clock
from apps.estate.facts.shapes import Moment
from apps.policy import breakers, demotions, learned, maintenance, switches
from apps.policy.models import Agent, Breaker, Demotion, LearnedParameter, MaintenanceWindow, Switch
from apps.policy.models.windows import SEGMENT_ATTRIBUTES

router = Routes(tags=["restraints"])
SWITCHES = [*Switch.Name.values, *map(Switch.kill_name, Agent.values)]
SwitchName = Annotated[str, Field(max_length=32, json_schema_extra={"enum": [*SWITCHES]})]
ParameterName = Annotated[str, Field(max_length=64)]


class SwitchState(Schema):
    name: SwitchName
    is_on: bool
    changed_by: str
    changed_at: datetime | None


class Position(Body):
    model_config = example(is_on=True)

    is_on: StrictBool


class BreakerState(Schema):
    id: int
    tool: str
    fingerprint_key: str
    failures: int = Field(description="In a row.")
    opened_at: datetime | None


class AgentDemotion(Schema):
    id: int
    agent: Agent
    fingerprint_key: str
    reason: str
    demoted_at: datetime
    lifted_at: datetime | None


class Window(Schema):
    id: int
    name: str
    reach: MaintenanceWindow.Reach
    attribute: str
    value: str
    starts_at: datetime
    ends_at: datetime
    repeat: MaintenanceWindow.Repeat
    last_day: date | None
    enabled: bool
    open_until: datetime | None = Field(description="Null unless it is open now.")

    @staticmethod
    def resolve_open_until(window: MaintenanceWindow) -> datetime | None:
        return window.open_until(clock.now()) if window.enabled else None


class WindowPlan(Body):
    model_config = example(
        name="Mast works",
        reach="segment",
        attribute="area",
        value="Old Port",
        starts_at="2031-03-21T01:00:00Z",
        ends_at="2031-03-21T03:00:00Z",
    )

    name: str = Field(max_length=100)
    reach: MaintenanceWindow.Reach
    attribute: str = Field("", max_length=32, description=f"For a segment, one of {', '.join(SEGMENT_ATTRIBUTES)}.")
    value: str = Field(
        "", max_length=128, description="The attribute's value, the MID, the serial number or the agent."
    )
    starts_at: Moment
    ends_at: Moment
    repeat: MaintenanceWindow.Repeat = Field(MaintenanceWindow.Repeat.NEVER, validate_default=True)
    last_day: date | None = Field(None, description="The last day on which it starts again.")
    enabled: bool = True


class WindowFilters(Filters):
    enabled: bool | None = None
    reach: MaintenanceWindow.Reach | None = None


class ParameterValue(Schema):
    name: str
    fingerprint_key: str = Field(description="Empty for every fingerprint with no value of its own.")
    value: float
    is_pinned: bool
    samples: int
    reason: str
    changed_at: datetime


class Override(Body):
    model_config = example(value=30)

    value: float
    fingerprint_key: str = Field("", pattern=r"^([0-9a-f]{64})?$")
    is_pinned: bool = Field(True, description="Learning leaves a pinned value alone.")


@router.get("/switches", response=list[SwitchState])
def list_switches(request: UserRequest) -> list[Switch]:
    """The kill switches, and "local only"."""
    require_overseer(request)
    stored = Switch.objects.in_bulk(field_name="name")
    return [stored.get(name) or Switch(name=name) for name in SWITCHES]


@router.put("/switches/{name}", response=SwitchState)
def set_switch(request: UserRequest, name: Path[SwitchName], position: Position) -> Switch:
    """Once this returns, no action is admitted by the old position."""
    return switches.set_switch(request.user, name, position.is_on)


@router.get("/breakers", response=list[BreakerState])
def list_breakers(request: UserRequest) -> QuerySet[Breaker]:
    """The open ones, newest first."""
    require_overseer(request)
    return breakers.open_breakers().order_by("-opened_at", "-pk")


@router.post("/breakers/{number}/reset", response=BreakerState)
def reset_breaker(request: UserRequest, number: int) -> Breaker:
    """Lets the tool run again on that kind of incident."""
    require_overseer(request)
    breakers.reset_breaker(request.user, breaker := Breaker.objects.get(pk=number))
    return breaker


@router.get("/demotions", response=list[AgentDemotion])
def list_demotions(request: UserRequest) -> QuerySet[Demotion]:
    """Those that stand, newest first."""
    require_overseer(request)
    return demotions.standing_demotions().order_by("-demoted_at", "-pk")


@router.post("/demotions/{number}/lift", response=AgentDemotion)
def lift_demotion(request: UserRequest, number: int) -> Demotion:
    """Gives the agent its mode back for that kind of incident."""
    require_overseer(request)
    demotions.lift_demotion(request.user, demotion := Demotion.objects.get(pk=number))
    return demotion


@router.get("/maintenance-windows", response=list[Window])
def list_windows(request: UserRequest, filters: Query[WindowFilters]) -> QuerySet[MaintenanceWindow]:
    """The latest to start come first."""
    require_overseer(request)
    return filters.filter(MaintenanceWindow.objects.order_by("-starts_at", "-pk"))


@router.post("/maintenance-windows", response={201: Window})
def add_window(request: UserRequest, plan: WindowPlan) -> Reply[MaintenanceWindow]:
    """While it is open, it holds back notices and unattended actions for what it covers."""
    return Reply(201, _save(request, MaintenanceWindow(), plan.model_dump()))


@router.put("/maintenance-windows/{number}", response=Window)
def replace_window(request: UserRequest, number: int, plan: WindowPlan) -> MaintenanceWindow:
    """A window is never deleted. Send `enabled` as false."""
    require_overseer(request)
    return _save(request, MaintenanceWindow.objects.get(pk=number), plan.model_dump())


def _save(request: UserRequest, window: MaintenanceWindow, plan: dict[str, Any]) -> MaintenanceWindow:
    refuse_secrets(request.user, **plan)
    for name, value in plan.items():
        setattr(window, name, value)
    return maintenance.save_window(request.user, window)


@router.get("/parameters", response=list[ParameterValue])
def list_parameters(request: UserRequest) -> QuerySet[LearnedParameter]:
    """The values that were learned or set, by name."""
    require_overseer(request)
    return LearnedParameter.objects.order_by("name", "fingerprint_key")


@router.put("/parameters/{name}", response=ParameterValue)
def override_parameter(request: UserRequest, name: Path[ParameterName], override: Override) -> LearnedParameter:
    """Within the parameter's bounds."""
    key, value = override.fingerprint_key, override.value
    return learned.override_value(request.user, name, key, value, pinned=override.is_pinned)
