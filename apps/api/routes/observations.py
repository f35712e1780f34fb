from datetime import datetime
from typing import Any

from ninja import Field, Query, Schema

from apps.accounts.access import UserRequest
from apps.api.paging import Listing, Page, Paging, between, equal
from apps.api.routing import Routes
from apps.estate.facts.shapes import Moment
from apps.sensors.conditions import Kind, Source, SubjectType
from apps.sensors.models import Observation

router = Routes(tags=["observations"])


class Observed(Schema):
    id: int
    source: Source
    kind: Kind
    subject_type: SubjectType
    subject_ref: str
    qualifier: str = Field(description="Tells two cases on one subject apart. For an alert, its episode's start.")
    clears: bool = Field(description="The condition has ended. For an alert, it is resolved.")
    data: dict[str, Any] = Field(description="Redacted, and untrusted.")
    occurred_at: datetime
    received_at: datetime


class ObservationFilters(Paging):
    lookups = equal("source", "kind", "subject_ref", "clears") | between("received_at")

    source: Source | None = None
    kind: Kind | None = None
    subject_ref: str | None = Field(None, max_length=128)
    clears: bool | None = None
    since: Moment | None = Field(None, description="Received at or after this time.")
    until: Moment | None = Field(None, description="Received before this time.")


@router.get("/observations", response=Page[Observed])
def list_observations(request: UserRequest, filters: Query[ObservationFilters]) -> Listing:
    """Newest first. An account with a merchant scope sees only its own terminals', and so no alerts."""
    return filters.page(Observation.objects.visible_to(request.user).order_by("-id"))
