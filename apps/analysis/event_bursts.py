"""Stretches of time in which events came far faster than usual. Times are seconds."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise, takewhile
from math import log
from typing import NamedTuple

from apps.analysis.chance import binomial_tail, poisson_tail

WIDTHS = tuple(60 * minutes for minutes in (5, 10, 20, 40, 80, 160))
FALSE_ALARMS = 1e-3  # for one search, however many stretches it tries
LEAST_RISE = 2  # a smaller rise is within what the time of day does by itself
MOST_BURSTS = 5
SHORTEST_LULL = 15 * 60  # that can part two bursts
LONGEST_LULL = 60 * 60  # where events are rare, the rates alone would join bursts that are a day apart


class EventBurst(NamedTuple):
    first: float
    last: float
    expected: float


class _Found(NamedTuple):
    strength: float
    peak_count: int
    peak_width: int
    first: float
    last: float


def find_event_bursts(times: Sequence[float], usual_rate: float, searched: float) -> list[EventBurst]:
    """Strongest first. `usual_rate` is events a second, and `searched` the length of time that `times` came from."""
    tries = sum(max(1, searched / width) for width in WIDTHS)
    stretches, found = [sorted(times)], list[_Found]()
    while stretches:
        stretch = stretches.pop()
        if burst := _strongest(stretch, usual_rate, tries):
            start, end = bisect_left(stretch, burst.first), bisect_right(stretch, burst.last)
            found += _waves(stretch[start:end], usual_rate, tries) or [burst]
            stretches += [stretch[:start], stretch[end:]]  # apart, so that no later burst reaches across this one
    return [
        EventBurst(burst.first, burst.last, usual_rate * max(burst.last - burst.first, WIDTHS[0]))
        for burst in sorted(found, reverse=True)[:MOST_BURSTS]
    ]


def _strongest(times: list[float], usual_rate: float, tries: float) -> _Found | None:
    if len(times) < 2:
        return None
    strength, start, count, width = max(_densest(times, usual_rate))
    expected = usual_rate * width
    if count < max(2, LEAST_RISE * expected) or poisson_tail(count, expected) * tries > FALSE_ALARMS:
        return None
    return _Found(strength, count, width, *_edges(times, start, count, count / width, usual_rate))


def _waves(times: list[float], usual_rate: float, tries: float) -> list[_Found]:
    """The sharp bursts that passed for one long one, if there are several. Each may have a cause of its own."""
    strays = int(LEAST_RISE * usual_rate * SHORTEST_LULL)
    quiet = [
        (one, other) for one, other in zip(times, times[strays + 1 :], strict=False) if other - one >= SHORTEST_LULL
    ]
    if not quiet:
        return []
    cuts = [0, *(bisect_left(times, (one + other) / 2) for one, other in quiet), len(times)]
    pieces = [piece for start, end in pairwise(cuts) if (piece := _strongest(times[start:end], usual_rate, tries))]
    waves = pieces[:1]
    for earlier, later in pairwise(pieces):
        if _are_apart(earlier, later, times):
            waves.append(later)
        else:
            waves[-1] = max(waves[-1], later)._replace(first=waves[-1].first, last=later.last)
    return waves if len(waves) > 1 else []


def _are_apart(earlier: _Found, later: _Found, times: list[float]) -> bool:
    """Whether the lull is too empty to be chance, even at the slower one's rate. A slow burst has gaps too."""
    lull, between = later.first - earlier.last, bisect_left(times, later.first) - bisect_right(times, earlier.last)
    _, count, width, *_ = min(earlier, later, key=lambda wave: wave.peak_count / wave.peak_width)
    chance = binomial_tail(count, count + between, width / (width + lull))
    return lull >= SHORTEST_LULL and chance * count <= FALSE_ALARMS


def _densest(times: list[float], usual_rate: float) -> Iterator[tuple[float, int, int, int]]:
    """For each width: the likelihood ratio of its fullest stretch, where that starts, its events, and the width."""
    import numpy as np  # it loads only when a search runs

    moments = np.array(times)
    for width in WIDTHS:
        counts = moments.searchsorted(moments + width, "right") - np.arange(len(times))
        count, start, expected = int(counts.max()), len(times) - 1 - int(counts[::-1].argmax()), usual_rate * width
        yield count * log(count / expected) - count + expected if count > expected else 0, start, count, width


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
