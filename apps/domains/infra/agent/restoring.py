"""Putting back the settings that the infrastructure agent changed to see more.

It outlives the incident, so it is no part of a turn.
"""

from datetime import timedelta

from django.db.models import Q, QuerySet

from apps.agents.actions.proposing import roll_back
from apps.agents.models.decisions import Action
from apps.agents.notices import send_notice
from apps.core import clock
from apps.domains.infra.actions import set_log_level, set_scrape_interval
from apps.tools.action_contract import ActionRefused

SETTINGS = (set_log_level.name, set_scrape_interval.name)
KEPT_FOR = timedelta(minutes=30)
FOLLOWED_FOR = timedelta(days=2)


def _changes() -> QuerySet[Action]:
    return Action.objects.filter(tool__in=SETTINGS, undoes=None, created_at__gte=clock.now() - FOLLOWED_FOR)


def is_changed(tool: str) -> bool:
    """By anyone, and not put back; or about to be."""
    standing = Q(finished_at=None) | Q(state__in=(Action.State.SUCCEEDED, Action.State.UNKNOWN))
    return _changes().filter(standing, tool=tool).exists()


def restore_settings() -> None:
    """Each through its inverse and the gate, once. If that comes to nothing, people are told."""
    due = _changes().filter(state=Action.State.SUCCEEDED, finished_at__lte=clock.now() - KEPT_FOR)
    for change in due.select_related("decision").order_by("-pk"):
        later = _changes().filter(tool=change.tool, pk__gt=change.pk, state=Action.State.SUCCEEDED)
        if not change.decision or change.calls[-1]["previous"] in change.params.values() or later.exists():
            continue  # it is a person's, it changed nothing, or another has replaced it
        try:
            undoing = change.rollbacks.order_by("pk").last() or roll_back(change.decision, change)
        except ActionRefused as refusal:
            _tell(change, str(refusal))
        else:
            if undoing.finished_at and undoing.state != Action.State.SUCCEEDED:
                _tell(change, undoing.explanation)


def _tell(change: Action, why: str) -> None:
    send_notice(f"unrestored {change.ref}", f"{change.ref} was not put back", f"{change.summary} It still holds. {why}")
