from datetime import datetime

from django.http import HttpResponse
from django.urls import reverse
from ninja import Field, Query, Router, Schema
from ninja import Status as Reply

from apps.accounts.access import UserRequest
from apps.api.errors import Failure
from apps.api.paging import Page, Paging
from apps.investigations import service
from apps.investigations.models import Investigation
from apps.investigations.report import Confidence, Report, Status
from apps.tools.contract import Moment

router = Router(tags=["investigations"])
FAILURES = dict.fromkeys((401, 403, 404, 422), Failure)


class Asking(Schema):
    question: str = Field(description=f"Up to {service.LONGEST_QUESTION:,} characters.")
    parent: str | None = Field(None, description="The report that this follows up, or whose question it answers.")
    as_of: Moment | None = Field(None, description="The time to reckon dates from; by default, now.")

    model_config = {"json_schema_extra": {"examples": [{"question": "Why did terminals go offline yesterday?"}]}}


class Summary(Schema):
    ref: str = Field(examples=["INV-305"])
    question: str
    status: Status
    headline: str
    cause: str | None
    confidence: Confidence | None
    asked_by: str | None
    created_at: datetime


class Filters(Paging):
    status: Status | None = None
    q: str = Field("", description="Text that the question contains.")


@router.post("", response={202: Summary, 400: Failure, 413: Failure, 429: Failure} | FAILURES)
def start_investigation(request: UserRequest, response: HttpResponse, asking: Asking) -> Reply[Summary]:
    """Queues the question. Read the report until its `status` is no longer `running`."""
    parent = service.find(asking.parent, request.user) if asking.parent else None
    investigation = service.start_investigation(asking.question, request.user, as_of=asking.as_of, parent=parent)
    response["Location"] = reverse("api:get_report", args=[investigation.ref])
    return Reply(202, _summary(investigation))


@router.get("", response={200: Page[Summary]} | FAILURES)
def list_investigations(request: UserRequest, filters: Query[Filters]) -> Page[Summary]:
    """Newest first."""
    found = service.history(request.user, status=filters.status, containing=filters.q)
    return Page[Summary](items=[_summary(investigation) for investigation in filters.of(found)], count=found.count())


@router.get("/{ref}", response={200: Report} | FAILURES)
def get_report(request: UserRequest, ref: str) -> Report:
    """The report, or as much of it as there is while it runs."""
    return service.find(ref, request.user).report()


def _summary(investigation: Investigation) -> Summary:
    return Summary(
        **investigation.report_without_ledger().model_dump(include=set(Summary.model_fields)),
        asked_by=investigation.user.username if investigation.user else None,
        created_at=investigation.created_at,
    )
