from datetime import datetime
from typing import Annotated

from django.core.exceptions import ObjectDoesNotExist
from django.db.models import QuerySet
from django.http import HttpResponse
from django.urls import reverse
from ninja import Field, Path, Query, Schema
from ninja import Status as Reply
from ninja.errors import HttpError
from pydantic import BaseModel, BeforeValidator

from apps.accounts.access import UserRequest
from apps.agents.actions.proposing import file_suggestion
from apps.agents.models import Action, Incident
from apps.api.inputs import Body, Input, example
from apps.api.routes.actions import ActionInFull
from apps.api.routing import Routes, a_file
from apps.core.downloads import csv_download, download
from apps.estate.facts.shapes import Moment
from apps.investigations import service
from apps.investigations.affected import affected_rows
from apps.investigations.models import Investigation, Rating
from apps.investigations.rendering.markdown import as_markdown
from apps.investigations.report import Confidence, LedgerEntry, Report, Status

router = Routes(tags=["investigations"])
ReportRef = Annotated[str, Field(examples=["INV-1"])]


class Asking(Body):
    model_config = example(question="Why did terminals go offline yesterday?")

    question: str = Field(description=f"Up to {service.LONGEST_QUESTION:,} characters.")
    parent: str | None = Field(None, description="The report that this follows up, or whose question it answers.")
    as_of: Moment | None = Field(None, description="The time to reckon dates from; by default, now.")


class ReportSummary(BaseModel):
    ref: ReportRef
    question: str
    status: Status
    headline: str
    cause: str | None = Field(examples=["offline.bad_config"])
    confidence: Confidence | None
    asked_by: str | None
    created_at: datetime

    @classmethod
    def of(cls, investigation: Investigation) -> "ReportSummary":
        return cls(
            **investigation.report_without_ledger().model_dump(include=set(cls.model_fields)),
            asked_by=investigation.user.username if investigation.user else None,
            created_at=investigation.created_at,
        )


class ReportFilters(Input):
    status: Status | None = None
    kind: str = Field("", max_length=64, description="The kind of question, such as `offline`.")
    q: str = Field("", max_length=200, description="Text in the question or the headline, or the cause.")
    mine: bool = False
    parent: str | None = Field(None, description="Only the follow-ups of this report.")
    incident: str | None = Field(None, description="Only the reports on this incident.")


class GivenRating(Body):
    model_config = example(verdict="useful")

    verdict: Rating.Verdict


class OwnRating(Schema):
    verdict: Rating.Verdict | None


def started(investigation: Investigation, response: HttpResponse) -> Reply[ReportSummary]:
    response["Location"] = reverse("api:get_report", args=[investigation.ref])
    return Reply(202, ReportSummary.of(investigation))


@router.post("/investigations", response={202: ReportSummary})
def start_investigation(request: UserRequest, response: HttpResponse, asking: Asking) -> Reply[ReportSummary]:
    """Queues the question. Read the report until its `status` is no longer `running`."""
    parent = service.find(asking.parent, request.user) if asking.parent else None
    queued = service.start_investigation(asking.question, request.user, as_of=asking.as_of, parent=parent)
    return started(queued, response)


@router.get("/investigations", response=list[Annotated[ReportSummary, BeforeValidator(ReportSummary.of)]])
def list_investigations(request: UserRequest, filters: Query[ReportFilters]) -> QuerySet[Investigation]:
    """Newest first."""
    user = request.user
    found = service.history(user, status=filters.status, containing=filters.q, kind=filters.kind, own=filters.mine)
    if filters.parent:
        found = found.filter(parent=service.find(filters.parent, user))
    if filters.incident:
        found = found.filter(incidents=Incident.objects.visible_to(user).by_ref(filters.incident))
    return found


@router.get("/investigations/{ref}", response=Report)
def get_report(request: UserRequest, ref: Path[ReportRef]) -> Report:
    """The report, or as much of it as there is while it runs."""
    return service.find(ref, request.user).report()


@router.get("/investigations/{ref}/evidence/E{number}", response=LedgerEntry)
def get_evidence(request: UserRequest, ref: Path[ReportRef], number: int) -> LedgerEntry:
    """What one tool call was asked, and what it returned."""
    return LedgerEntry.model_validate(service.find(ref, request.user).ledger.get(number=number).entry)


@router.get("/investigations/{ref}/report.md", **a_file("text/markdown"))
def get_markdown(request: UserRequest, ref: Path[ReportRef]) -> HttpResponse:
    """The report, to paste into a ticket."""
    report = service.find(ref, request.user).report()
    return download(f"{report.ref}.md", "text/markdown", as_markdown(report))


@router.get("/investigations/{ref}/affected.csv", **a_file("text/csv"))
def get_affected(request: UserRequest, ref: Path[ReportRef]) -> HttpResponse:
    """Everyone that the report says was affected, without the row cap. 404 if its `affected` is null."""
    investigation = service.find(ref, request.user)
    if (table := affected_rows(investigation, request.user)) is None:
        raise ObjectDoesNotExist
    return csv_download(f"{investigation.ref}-affected.csv", *table)


@router.get("/investigations/{ref}/rating", response=OwnRating)
def get_rating(request: UserRequest, ref: Path[ReportRef]) -> OwnRating:
    """Your own."""
    ratings = service.find(ref, request.user).ratings.filter(user=request.user)
    return OwnRating.model_validate({"verdict": ratings.values_list("verdict", flat=True).first()})


@router.put("/investigations/{ref}/rating", response=OwnRating)
def rate_report(request: UserRequest, ref: Path[ReportRef], rating: GivenRating) -> GivenRating:
    """Replaces your earlier rating."""
    investigation = service.find(ref, request.user)
    service.require_asker(request.user)
    if investigation.is_running:
        raise HttpError(409, "A report is rated once it has finished.")
    service.rate(investigation, request.user, rating.verdict)
    return rating


@router.post("/investigations/{ref}/suggested-actions/{index}", response=ActionInFull)
def file_suggested_action(request: UserRequest, ref: Path[ReportRef], index: int) -> Action:
    """Proposes one of `suggested_actions`, counted from 0, for approval. A repeat returns the action under way."""
    return file_suggestion(request.user, service.find(ref, request.user), index)
