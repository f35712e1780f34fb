"""What a garbage collection gave back, read from the gauge's floor, since its sawtooth falls by itself."""

import math
from datetime import datetime, timedelta

from apps.agents.shared_state import actions_on
from apps.core import clock
from apps.domains.infra.actions import trigger_gc
from apps.domains.infra.causes.faults import Fault
from apps.sensors.prometheus.client import QueryFailed, connected
from apps.sensors.prometheus.readings import window_grid
from apps.sensors.prometheus.signals import signals

SETTLES_IN = timedelta(minutes=10)
FLOOR_OVER = timedelta(hours=2)
HOUR = timedelta(hours=1)


def collections_since(since: datetime) -> tuple[list[datetime], bool]:
    """When each was sent, from whichever incident, and whether another is under way."""
    asked = actions_on(trigger_gc.name, since)
    return [each.executed_at for each in asked if each.executed_at], any(not each.finished_at for each in asked)


def time_bought(fault: Fault, done: list[datetime]) -> timedelta | None:
    """By the last of `done`: how long the rise needs to undo the floor's fall. None if that cannot be read."""
    if not (trend := fault.reading.trend):
        return None
    at = done[-1]
    grid = window_grid(max([at - FLOOR_OVER, *done[:-1]]), min(at + FLOOR_OVER, clock.now()))
    try:
        with connected() as prometheus:
            values = prometheus.series(signals()[fault.signal.name].query, grid).get(fault.reading.instance, [])
    except QueryFailed:
        return None
    # In hours of the rise, with the rise itself taken out.
    levels = {
        grid.at(place): value / trend.rise_per_hour - (grid.at(place) - at) / HOUR
        for place, value in enumerate(values)
        if not math.isnan(value)
    }
    before = [level for moment, level in levels.items() if moment < at]
    after = [level for moment, level in levels.items() if moment > at]
    return (min(before) - min(after)) * HOUR if before and after else None
