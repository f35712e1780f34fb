"""The home page's parts. Each is a call of its own, so that it also fails alone."""

from apps.accounts.access import UserRequest
from apps.api.routing import Routes
from apps.domains.overview import estate as estate_overview
from apps.domains.overview import work as work_overview
from apps.domains.overview.brief import Brief
from apps.domains.overview.estate import Fleet, Morning, Overdue, Rollouts
from apps.domains.overview.tools import brief_for
from apps.domains.overview.work import AgentStanding, Workload

router = Routes(tags=["overview"])


@router.get("/overview", response=Workload)
def get_workload(request: UserRequest) -> Workload:
    """What waits for people."""
    return work_overview.workload(request.user)


@router.get("/overview/brief", response=Brief)
def get_brief(request: UserRequest) -> Brief:
    """What needs someone now, what happened since the last shift, and what the agents did."""
    return brief_for(request.user)


@router.get("/overview/owed", response=Overdue)
def get_overdue_total(request: UserRequest) -> Overdue:
    """All the money that is overdue to merchants."""
    return estate_overview.owed(request.user)


@router.get("/overview/fleet", response=Fleet)
def get_fleet(request: UserRequest) -> Fleet:
    """Terminals online over the last day."""
    return estate_overview.fleet(request.user)


@router.get("/overview/morning", response=Morning)
def get_morning(request: UserRequest) -> Morning:
    """This morning's settlement run against its checkpoints."""
    return estate_overview.settlement_run(request.user)


@router.get("/overview/rollouts", response=Rollouts)
def get_rollouts_under_way(request: UserRequest) -> Rollouts:
    """Those that are running or paused."""
    return estate_overview.rollouts(request.user)


@router.get("/overview/agents", response=list[AgentStanding])
def list_agents(request: UserRequest) -> list[AgentStanding]:
    """Each agent's mode and spend."""
    return work_overview.agents(request.user)
