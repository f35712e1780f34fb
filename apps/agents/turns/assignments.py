"""An assignment hands one rollout or template to an agent. It is an incident with no findings, to hold decisions."""

from dataclasses import dataclass
from datetime import timedelta

from apps.agents.incidents import review
from apps.agents.incidents.locking import one_at_a_time
from apps.agents.incidents.timeline import add_event, request_turn
from apps.agents.models.incidents import (
    ACTIVE,
    NO_CONDITION,
    Domain,
    EventKind,
    Incident,
    IncidentEvent,
    IncidentQuerySet,
    Severity,
    digest,
    key_of,
)
from apps.agents.models.turns import TurnReason
from apps.core import clock
from apps.investigations.scope.subject import Scope
from apps.policy.models import Agent

STORED_AS = "errand"  # in the keys and fingerprints of stored incidents, and so of their breakers and playbooks


@dataclass(frozen=True, kw_only=True)
class Assignment:
    agent: Agent
    domain: Domain
    about: str
    subject_id: int
    title: str
    scope: Scope

    @property
    def open_key(self) -> str:
        whose = [self.agent] if self.agent == Agent.FLEET_HEALTH else []  # a template may be A2's at the same time
        return digest(STORED_AS, self.about, self.subject_id, *whose)


def assignments() -> IncidentQuerySet:
    return Incident.objects.filter(condition=NO_CONDITION)


def is_assignment(incident: Incident) -> bool:
    return incident.is_assignment


def open_assignment(assignment: Assignment) -> Incident:
    """Or find the open one: a subject has one at a time, and so one cap."""
    fingerprint = {"failure_mode": f"{assignment.about}.{STORED_AS}"}
    with one_at_a_time():
        incident, is_new = Incident.objects.get_or_create(
            open_key=assignment.open_key,
            defaults={
                "agent": assignment.agent,
                "domain": assignment.domain,
                "condition": NO_CONDITION,
                "fingerprint": fingerprint,
                "fingerprint_key": key_of(fingerprint),
                "subject_type": assignment.about,
                "subject_ref": str(assignment.subject_id),
                "scope": assignment.scope.model_dump(mode="json"),
                "severity": Severity.LOW,
                "title": assignment.title,
                "summary": f"{assignment.title}.",
                "started_at": clock.now(),
            },
        )
        if is_new:
            add_event(incident, EventKind.OPENED, f"{assignment.title}.", agent=Agent.ORCHESTRATOR)
            request_turn(incident, TurnReason.OPENED)
    return incident


def hand_over(source: Incident, assignment: Assignment) -> None:
    """The tool that `source` needs is another agent's."""
    incident = open_assignment(assignment)
    text = f"Handed to {assignment.agent.label}, as {incident.ref}: {assignment.title}."
    if not source.events.filter(kind=EventKind.NOTE, text=text).exists():
        add_event(source, EventKind.NOTE, text, agent=Agent.ORCHESTRATOR)
        Incident.objects.filter(pk=incident.pk).update(parent=source)
        request_turn(incident, f"{source.ref} handed it over")


def end_assignment(incident: Incident, resolution: str) -> None:
    """Not while the incident that handed it over goes on, nor while an action of its own does."""
    with one_at_a_time():
        idle = assignments().active().exclude(parent__status__in=ACTIVE).filter(pk=incident.pk)
        if idle.exists() and not incident.actions.unfinished().exists() and not _has_other_sources(incident):
            review.close(incident, resolution, resurfacing=timedelta())


def _has_other_sources(incident: Incident) -> bool:
    """Several incidents may hand over the same work, and only the last is its parent."""
    handing = IncidentEvent.objects.filter(kind=EventKind.NOTE, incident__status__in=ACTIVE, user=None)
    return handing.filter(text__startswith="Handed to ", text__contains=f", as {incident.ref}: ").exists()
