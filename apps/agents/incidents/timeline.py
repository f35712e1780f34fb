"""What happened to an incident, who did it and when, and when its agent is to look at it next."""

from datetime import datetime

from apps.accounts.models import User
from apps.agents.incidents.locking import one_at_a_time
from apps.agents.models.incidents import FEED_GROUP, EventKind, Incident, IncidentEvent
from apps.agents.models.turns import Turn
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
    is_redacted: bool = False,
) -> IncidentEvent:
    """By `user`, or else by `agent`, or else by the incident's owner.

    Redacting may read the estate, so a caller that holds the lock does that first where it can.
    """
    save(incident)
    return IncidentEvent.objects.create(
        incident=incident,
        kind=EventKind(kind),
        text=text if is_redacted else redact_text(text, known_identifiers),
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


def request_turn(incident: Incident, reason: str, at: datetime | None = None) -> Turn:
    """However often it is asked, an incident has one waiting turn, due at the earliest time asked.

    `reason` is a TurnReason, or a few words. It joins the caller's transaction.
    """
    due_at, reason = at or clock.now(), reason[:200]
    with one_at_a_time():
        turn, _ = Turn.objects.select_for_update().get_or_create(
            waiting_for=incident.pk, defaults={"incident": incident, "reason": reason, "due_at": due_at}
        )
        if turn.due_at is None or due_at < turn.due_at:
            turn.due_at, turn.reason = due_at, reason
            turn.save(update_fields=["due_at", "reason"])
    return turn
