"""When a gauge will reach its limit. It follows the gauge's floor, which neither a sawtooth nor a spike moves."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Values = NDArray[np.float64]

DAY = timedelta(days=1)
HORIZON = DAY
# The length and number of the blocks whose floors are compared. Whole days see through a daily cycle.
SCALES = [*((timedelta(minutes=minutes), 8) for minutes in (6, 15, 36, 90, 180, 360)), (DAY, 4)]
FURTHEST_REACH = 6  # a rise is carried forward for this many times its own length at most
PARTS = 4
LEAST_PART = 0.4  # of the mean pace, in every part of a rise: a step fails this
LEAST_LATE_PACE = 0.75  # of the earlier pace: a warm-up fails this
FALL = 0.08  # of the limit
PAST_HABIT = 0.3  # of the way from an earlier, harmless peak to the limit
NEAR_LIMIT = 0.95
UNPROVEN_HORIZON = timedelta(hours=2)  # with less than a day's past, any slower rise may be the daily cycle


@dataclass(frozen=True)
class Forecast:
    time_left: timedelta
    rise_per_hour: float
    rising_for: timedelta  # at least


def forecast(values: Sequence[float], step: timedelta, limit: float) -> Forecast | None:
    """`values` are one `step` apart and end at the present, with NaN for a gap. None unless the limit is in sight."""
    series = np.asarray(values, dtype=np.float64)
    known = np.flatnonzero(~np.isnan(series))
    if not known.size or known[-1] < series.size - 2:
        return None
    series = series[known[0] :]
    found = (_at_scale(series, step, limit, max(2, round(block / step)), blocks) for block, blocks in SCALES)
    forecasts = list(filter(None, found))
    # The longest rise gives the surest pace, unless it has lately more than doubled.
    current = [each for each in forecasts if all(each.time_left <= 2 * other.time_left for other in forecasts)]
    return max(current, key=lambda each: each.rising_for, default=None)


def _at_scale(series: Values, step: timedelta, limit: float, width: int, count: int) -> Forecast | None:
    span = width * count
    if series.size < span:
        return None
    blocks = series[-span:].reshape(count, width)
    if (np.isnan(blocks).mean(axis=1) > 0.5).any():
        return None
    floors = np.nanmin(blocks, axis=1)
    if not (pace := _steady_pace(floors)):
        return None
    slope = pace / width
    # With the rise taken out, how far each block's usual peaks stand above its floor.
    level = blocks - slope * np.arange(width)
    peaks = np.nanquantile(level, 0.95, axis=1)
    swing = float(np.median(peaks - np.nanmin(level, axis=1)))
    peak_now = float(np.nanmin(level[-1])) + pace + swing
    time_left = max(0.0, limit - peak_now) / slope
    horizon = HORIZON if (series.size - span) * step >= DAY or span * step >= DAY else UNPROVEN_HORIZON
    if time_left > min(horizon / step, FURTHEST_REACH * span) or pace * count < FALL * limit:
        return None
    if _is_habit(series, width, float(floors[-1]), limit, peak_now - float(floors[-1])):
        return None
    return Forecast(time_left * step, slope * (timedelta(hours=1) / step), (span - span // PARTS) * step)


def _steady_pace(floors: Values) -> float | None:
    """The recent rise from block to block, if the floor rose all the way and is not levelling off."""
    half, lag = floors.size // 2, floors.size // PARTS
    early, late = (floors[half] - floors[0]) / half, (floors[-1] - floors[-1 - half]) / half
    parts = (floors[lag:] - floors[:-lag]) / lag
    is_steady = parts.min() > LEAST_PART * parts.mean() > 0 and min(late, parts[-1]) >= LEAST_LATE_PACE * early
    return float(late) if is_steady and floors[-1] > floors[-2] else None


def _is_habit(series: Values, width: int, floor: float, limit: float, headroom: float) -> bool:
    """It has stood about this high before, and came down again short of the limit."""
    floors = np.fmin.reduce(sliding_window_view(series, width), axis=1)
    lowest_since = np.fmin.accumulate(floors[::-1])[::-1]
    fell_from = floors[floors - lowest_since > FALL * limit]
    if not fell_from.size or (highest := float(fell_from.max())) + headroom >= limit * NEAR_LIMIT:
        return False
    return floor < highest + PAST_HABIT * (limit - headroom - highest)
