from datetime import datetime
from typing import Any

from ninja import Field, Query, Router, Schema

from apps.accounts.access import UserRequest
from apps.api.errors import Failure
from apps.api.paging import Page, Paging
from apps.sensors.conditions import Kind, Source, SubjectType
from apps.sensors.models import Observation
from apps.tools.contract import Moment

router = Router(tags=["observations"])
LOOKUPS = {"since": "received_at__gte", "until": "received_at__lt"}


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
    source: Source | None = None
    kind: Kind | None = None
    subject_ref: str | None = Field(None, max_length=128)
    clears: bool | None = None
    since: Moment | None = Field(None, description="Received at or after this time.")
    until: Moment | None = Field(None, description="Received before this time.")


@router.get("", response={200: Page[Observed]} | dict.fromkeys((401, 403, 422), Failure))
def list_observations(request: UserRequest, filters: Query[ObservationFilters]) -> Page[Observed]:
    """Newest first. An account with a merchant scope sees only its own terminals', and so no alerts."""
    wanted = filters.model_dump(exclude_none=True, exclude=set(Paging.model_fields))
    conditions = {LOOKUPS.get(name, name): value for name, value in wanted.items()}
    found = Observation.objects.visible_to(request.user).filter(**conditions).order_by("-id")
    return Page[Observed](items=[Observed.from_orm(row) for row in filters.of(found)], count=found.count())
