from datetime import datetime
from decimal import Decimal
from typing import Literal

from django.db.models import QuerySet
from ninja import Field, Path, Schema
from ninja import Status as Reply

from apps.accounts.access import UserRequest
from apps.agents.models import Domain, Severity, WatchedQuery
from apps.api.inputs import Body, example
from apps.api.routing import Routes, Username
from apps.domains.overview import watching
from apps.estate.facts.shapes import RowId

router = Routes(tags=["incidents"])


class NewWatch(Body):
    model_config = example(name="Terminals", saved_id=1, threshold=100)

    name: str = Field(min_length=1, max_length=100)
    saved_id: RowId = Field(description="A saved query. Its first figure is watched, or else its count of rows.")
    span: WatchedQuery.Span | Literal[""] = Field("", description="It replaces the query's dates at each look.")
    test: WatchedQuery.Test = WatchedQuery.Test.OVER
    threshold: Decimal
    severity: Severity = Severity.MEDIUM
    domain: Domain = Field(Domain.FLEET, description="Routes of notices go by this.")


class Watch(Schema):
    id: int
    name: str
    saved_id: int | None = Field(description="Null once that has been deleted.")
    span: str
    test: WatchedQuery.Test
    threshold: Decimal
    severity: Severity
    domain: Domain
    created_by: Username
    looked_at: datetime | None
    headline: str = Field(description="Its latest answer.")
    problem: str = Field(description="Why its latest look gave no answer, or a doubtful one.")
    passed_at: datetime | None = Field(description="Since when it has been past its threshold.")


@router.get("/watched", response=list[Watch])
def list_watched_queries(request: UserRequest) -> QuerySet[WatchedQuery]:
    """By name."""
    return watching.watched_by(request.user)


@router.post("/watched", response={201: Watch})
def watch_query(request: UserRequest, new: NewWatch) -> Reply[WatchedQuery]:
    """It is asked now and every five minutes, and is an incident while it is past its threshold."""
    return Reply(201, watching.start_watching(request.user, WatchedQuery(**new.model_dump())))


@router.delete("/watched/{number}", response={204: None})
def stop_watching_query(request: UserRequest, number: Path[RowId]) -> Reply[None]:
    """Its incident, if it has one, ends."""
    watching.stop_watching(request.user, watching.watched_by(request.user).get(pk=number))
    return Reply(204, None)
