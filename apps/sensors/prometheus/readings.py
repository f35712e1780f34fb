"""What one series of a signal did in a window, and where it is heading."""

import math
from datetime import datetime, timedelta
from itertools import groupby, pairwise
from statistics import median

from pydantic import ConfigDict, Field

from apps.estate.facts.shapes import Row
from apps.sensors.prometheus.client import Grid
from apps.sensors.prometheus.signals import Signal

HISTORY, HISTORY_STEP = timedelta(days=4), timedelta(minutes=3)
FINEST_STEP_SECONDS, MOST_POINTS = 15, 1500
AT_LIMIT = 0.95  # a process that dies at its limit is seldom sampled there
SHORTEST_SATURATION, SHORTEST_OUTAGE = timedelta(minutes=2), timedelta(seconds=30)
EPISODES_KEPT = 5


class Episode(Row):
    began_at: datetime
    ended_at: datetime | None = Field(description="None if it lasted to the window's end, or the series stopped.")


class Trend(Row):
    exhausted_at: datetime
    rise_per_hour: float
    rising_since: datetime = Field(description="Or earlier.")


class GaugeReading(Row):
    model_config = ConfigDict(serialize_by_alias=True)  # the aliases are the names in JSON

    signal: str
    instance: str
    latest: float | None = Field(description="None if the series had stopped by the window's end.")
    last_seen_at: datetime
    peak: float
    coverage: float = Field(description="The share of the window for which there are samples.")
    usual: float | None = Field(None, description="A level's median over the four days to the window's end.")
    episode_count: int = Field(
        alias="spell_count", description="How often a level stayed at 95% of its limit or more, or a state was down."
    )
    episodes: list[Episode] = Field(alias="spells", description="The latest of them.")
    trend: Trend | None = Field(None, description="Set if a level will reach its limit within a day.")


def window_grid(start: datetime, end: datetime) -> Grid:
    step = timedelta(seconds=max(FINEST_STEP_SECONDS, math.ceil((end - start).total_seconds() / MOST_POINTS)))
    return Grid(end, step, (end - start) // step + 1)


def history_grid(end: datetime) -> Grid:
    return Grid(end, HISTORY_STEP, HISTORY // HISTORY_STEP)


def is_at_fault(signal: Signal, value: float) -> bool:
    return value >= AT_LIMIT * signal.limit if signal.limit else value <= 0


def trend_of(history: list[float], end: datetime, limit: float) -> Trend | None:
    from apps.analysis.forecast import forecast  # numpy is slow to import

    if not (found := forecast(history, HISTORY_STEP, limit)):
        return None
    return Trend(
        exhausted_at=(end + found.time_left).replace(microsecond=0),
        rise_per_hour=float(f"{found.rise_per_hour:.4g}"),
        rising_since=end - found.rising_for,
    )


def reading_of(
    name: str, signal: Signal, instance: str, values: list[float], grid: Grid, history: list[float]
) -> GaugeReading | None:
    """None if the window holds no number."""
    if not (seen := _seen(values)):
        return None
    episodes, past = episodes_in(signal, values, grid), [value for value in history if not math.isnan(value)]
    return GaugeReading(
        signal=name,
        instance=instance,
        latest=None if math.isnan(values[-1]) else values[-1],
        last_seen_at=grid.at(seen[-1]),
        peak=max(values[place] for place in seen),
        coverage=round(len(seen) / grid.size, 2),
        usual=median(past) if past else None,
        episode_count=len(episodes),
        episodes=episodes[-EPISODES_KEPT:],
        trend=trend_of(history, grid.end, signal.limit) if signal.limit else None,
    )


def _seen(values: list[float]) -> list[int]:
    return [place for place, value in enumerate(values) if not math.isnan(value)]


def episodes_in(signal: Signal, values: list[float], grid: Grid) -> list[Episode]:
    """One sample is a spike or a missed scrape, unless it is the newest of a state."""
    shortest = max(2, math.ceil((SHORTEST_SATURATION if signal.limit else SHORTEST_OUTAGE) / grid.step))
    seen = _seen(values)
    following = dict(pairwise(seen))
    episodes = []
    for at_fault, run in groupby(seen, lambda place: is_at_fault(signal, values[place])):
        places = list(run)
        after = following.get(places[-1])
        if at_fault and (len(places) >= shortest or (after is None and not signal.limit)):
            episodes.append(Episode(began_at=grid.at(places[0]), ended_at=None if after is None else grid.at(after)))
    return episodes
