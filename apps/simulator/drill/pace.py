"""How far the clock moves at each step. A real portal looks every few seconds, so every step is a handicap."""

from datetime import timedelta

from apps.simulator.live.estate import LiveEstate
from apps.simulator.world.calendar import HOUR, MINUTE

BUSY, WATCHFUL, QUIET = (timedelta(minutes=minutes) for minutes in (2, 5, 15))


def next_step(estate: LiveEstate) -> timedelta:
    parts, now = estate.parts, estate.parts.run.now
    pushed = parts.pushes.all[-1].at if parts.pushes.all else 0
    acted = estate.gateway.effects[-1].at if estate.gateway.effects else 0
    is_upgrading = any(
        upgrade.is_busy or (upgrade.is_released and not upgrade.pushed_at)
        for rollout in parts.rollouts.begun
        if rollout.status == "running"
        for upgrade in rollout.upgrades.values()
    )
    if is_upgrading or now - max(pushed, acted) < 4 * MINUTE:
        return BUSY
    is_near_a_deadline = any(
        name not in settling.completed and 0 < due - now <= HOUR + 15 * MINUTE
        for settling in parts.settlement.runs.values()
        for name, due in settling.due.items()
    )
    is_near_a_fault = any(-15 * MINUTE < now - fault.at < 15 * MINUTE for fault in estate.faults)
    return WATCHFUL if is_near_a_deadline or is_near_a_fault or now - pushed < 20 * MINUTE else QUIET
