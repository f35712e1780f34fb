"""Whose a terminal's application version is: a rollout's, or else its template's."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from apps.estate.facts.rollouts.upgrades import UNFINISHED
from apps.estate.identity import having
from apps.estate.models import DeviceUpgrade, Rollout

APPLICATION = "application"


class Claim(NamedTuple):
    rollout_id: int
    installed_at: datetime | None  # if the rollout is over

    def outranks(self, template_added_at: datetime) -> bool:
        """A template takes a terminal over only once the rollout is over, and only if it is the newer word."""
        return self.installed_at is None or self.installed_at > template_added_at


def rollout_claims(serials: Iterable[str]) -> dict[str, Claim]:
    """The newest unfinished rollout that lists each terminal, or else the completed one that it last installed."""
    if not (serials := set(serials)):
        return {}
    statuses = dict(Rollout.objects.filter(status__in=(*UNFINISHED, "completed")).values_list("id", "status"))
    rows = DeviceUpgrade.objects.values_list("serial_number", "config_id", "update_result", "pushed_time")
    under_way: dict[str, int] = {}
    installed: dict[str, tuple[datetime, int]] = {}
    for serial, rollout_id, result, at in having(rows, "serial_number", serials) if statuses else ():
        if statuses.get(rollout_id) in UNFINISHED:
            under_way[serial] = max(rollout_id, under_way.get(serial, rollout_id))
        elif rollout_id in statuses and result == "success" and at:
            installed[serial] = max((at, rollout_id), installed.get(serial, (at, rollout_id)))
    claims = {serial: Claim(rollout_id, at) for serial, (at, rollout_id) in installed.items()}
    return claims | {serial: Claim(rollout_id, None) for serial, rollout_id in under_way.items()}


def rollout_states() -> list[tuple[int, str]]:
    return sorted(Rollout.objects.values_list("id", "status"))
