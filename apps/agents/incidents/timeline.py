"""What happened to an incident, who did it, and when."""

from apps.accounts.models import User
from apps.agents.models.incidents import FEED_GROUP, EventKind, Incident, IncidentEvent
from apps.core import change_hints, clock
from apps.core.redaction import redact_text
from apps.estate.identity import known_identifiers
from apps.policy.models import Agent


def add_event(
    incident: Incident,
    kind: EventKind | str,
    text: str,
    user: User | None = None,
    *,
    agent: str = "",
    for_merchant: bool = False,
) -> IncidentEvent:
    """By `user`, or else by `agent`, or else by the incident's owner."""
    save(incident)
    return IncidentEvent.objects.create(
        incident=incident,
        kind=EventKind(kind),
        text=redact_text(text, known_identifiers),
        user=user,
        agent="" if user else Agent(agent or incident.agent),
        for_merchant=for_merchant,
    )


def save(incident: Incident, **changes: object) -> None:
    """Write just these fields, and tell the pages that are watching."""
    changes["updated_at"] = clock.now()
    Incident.objects.filter(pk=incident.pk).update(**changes)
    for name, value in changes.items():
        setattr(incident, name, value)
    change_hints.hint(FEED_GROUP)
    change_hints.hint(incident.hint_group)
