"""An incident in three phrases, wherever one is listed: how large it is, its cause, and what to do next."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from django.db.models import Max, Q
from django.db.models.functions import Coalesce

from apps.accounts.models import User
from apps.agents.incidents import impact
from apps.agents.incidents.feed import FOR_A_PERSON
from apps.agents.incidents.filing import ROSE
from apps.agents.models.decisions import Action, Decision
from apps.agents.models.incidents import EventKind, Incident, IncidentEvent, IncidentReport, IncidentStatus
from apps.estate.visibility import View
from apps.investigations.models import REF_PREFIX, Investigation
from apps.investigations.report import NOTHING_UNUSUAL, UNDETERMINED, Confidence, Status

DOUBTS = {Confidence.LOW: "Possibly: ", Confidence.MEDIUM: "Probably: "}
LINK = ("incident", "investigation", "brought_by")

Viewer = User | View | None


class Line(NamedTuple):
    incident: Incident
    size: str
    cause: str
    is_explained: bool
    next_step: str
    needs_person: bool


class Diagnosis(NamedTuple):
    ref: str
    status: str
    cause: str
    headline: str
    confidence: Confidence
    suggested: list[dict[str, Any]]


def lines_of(incidents: Iterable[Incident], viewer: Viewer) -> list[Line]:
    """In a few queries, however many there are. Under a merchant scope, nothing that staff or agents wrote."""
    listed = list(incidents)
    ids, is_staff = [incident.pk for incident in listed], viewer is None or viewer.mids is None
    found = diagnoses(ids, viewer)
    actions, calls = (_actions(ids), _calls(ids)) if is_staff else ({}, {})
    lines = []
    for incident in listed:
        diagnosis, action, call = found.get(incident.pk), actions.get(incident.pk), calls.get(incident.pk, "")
        cause = _cause(incident, diagnosis)
        is_asked = action is not None and action.state in FOR_A_PERSON
        is_called = incident.status == IncidentStatus.OPEN and incident.escalated_at is not None
        lines.append(
            Line(
                incident,
                size=impact.in_words(incident),
                cause=cause or _why_unexplained(incident, diagnosis),
                is_explained=bool(cause),
                next_step=_next_step(incident, diagnosis, action, call) if incident.is_active else "",
                needs_person=incident.is_active and (is_asked or is_called),
            )
        )
    return lines


def diagnoses(ids: Sequence[int], viewer: Viewer) -> dict[int, Diagnosis]:
    """For each incident: its own latest finished report, or else its agent's, or else one that a merge brought."""
    links = IncidentReport.objects.filter(incident__in=ids).order_by("pk")
    candidates = [(pk, report, 0 if brought else 2) for pk, report, brought in links.values_list(*LINK)]
    if viewer is None or viewer.mids is None:
        latest = Decision.objects.filter(incident__in=ids).exclude(investigation_ref="").values("incident")
        decisions = Decision.objects.filter(pk__in=latest.annotate(last=Max("pk")).values("last"))
        for pk, ref in decisions.values_list("incident", "investigation_ref"):
            candidates.append((pk, int(ref.removeprefix(REF_PREFIX)), 1))
    wanted = Q(pk__in=links.values("investigation")) | Q(pk__in=[report for _, report, _ in candidates])
    reports = Investigation.objects.visible_to(viewer).filter(wanted)  # type: ignore[arg-type]
    stored = {
        pk: Diagnosis(
            f"{REF_PREFIX}{pk}",
            status,
            cause,
            body.get("headline") or "",
            Confidence(body.get("confidence") or Confidence.LOW),
            body.get("suggested_actions") or [],
        )
        for pk, status, cause, body in reports.values_list("pk", "status", "cause", "body")
    }
    ranked = sorted(
        (bool(stored[report].cause), rank, report, pk) for pk, report, rank in candidates if report in stored
    )
    return {pk: stored[report] for *_, report, pk in ranked}


def _actions(ids: Sequence[int]) -> dict[int, Action]:
    """The oldest that waits for a person, or else the oldest that is under way."""
    unfinished = Action.objects.unfinished().filter(Q(incident__in=ids) | Q(incident__merged_into__in=ids))
    actions = unfinished.annotate(whole=Coalesce("incident__merged_into", "incident")).only("state", "targets")
    ranked = sorted(actions, key=lambda action: (action.state in FOR_A_PERSON, -action.pk))
    return {action.whole: action for action in ranked}  # type: ignore[attr-defined]


def _calls(ids: Sequence[int]) -> dict[int, str]:
    """Why a person was last called for. A rise in severity is on the timeline under the same kind, and is no call."""
    calls = IncidentEvent.objects.filter(incident__in=ids, kind=EventKind.ESCALATED).exclude(text__startswith=ROSE)
    return dict(calls.order_by("pk").values_list("incident", "text"))


def _cause(incident: Incident, diagnosis: Diagnosis | None) -> str:
    if diagnosis and diagnosis.headline and diagnosis.cause not in ("", UNDETERMINED, NOTHING_UNUSUAL):
        return DOUBTS.get(diagnosis.confidence, "") + diagnosis.headline
    return incident.known_cause


def _why_unexplained(incident: Incident, diagnosis: Diagnosis | None) -> str:
    if incident.is_assignment:
        return ""
    if diagnosis is None:
        return "Not investigated."
    return "Being investigated." if diagnosis.status == Status.RUNNING else "The data does not show a cause."


def _next_step(incident: Incident, diagnosis: Diagnosis | None, action: Action | None, call: str) -> str:
    if action and action.state == Action.State.AWAITING_APPROVAL:
        return f"A supervisor decides on {action.ref}: {action.summary}"
    if action and action.state == Action.State.AWAITING_PERSON:
        return f"Carry out {action.ref} by hand: {action.summary}"
    if incident.reach == 0 and not incident.open_count:
        return "None: it has recovered, and closes by itself."
    if call and incident.status == IncidentStatus.OPEN:
        return call
    if action:
        return f"Wait for {action.ref}: {action.summary}"
    if incident.advice:
        return incident.advice
    if diagnosis and diagnosis.suggested:
        return str(diagnosis.suggested[0]["description"])
    if incident.is_assignment:
        return "None: its agent is seeing to it."
    if diagnosis and diagnosis.status == Status.RUNNING:
        return f"Wait for {diagnosis.ref}."
    step = f"read {diagnosis.ref}" if diagnosis else "investigate it"
    return f"Acknowledge it, and {step}." if incident.status == IncidentStatus.OPEN else f"{step[0].upper()}{step[1:]}."
