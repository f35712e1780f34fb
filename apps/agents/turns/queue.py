"""Asking for a turn. However often it is asked, an incident has one waiting turn, due at the earliest time asked."""

from datetime import datetime

from apps.agents.incidents.turnstile import one_at_a_time
from apps.agents.models.incidents import Incident
from apps.agents.models.turns import Turn
from apps.core import clock


def request_turn(incident: Incident, reason: str, at: datetime | None = None) -> Turn:
    """`reason` is a TurnReason, or a few words. It joins the caller's transaction."""
    due_at, reason = at or clock.now(), reason[:200]
    with one_at_a_time():
        turn, _ = Turn.objects.select_for_update().get_or_create(
            waiting_for=incident.pk, defaults={"incident": incident, "reason": reason, "due_at": due_at}
        )
        if turn.due_at is None or due_at < turn.due_at:
            turn.due_at, turn.reason = due_at, reason
            turn.save(update_fields=["due_at", "reason"])
    return turn
