"""Search, and what the estate holds on one subject. A part that cannot be read is null, and `unavailable` says why."""

from datetime import date

from ninja import Field, Path

from apps.accounts.access import UserRequest
from apps.api.inputs import Body, Key, example
from apps.api.routing import Routes
from apps.domains import profiles
from apps.domains.search import Found, search

router = Routes(tags=["estate"])


class Sought(Body):
    model_config = example(q="Quay Bakery")

    q: str = Field(
        description="A key or reference of any kind, a merchant's name, an area, a date, or an amount and day."
    )


@router.post("/search", response=Found)
def search_estate(request: UserRequest, sought: Sought) -> Found:
    """Starts nothing. It is a POST so that a card number sent by mistake is in no address."""
    return search(sought.q, request.user)


@router.get("/terminals/{path:serial_number}", response=profiles.TerminalProfile)
def get_terminal(request: UserRequest, serial_number: Path[Key]) -> profiles.TerminalProfile:
    """Its identity, presence, readings, configuration and upgrades."""
    return profiles.terminal(serial_number, request.user)


@router.get("/merchants/{path:mid}", response=profiles.MerchantProfile)
def get_merchant(request: UserRequest, mid: Path[Key]) -> profiles.MerchantProfile:
    """Its standing, rates, terminals, payouts, latest payments, open exceptions, and what it is owed."""
    return profiles.merchant(mid, request.user)


@router.get("/rollouts", response=profiles.RolloutList)
def get_recent_rollouts(request: UserRequest) -> profiles.RolloutList:
    """The packages that were lately rolled out."""
    return profiles.recent_rollouts(request.user)


@router.get("/rollouts/{package_id}", response=profiles.RolloutProfile)
def get_rollout(request: UserRequest, package_id: int) -> profiles.RolloutProfile:
    """A package's waves, and what its failures share."""
    return profiles.rollout(package_id, request.user)


@router.get("/settlement-days", response=profiles.DayList)
def get_recent_days(request: UserRequest) -> profiles.DayList:
    """The last month's mornings against their checkpoints."""
    return profiles.recent_days(request.user)


@router.get("/settlement-days/{day}", response=profiles.DayProfile)
def get_settlement_day(request: UserRequest, day: date) -> profiles.DayProfile:
    """The run that settled this day's payments: its timeline, jobs and exceptions."""
    return profiles.settlement_day(day, request.user)
