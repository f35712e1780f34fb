"""Each change that a person or an agent can make to an incident. With no user, an agent is acting."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.core.exceptions import PermissionDenied

from apps.accounts.models import User
from apps.agents.incidents.timeline import add_event, save
from apps.agents.incidents.turnstile import one_at_a_time
from apps.agents.models.incidents import EventKind, Incident, IncidentStatus
from apps.core import clock

__all__ = ["Refused", "acknowledge", "add_event", "assign", "comment", "escalate", "resolve"]


class Refused(Exception):
    """The change makes no sense as things stand. Its message is fit to show."""


def acknowledge(incident: Incident, user: User) -> None:
    with _changing(user, incident):
        if incident.status == IncidentStatus.OPEN:
            save(incident, status=IncidentStatus.ACKNOWLEDGED, acknowledged_at=clock.now())
            add_event(incident, EventKind.ACKNOWLEDGED, "Acknowledged.", user, for_merchant=True)


def assign(incident: Incident, user: User, assignee: User | None) -> None:
    with _changing(user, incident):
        save(incident, assignee=assignee)
        add_event(incident, EventKind.ASSIGNED, f"Assigned to {assignee or 'nobody'}.", user)


def comment(incident: Incident, user: User, text: str) -> None:
    add_event(incident, EventKind.COMMENT, text, user)


def escalate(incident: Incident, reason: str, user: User | None = None) -> None:
    with _changing(user, incident):
        save(incident, escalated_at=clock.now(), wants_notice=True)
        add_event(incident, EventKind.ESCALATED, reason, user)


def resolve(incident: Incident, resolution: str, user: User | None = None) -> None:
    with _changing(user, incident):
        save(incident, status=IncidentStatus.RESOLVED, resolution=resolution, resolved_at=clock.now(), open_key=None)
        add_event(incident, EventKind.RESOLVED, resolution, user)


@contextmanager
def _changing(user: User | None, incident: Incident) -> Iterator[None]:
    if user and not user.may_ask:
        raise PermissionDenied("Your role may read incidents, but not change them.")
    with one_at_a_time():
        incident.refresh_from_db(from_queryset=Incident.objects.visible_to(user))
        if not incident.is_active:
            raise Refused(f"{incident.ref} is already {incident.status}.")
        yield
