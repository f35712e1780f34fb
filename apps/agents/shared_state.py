"""What agents know of each other: which terminals are down, and what has been asked for already."""

from collections.abc import Collection
from datetime import datetime

from apps.agents.models.decisions import Action
from apps.agents.models.incidents import Finding
from apps.estate.errors import explaining_failures
from apps.estate.facts.fleet.offline import offline_among
from apps.estate.identity import having
from apps.sensors.conditions import Kind

DELIVERIES = ("trigger_config_push", "push_config_to_cohort", "retry_device_upgrade", "expand_rollout")


def known_down(serials: Collection[str]) -> set[str]:
    """Those that are offline, or that MQTT has found silent before the TMS could. Raises SourceUnavailable."""
    silent = Finding.objects.filter(condition=Kind.OFFLINE, cleared_at=None).values_list("subject_ref", flat=True)
    with explaining_failures():
        return {*having(silent, "subject_ref", serials), *offline_among(serials)} & set(serials)


def actions_on(tool: str, since: datetime, **params: int | str) -> list[Action]:
    """Oldest first, whichever incident or person they came from."""
    recent = Action.objects.filter(created_at__gte=since, tool=tool).order_by("pk")
    rows = recent.only("incident", "params", "state", "executed_at", "finished_at", "withdrawal", "decision")
    return [action for action in rows if params.items() <= action.params.items()]
