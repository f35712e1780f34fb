from datetime import datetime
from typing import Annotated, Any, ClassVar, Literal

from django.db.models import QuerySet
from django.http import HttpResponse
from ninja import Field, FilterLookup, Path, Query, Schema
from ninja import Status as Reply

from apps.accounts.access import UserRequest
from apps.accounts.models import User
from apps.agents.incidents import lifecycle, reports
from apps.agents.incidents.exporting import as_markdown
from apps.agents.incidents.feed import ALL, STATUSES, feed
from apps.agents.models import Finding, Incident, IncidentEvent
from apps.agents.models.incidents import About, Domain, EventKind, IncidentStatus, Severity
from apps.api.inputs import Body, example
from apps.api.routes.investigations import ReportSummary, started
from apps.api.routing import Filters, Routes, Username, left_to_the_route
from apps.estate.facts.shapes import Moment
from apps.policy.models import Agent
from apps.sensors.conditions import Kind, SubjectType

router = Routes(tags=["incidents"])
IncidentRef = Annotated[str, Field(examples=["INC-1"])]


class IncidentSummary(Schema):
    ref: IncidentRef
    status: IncidentStatus
    severity: Severity
    agent: Agent
    domain: Domain
    condition: Kind | Literal[""] = Field(description="Empty for an agent's watch, which no finding opened.")
    fingerprint: dict[str, Any]
    subject_type: About
    subject_ref: str
    title: str = Field(description="Redacted, and may quote a device or an alert.")
    summary: str
    terminals: int = Field(description="All that it has touched.")
    terminals_still: int = Field(description="Those on which something is still wrong.")
    merchants: int
    money: dict[str, str] = Field(description="What is at stake, by currency.")
    finding_count: int
    open_count: int = Field(description="Findings that have not cleared.")
    assignee: Username | None
    parent: str | None = Field(description="What it was split from, or outlasted.")
    merged_into: str | None
    started_at: datetime
    opened_at: datetime
    updated_at: datetime
    acknowledged_at: datetime | None
    escalated_at: datetime | None
    resolved_at: datetime | None

    @staticmethod
    def resolve_parent(incident: Incident, context: Any) -> str | None:
        return _ref_for(context["request"].user, incident.parent)

    @staticmethod
    def resolve_merged_into(incident: Incident, context: Any) -> str | None:
        return _ref_for(context["request"].user, incident.merged_into)


def _ref_for(user: User, other: Incident | None) -> str | None:
    return other.ref if other and (user.mids is None or other.mid in user.mids) else None


class IncidentInFull(IncidentSummary):
    segment: dict[str, Any] = Field(description="The attributes that its terminals share.")
    resolution: str

    @staticmethod
    def resolve_resolution(incident: Incident, context: Any) -> str:
        return incident.resolution_for(context["request"].user)


class IncidentFinding(Schema):
    id: int
    condition: Kind
    subject_type: SubjectType
    subject_ref: str
    qualifier: str
    mid: str
    attributes: dict[str, Any]
    data: dict[str, Any] = Field(description="Redacted, and untrusted.")
    is_consequence: bool = Field(description="The incident's fault explains it.")
    raised_at: datetime
    cleared_at: datetime | None


class TimelineEvent(Schema):
    id: int
    kind: EventKind
    text: str
    actor: str
    at: datetime


class IncidentReview(Schema):
    markdown: str


class IncidentFilters(Filters):
    status: Literal["all", "unresolved", "open", "acknowledged", "resolved", "merged"] = Field(
        "all", description="`unresolved` is open or acknowledged. Only `merged` lists those merged into another."
    )
    severity: Severity | None = None
    agent: Agent | None = None
    domain: Domain | None = None
    condition: Kind | None = None
    subject_ref: str | None = Field(None, max_length=255)
    assignee: Annotated[str | None, FilterLookup("assignee__username")] = Field(None, max_length=150)
    q: str = Field("", max_length=200, description="Words of its summary, or the subject of any of its findings.")
    since: Annotated[Moment | None, FilterLookup("opened_at__gte")] = Field(
        None, description="Opened at or after this time."
    )
    until: Annotated[Moment | None, FilterLookup("opened_at__lt")] = Field(None, description="Opened before this time.")

    filter_status: ClassVar = left_to_the_route
    filter_q: ClassVar = left_to_the_route


class FindingFilters(Filters):
    condition: Kind | None = None
    open: Annotated[bool | None, FilterLookup("cleared_at__isnull")] = Field(None, description="It has not cleared.")


class EventFilters(Filters):
    kind: EventKind | None = None


class Words(Body):
    model_config = example(text="The carrier has restored the mast.")

    text: str = Field(max_length=lifecycle.LONGEST_TEXT, pattern=r"\S")


class Assignment(Body):
    model_config = example(assignee="olive")

    assignee: str | None = Field(max_length=150, description="A user's name, or null for nobody.")


class Merger(Body):
    model_config = example(into="INC-2")

    into: str


class Split(Body):
    model_config = example(findings=[1])

    findings: list[int] = Field(min_length=1, description="The ids of those that have another cause.")


