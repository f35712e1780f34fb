"""A7's errands: incidents with no findings, which give an agent's decisions about one template or rollout a home."""

from dataclasses import dataclass
from datetime import timedelta

from apps.agents.incidents import review
from apps.agents.incidents.timeline import add_event
from apps.agents.incidents.turnstile import one_at_a_time
from apps.agents.models.incidents import (
    ACTIVE,
    Domain,
    EventKind,
    Incident,
    IncidentQuerySet,
    Severity,
    digest,
    key_of,
)
from apps.agents.models.turns import TurnReason
from apps.agents.turns.queue import request_turn
from apps.core import clock
from apps.investigations.models import Investigation
from apps.investigations.report import Report
from apps.investigations.scope.subject import Scope
from apps.policy.models import Agent

NO_CONDITION = ""  # what tells an errand from an incident that findings opened


@dataclass(frozen=True, kw_only=True)
class Errand:
    agent: Agent
    domain: Domain
    about: str
    subject_id: int
    title: str
    scope: Scope

    @property
    def open_key(self) -> str:
        return digest("errand", self.about, self.subject_id)


def errands() -> IncidentQuerySet:
    return Incident.objects.filter(condition=NO_CONDITION)


def is_errand(incident: Incident) -> bool:
    return incident.condition == NO_CONDITION


def open_errand(errand: Errand) -> Incident:
    """Or find the open one: a subject has one at a time, and so one cap."""
    fingerprint = {"failure_mode": f"{errand.about}.errand"}
    with one_at_a_time():
        incident, is_new = Incident.objects.get_or_create(
            open_key=errand.open_key,
            defaults={
                "agent": errand.agent,
                "domain": errand.domain,
                "condition": NO_CONDITION,
                "fingerprint": fingerprint,
                "fingerprint_key": key_of(fingerprint),
                "subject_type": errand.about,
                "subject_ref": str(errand.subject_id),
                "scope": errand.scope.model_dump(mode="json"),
                "severity": Severity.LOW,
                "title": errand.title,
                "summary": f"{errand.title}.",
                "started_at": clock.now(),
            },
        )
        if is_new:
            add_event(incident, EventKind.OPENED, f"{errand.title}.", agent=Agent.ORCHESTRATOR)
            request_turn(incident, TurnReason.OPENED)
    return incident


def hand_over(source: Incident, errand: Errand) -> None:
    """The tool that `source` needs is another agent's."""
    incident = open_errand(errand)
    text = f"Handed to {errand.agent.label}, as {incident.ref}: {errand.title}."
    if not source.events.filter(kind=EventKind.NOTE, text=text).exists():
        add_event(source, EventKind.NOTE, text, agent=Agent.ORCHESTRATOR)
        Incident.objects.filter(pk=incident.pk).update(parent=source)
        request_turn(incident, f"{source.ref} handed it over")


def end_errand(incident: Incident, resolution: str) -> None:
    """Not while the incident that handed it over goes on, nor while an action of its own does."""
    with one_at_a_time():
        idle = errands().active().exclude(parent__status__in=ACTIVE).filter(pk=incident.pk)
        if idle.exists() and not incident.actions.unfinished().exists():
            review.close(incident, resolution, resurfacing=timedelta())


def outage_blamed_on(cause: str, **culprit: int) -> Report | None:
    """The latest report with this cause and culprit, on any incident that is still going on."""
    blaming = Investigation.objects.filter(cause=cause, merchant_scope=None, incidents__status__in=ACTIVE)
    found = blaming.filter(**{f"body__culprit__{name}": value for name, value in culprit.items()}).order_by("pk").last()
    return found.report() if found else None
