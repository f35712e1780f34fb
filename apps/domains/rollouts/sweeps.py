"""Upgrades that failed or have stalled, in rollouts that still matter."""

from datetime import timedelta

from apps.estate.facts.rollouts.upgrades import (
    AFTERMATH,
    STALLED_AFTER,
    current_rollouts,
    outstanding,
    step_reached,
    upgrades_marker,
)
from apps.sensors.conditions import Kind, SubjectType
from apps.sensors.sweeps.contract import Condition, Key, Look, Sweep


def _look(look: Look) -> None:
    rollouts = current_rollouts(look.now)
    states: dict[int | None, str] = {rollout.id: rollout.status for rollout in rollouts}
    for upgrade in outstanding(rollouts, look.now):
        serial, package_id, result, pushed_at = (
            upgrade.serial_number,
            upgrade.package_id,
            upgrade.update_result,
            upgrade.sent_at,
        )
        state, step = states[upgrade.config_id], step_reached(upgrade.status)
        data: dict[str, object] = {
            "package_id": package_id,
            "rollout_id": upgrade.config_id,
            "wave": upgrade.wave,
            "step": step,
        }
        data["pushed_at"] = pushed_at.isoformat()
        if upgrade.has_failed and (state != "completed" or not look.has_passed(pushed_at + AFTERMATH)):
            kind, since = Kind.UPGRADE_FAILED, upgrade.finish_time or pushed_at
        elif result is None and state == "running" and look.has_passed(pushed_at + STALLED_AFTER):
            kind, since = Kind.UPGRADE_STALLED, pushed_at + STALLED_AFTER
        else:
            if result is None and state == "running":  # a retry has put nothing right until it succeeds
                look.keep(Key(kind, serial, str(package_id)) for kind in (Kind.UPGRADE_FAILED, Kind.UPGRADE_STALLED))
            continue
        stage = f"{upgrade.id} {pushed_at.timestamp():.0f}"
        look.find(Condition(Key(kind, serial, str(package_id)), SubjectType.TERMINAL, since, data, stage=stage))


UPGRADES = Sweep("upgrades", timedelta(minutes=1), upgrades_marker, _look)