@router.get("/incidents", response=list[IncidentSummary])
def list_incidents(request: UserRequest, filters: Query[IncidentFilters]) -> QuerySet[Incident]:
    """Newest first, but with `open` or `unresolved` the worst first."""
    if filters.status == IncidentStatus.MERGED.value:
        visible = Incident.objects.visible_to(request.user).prefetch_related("assignee").order_by("-pk")
        found = visible.filter(status=filters.status, summary__icontains=filters.q)
    elif filters.status in (ALL, *STATUSES):
        found = feed(request.user, status=filters.status, text=filters.q)
    else:
        found = feed(request.user, text=filters.q).filter(status=filters.status)
    return filters.filter(found.select_related("parent", "merged_into"))


@router.get("/incidents/{ref}", response=IncidentInFull)
def get_incident(request: UserRequest, ref: Path[IncidentRef]) -> Incident:
    """Its reports, decisions and actions are in their own lists, under `?incident=`."""
    return Incident.objects.visible_to(request.user).by_ref(ref)


@router.get("/incidents/{ref}/findings", response=list[IncidentFinding])
def list_findings(request: UserRequest, ref: Path[IncidentRef], filters: Query[FindingFilters]) -> QuerySet[Finding]:
    """Oldest first. A merged incident lists those that it brought."""
    return filters.filter(get_incident(request, ref).held_findings().order_by("pk"))


@router.get("/incidents/{ref}/events", response=list[TimelineEvent])
def list_events(request: UserRequest, ref: Path[IncidentRef], filters: Query[EventFilters]) -> QuerySet[IncidentEvent]:
    """Its timeline, oldest first."""
    return filters.filter(get_incident(request, ref).timeline(request.user))


@router.get("/incidents/{ref}/review", response=IncidentReview)
def get_review(request: UserRequest, ref: Path[IncidentRef]) -> IncidentReview:
    """Its timeline, cause, impact and actions."""
    return IncidentReview(markdown=as_markdown(get_incident(request, ref), request.user))


@router.post("/incidents/{ref}/acknowledge", response=IncidentInFull)
def acknowledge_incident(request: UserRequest, ref: Path[IncidentRef]) -> Incident:
    """Says that a person has seen it."""
    lifecycle.acknowledge(get_incident(request, ref), request.user)
    return get_incident(request, ref)


@router.post("/incidents/{ref}/assign", response=IncidentInFull)
def assign_incident(request: UserRequest, ref: Path[IncidentRef], assignment: Assignment) -> Incident:
    """A name that nobody has is refused as any unfit user is, so the answer does not tell who has an account."""
    name = assignment.assignee
    assignee = (User.objects.filter(username=name).first() or User(is_active=False)) if name else None
    lifecycle.assign(get_incident(request, ref), request.user, assignee)
    return get_incident(request, ref)


@router.post("/incidents/{ref}/comment", response=IncidentInFull)
def comment_on_incident(request: UserRequest, ref: Path[IncidentRef], words: Words) -> Incident:
    """Adds to its timeline, also once it has ended."""
    lifecycle.comment(get_incident(request, ref), request.user, words.text)
    return get_incident(request, ref)


@router.post("/incidents/{ref}/escalate", response=IncidentInFull)
def escalate_incident(request: UserRequest, ref: Path[IncidentRef], words: Words) -> Incident:
    """Calls for a person, with a notice whatever the severity."""
    lifecycle.escalate(get_incident(request, ref), words.text, request.user)
    return get_incident(request, ref)


@router.post("/incidents/{ref}/resolve", response=IncidentInFull)
def resolve_incident(request: UserRequest, ref: Path[IncidentRef], words: Words) -> Incident:
    """Whatever is still wrong a day later surfaces again, as a new incident."""
    lifecycle.resolve(get_incident(request, ref), words.text, request.user)
    return get_incident(request, ref)


@router.post("/incidents/{ref}/investigate", response={202: ReportSummary})
def investigate_incident(request: UserRequest, response: HttpResponse, ref: Path[IncidentRef]) -> Reply[ReportSummary]:
    """Queues an investigation with the incident's own scope."""
    return started(reports.investigate(get_incident(request, ref), request.user), response)


@router.post("/incidents/{ref}/merge", response=IncidentInFull)
def merge_incident(request: UserRequest, ref: Path[IncidentRef], merger: Merger) -> Incident:
    """Returns the incident that it has joined."""
    lifecycle.merge(get_incident(request, ref), get_incident(request, merger.into), request.user)
    return get_incident(request, merger.into)


@router.post("/incidents/{ref}/unmerge", response=IncidentInFull)
def unmerge_incident(request: UserRequest, ref: Path[IncidentRef]) -> Incident:
    """Undoes its merge."""
    lifecycle.unmerge(get_incident(request, ref), request.user)
    return get_incident(request, ref)


@router.post("/incidents/{ref}/split", response=IncidentInFull)
def split_incident(request: UserRequest, ref: Path[IncidentRef], split: Split) -> Incident:
    """Returns the new incident that holds those findings."""
    return get_incident(request, lifecycle.split(get_incident(request, ref), split.findings, request.user).ref)
