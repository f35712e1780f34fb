"""Telling people of incidents, and telling the next when nobody acknowledges one."""

from collections.abc import Sequence
from datetime import timedelta

from django.db.models import Q

from apps.agents.incidents.lines import lines_of
from apps.agents.incidents.locking import Stint
from apps.agents.incidents.timeline import add_event
from apps.agents.incidents.windows import is_covered
from apps.agents.models.incidents import EventKind, Incident, IncidentQuerySet, IncidentStatus
from apps.agents.notices.routes import Route, audience_of, routes_for
from apps.agents.notices.sending import Message, queue
from apps.core import clock, wording
from apps.policy.maintenance import windows_at
from apps.policy.models import Agent

HELD = "Its notice is held back while a maintenance window is open."
OFF_DUTY = "No route that takes it is on duty, so nobody has been told yet."
LOOK_AGAIN = timedelta(minutes=1)  # for a route that comes on duty


def announce_incidents() -> None:
    """One that a window covers goes on wanting its notice, and gets it afterwards if it is still open."""
    is_unanswered = Q(pass_on_at__lte=clock.now(), status=IncidentStatus.OPEN)
    incidents = list(Incident.objects.filter(Q(wants_notice__in=[True]) | is_unanswered).order_by("pk"))
    if not incidents:
        return
    windows, stint = windows_at(clock.now()), Stint()
    for incident in incidents:
        if not (incident.is_active and routes_for(incident, at_any_hour=True)):
            with stint.step():
                _as_read(incident).update(wants_notice=False, pass_on_at=None)
        elif is_covered(incident, windows):
            _note_once(incident, HELD)
        else:
            _announce(incident, stint)


def _announce(incident: Incident, stint: Stint) -> None:
    untold = [route for route in routes_for(incident) if route.id not in incident.routes_told]
    routes = audience_of(incident) if incident.wants_notice else untold[:1]
    if not (routes or incident.routes_told):
        _note_once(incident, OFF_DUTY)
    is_passed_on = bool(incident.routes_told) and not incident.wants_notice
    key, message = _message(incident, is_passed_on) if routes else ("", None)
    new = [route for route in routes if route.id not in incident.routes_told]
    told = [*incident.routes_told, *(route.id for route in new)]
    changes: dict[str, object] = {"wants_notice": False, "routes_told": told}
    if new or not routes:
        has_more = any(route.id not in told for route in routes_for(incident, at_any_hour=True))
        patience = new[-1].patience if new else LOOK_AGAIN
        changes["pass_on_at"] = clock.now() + patience if has_more and patience else None
    with stint.step():
        if _as_read(incident).update(**changes) and message and queue(key, message, routes, incident):
            add_event(incident, EventKind.NOTICE, _record(routes, is_passed_on), agent=Agent.ORCHESTRATOR)


def _as_read(incident: Incident) -> IncidentQuerySet:
    """It was read with no lock. If it has since been acknowledged or has worsened, the next pass sees to it."""
    same = {name: getattr(incident, name) for name in ("status", "severity", "escalated_at")}
    return Incident.objects.filter(pk=incident.pk, **same)


def _message(incident: Incident, is_passed_on: bool) -> tuple[str, Message]:
    [line] = lines_of([incident], None)
    escalation = incident.events.filter(kind=EventKind.ESCALATED).order_by("pk").last()
    parts = [
        "Nobody has acknowledged this, so it comes to you." if is_passed_on else "",
        incident.summary,
        f"Size: {line.size}." if line.size else "",
        f"It began at {wording.moment(incident.started_at)}.",
        f"Cause: {line.cause}" if line.is_explained else "",
        f"Owner: {incident.get_agent_display()}.",
        f"Escalated by {escalation.actor}: {escalation.text}" if escalation else f"Next: {line.next_step}",
    ]
    key = f"{incident.ref} {incident.severity} {escalation.pk if escalation else ''}"
    title = f"{incident.ref}, {incident.severity}: {incident.title or incident.summary}"
    key += f" after {incident.routes_told}" if is_passed_on else ""
    return key, Message.of(title, "\n".join(filter(None, parts)), incident.path)


def _record(routes: Sequence[Route], is_passed_on: bool) -> str:
    names = wording.listed(route.name for route in routes)
    return (
        f"Nobody has acknowledged it, so it went on to {names}."
        if is_passed_on
        else f"A notice was queued for {names}."
    )


def _note_once(incident: Incident, text: str) -> None:
    if not incident.events.filter(text=text).exists():
        add_event(incident, EventKind.NOTICE, text, agent=Agent.ORCHESTRATOR)
