"""Which incidents people are told of, and when."""

from collections.abc import Sequence

from django.conf import settings

from apps.agents.incidents.locking import one_at_a_time
from apps.agents.incidents.timeline import add_event
from apps.agents.models.incidents import EventKind, Incident
from apps.agents.notices import send_notice
from apps.core import clock, wording
from apps.policy.maintenance import windows_at
from apps.policy.models import Agent, MaintenanceWindow

HELD = "Its notice is held back while a maintenance window is open."


def announce_incidents() -> None:
    """One that a window covers goes on wanting its notice, and gets it afterwards if it is still open."""
    wanting = Incident.objects.filter(wants_notice__in=[True]).order_by("pk")
    if not wanting.exists():
        return
    windows = windows_at(clock.now())
    with one_at_a_time():
        for incident in wanting:
            if incident.is_active and settings.NOTICE_URLS:
                if windows and _is_covered(incident, windows):
                    if not incident.events.filter(text=HELD).exists():
                        add_event(incident, EventKind.NOTICE, HELD, agent=Agent.ORCHESTRATOR)
                    continue
                _announce(incident)
            wanting.filter(pk=incident.pk).update(wants_notice=False)


def _is_covered(incident: Incident, windows: Sequence[MaintenanceWindow]) -> bool:
    """Only if all of it is: what reaches beyond a window is not that window's doing."""
    lasting = incident.open_findings().filter(is_consequence=False).values_list("subject_ref", "mid", "attributes")
    subjects = ({**attributes, "serial_number": ref, "mid": mid} for ref, mid, attributes in lasting.iterator())
    return all(any(window.covers(subject, incident.agent) for window in windows) for subject in subjects)


def _announce(incident: Incident) -> None:
    lines = [incident.summary, f"It began at {wording.moment(incident.started_at)}."]
    lines.append(f"Owner: {incident.get_agent_display()}.")
    escalation = incident.events.filter(kind=EventKind.ESCALATED).order_by("pk").last()
    if escalation:
        lines.append(f"Escalated by {escalation.actor}: {escalation.text}")
    key = f"{incident.ref} {incident.severity} {escalation.pk if escalation else ''}"
    title = f"{incident.ref}, {incident.severity}: {incident.title or incident.summary}"
    if send_notice(key, title, "\n".join(lines), path=incident.path, incident=incident):
        add_event(incident, EventKind.NOTICE, "A notice was queued.", agent=Agent.ORCHESTRATOR)
