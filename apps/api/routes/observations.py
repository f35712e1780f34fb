from datetime import datetime
from typing import Annotated, Any

from django.db.models import QuerySet
from ninja import Field, FilterLookup, Query, Schema

from apps.accounts.access import UserRequest
from apps.api.routing import Filters, Routes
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
    received_at: datetime = Field(description="For an alert that is still firing, this follows its repeats.")


class ObservationFilters(Filters):
    source: Source | None = None
    kind: Kind | None = None
    subject_ref: str | None = Field(None, max_length=128)
    clears: bool | None = None
    since: Annotated[Moment | None, FilterLookup("received_at__gte")] = Field(
        None, description="Received at or after this time."
    )
    until: Annotated[Moment | None, FilterLookup("received_at__lt")] = Field(
        None, description="Received before this time."
    )


@router.get("/observations", response=list[Observed])
def list_observations(request: UserRequest, filters: Query[ObservationFilters]) -> QuerySet[Observation]:
    """Newest first. An account with a merchant scope sees only its own terminals', and so no alerts."""
    return filters.filter(Observation.objects.visible_to(request.user).order_by("-id"))
