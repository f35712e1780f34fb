"""Stretches of time in which events came far faster than usual. Times are seconds."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise, takewhile
from math import log
from typing import NamedTuple

from apps.analysis.chance import poisson_tail

WIDTHS = tuple(60 * minutes for minutes in (5, 10, 20, 40, 80, 160))
FALSE_ALARMS = 1e-3  # for one search, however many stretches it tries
LEAST_RISE = 2  # a smaller rise is within what the time of day does by itself
MOST_BURSTS = 5
LONGEST_LULL = 60 * 60  # where events are rare, the rates alone would join bursts that are a day apart


class EventBurst(NamedTuple):
    first: float
    last: float
    expected: float


def find_event_bursts(times: Sequence[float], usual_rate: float, searched: float) -> list[EventBurst]:
    """Strongest first. `usual_rate` is events a second, and `searched` the length of time that `times` came from."""
    remaining, bursts = sorted(times), list[EventBurst]()
    tries = sum(max(1, searched / width) for width in WIDTHS)
    while len(remaining) > 1 and len(bursts) < MOST_BURSTS:
        _, start, count, width = max(_densest(remaining, width, usual_rate) for width in WIDTHS)
        expected = usual_rate * width
        if count < max(2, LEAST_RISE * expected) or poisson_tail(count, expected) * tries > FALSE_ALARMS:
            break
        first, last = _edges(remaining, start, count, count / width, usual_rate)
        bursts.append(EventBurst(first, last, usual_rate * max(last - first, WIDTHS[0])))
        del remaining[bisect_left(remaining, first) : bisect_right(remaining, last)]
    return bursts


def _densest(times: list[float], width: int, usual_rate: float) -> tuple[float, int, int, int]:
    count, start = max((bisect_right(times, time + width) - index, index) for index, time in enumerate(times))
    expected = usual_rate * width
    likelihood_ratio = count * log(count / expected) - count + expected if count > expected else 0
    return likelihood_ratio, start, count, width


def _edges(times: list[float], start: int, count: int, raised_rate: float, usual_rate: float) -> tuple[float, float]:
    """Grow outwards from the middle, for as long as the raised rate fits the events better than the usual one."""
    # A burst's flanks are thinner than its peak, so they are judged against a rate between the two.
    flank_rate = (raised_rate * usual_rate) ** 0.5 if raised_rate > 4 * usual_rate else raised_rate
    gain, cost = log(flank_rate / usual_rate), flank_rate - usual_rate

    def farthest(outwards: list[float]) -> float:
        lulls = takewhile(lambda lull: lull <= LONGEST_LULL, (abs(one - other) for one, other in pairwise(outwards)))
        steps = (gain - cost * lull for lull in lulls)
        scores = [0.0, *accumulate(steps)]
        return outwards[scores.index(max(scores))]

    middle = start + count // 2
    return farthest(times[middle::-1]), farthest(times[middle:])
