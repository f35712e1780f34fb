"""Tillwatch's own incidents, open and past."""

from datetime import datetime
from typing import Self

from pydantic import Field, model_validator

from apps.agents.incidents.precedents import precedents
from apps.agents.models.incidents import FINGERPRINT_PARTS, Incident, IncidentQuerySet
from apps.core import wording
from apps.estate.facts.shapes import ROW_CAP, Arguments, Result, Row
from apps.estate.visibility import current_view, is_limited
from apps.tools.contract import read_tool

MOST_EVENTS = 100


class IncidentRow(Row):
    ref: str
    agent: str
    severity: str
    status: str
    subject_type: str
    subject_ref: str
    fingerprint: dict[str, str]
    description: str
    started_at: datetime
    resolved_at: datetime | None
    resolution: str
    merged_into: str | None
    cause: str | None = Field(description="as its latest investigation found")

    @classmethod
    def of(cls, incident: Incident, **more: object) -> Self:
        reports = incident.investigations.none() if is_limited() else incident.investigations.exclude(cause="")
        copied = set(IncidentRow.model_fields) - {"description", "resolution", "merged_into", "cause"}
        return cls.model_validate(
            {name: getattr(incident, name) for name in copied}
            | {
                "description": incident.summary,
                "resolution": incident.resolution_for(current_view()),
                "merged_into": incident.merged_into.ref if incident.merged_into else None,
                "cause": reports.order_by("pk").values_list("cause", flat=True).last(),
                **more,
            }
        )


class FindingRow(Row):
    condition: str
    subject_ref: str
    qualifier: str
    raised_at: datetime
    cleared_at: datetime | None


class EventRow(Row):
    at: datetime
    kind: str
    actor: str
    text: str


class OneIncident(Arguments):
    ref: str = Field(description="as in INC-12")


class IncidentDetail(Result):
    incident: IncidentRow | None = None
    finding_count: int = 0
    still_open: int = 0
    findings: list[FindingRow] = []
    timeline: list[EventRow] = Field(default=[], description=f"the last {MOST_EVENTS} events")

    def summary(self) -> str:
        if not (incident := self.incident):
            return "No incident has that reference."
        return f"{incident.ref} is {incident.status}, with {wording.count(self.finding_count, 'finding')}."


@read_tool("investigator")
def get_incident(args: OneIncident) -> IncidentDetail:
    """One incident: what it is about, its findings, what people and agents did, and how it ended."""
    if not (incident := _find(args.ref)):
        return IncidentDetail()
    findings = incident.findings.order_by("raised_at", "pk").values(*FindingRow.model_fields)[: ROW_CAP + 1]
    events = reversed(incident.timeline(current_view()).reverse()[:MOST_EVENTS])
    return IncidentDetail(
        incident=IncidentRow.of(incident),
        finding_count=incident.findings.count(),
        still_open=incident.open_findings().count(),
        findings=[FindingRow.model_validate(row) for row in findings],
        timeline=[EventRow.model_validate(event, from_attributes=True) for event in events],
    )


class Likeness(Arguments):
    """An incident to match, or else some parts of a fingerprint."""

    ref: str | None = Field(default=None, description="as in INC-12")
    failure_mode: str | None = Field(default=None, description="such as terminal.offline or push.failed")
    config_type: str | None = None
    vendor: str | None = None
    model: str | None = None
    firmware_band: str | None = Field(default=None, description="major.minor")
    limit: int = Field(default=10, ge=1, le=50)

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not (self.ref or self.fingerprint()):
            raise ValueError("give an incident's ref, or a part of a fingerprint")
        return self

    def fingerprint(self) -> dict[str, str]:
        return self.model_dump(include=set(FINGERPRINT_PARTS), exclude_none=True)


class SimilarIncident(IncidentRow):
    is_exact: bool = Field(description="the whole fingerprint matches")
    shared: list[str] = Field(description="the parts that match")


class SimilarIncidents(Result):
    fingerprint: dict[str, str]
    incidents: list[SimilarIncident]

    def summary(self) -> str:
        exact = sum(incident.is_exact for incident in self.incidents)
        return f"{wording.count(len(self.incidents), 'similar incident')}, {exact} with the whole fingerprint."


@read_tool("investigator")
def find_similar_incidents(args: Likeness) -> SimilarIncidents:
    """Resolved incidents like a given one, and how each ended. Whole fingerprints come first, then partial matches."""
    fingerprint, among = args.fingerprint(), _visible()
    if args.ref:
        if not (incident := _find(args.ref)):
            return SimilarIncidents(fingerprint={}, incidents=[], notes=["No incident has that reference."])
        fingerprint, among = incident.fingerprint | fingerprint, among.exclude(pk=incident.pk)
    found = precedents(fingerprint, among, args.limit)
    return SimilarIncidents(
        fingerprint=fingerprint,
        incidents=[SimilarIncident.of(one.incident, is_exact=one.is_exact, shared=one.shared) for one in found],
    )


def _visible() -> IncidentQuerySet:
    return Incident.objects.visible_to(current_view())


def _find(ref: str) -> Incident | None:
    try:
        return _visible().by_ref(ref)
    except Incident.DoesNotExist:
        return None
