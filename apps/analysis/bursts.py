"""What is usual for a count that varies from day to day, and the stretch of time in which it was not."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import exp, lgamma, log, log1p, sqrt
from statistics import median

from apps.analysis.chance import binomial_tail, poisson_tail

OUTLIER_DEVIATIONS = 4
MAD_TO_DEVIATION = 1.4826
HOURLY_PRIOR = 4  # events; an hour with fewer than this in its history mostly follows the whole day's rate
EXTENDING_GAIN = 8  # the log likelihood ratio that it takes to add a stretch to an episode
TRIAL_RATIOS = (1.5, 3, 8, 25, 100)


@dataclass(frozen=True)
class Usual:
    """`wobble` is the squared relative spread of the mean itself: days differ, and the history is finite."""

    mean: float
    wobble: float

    @property
    def deviation(self) -> float:
        return sqrt(self.mean + self.wobble * self.mean**2)

    def chance(self, seen: int) -> float:
        """Of at least `seen`, by the negative binomial."""
        if seen <= self.mean or self.mean * self.wobble < 1e-6:
            return 1.0 if seen <= self.mean else poisson_tail(seen, self.mean)
        size, odds = 1 / self.wobble, self.mean * self.wobble
        ways = lgamma(seen + size) - lgamma(size) - lgamma(seen + 1)
        term, total = exp(ways + seen * log(odds) - (seen + size) * log1p(odds)), 0.0
        while term > total * 1e-6:
            total += term
            term *= (seen + size) / (seen + 1) * odds / (1 + odds)
            seen += 1
        return min(total, 1.0)

    def chance_among(self, seen: int, total: int) -> float:
        """Of at least `seen` of `total`, at the highest rate that is still ordinary."""
        return binomial_tail(seen, total, self.mean / total * (1 + 2 * sqrt(self.wobble))) if total else 1.0


def ordinary(counts: Sequence[int], exposures: Sequence[float]) -> list[int]:
    """The positions of the days that had no incident of their own."""
    days = [day for day, exposure in enumerate(exposures) if exposure]
    if not days:
        return []
    rate = median(counts[day] / exposures[day] for day in days)
    excess = {day: counts[day] - rate * exposures[day] for day in days}
    spread = MAD_TO_DEVIATION * median(map(abs, excess.values()))
    return [day for day in days if excess[day] <= OUTLIER_DEVIATIONS * max(spread, sqrt(rate * exposures[day] + 1))]


def usual_rate(counts: Sequence[int], exposures: Sequence[float]) -> Usual:
    """For one unit of exposure, from the ordinary days."""
    days = ordinary(counts, exposures)
    events = sum(counts[day] for day in days) + 0.5
    rate = events / (sum(exposures[day] for day in days) or 1)
    means = {day: rate * exposures[day] for day in days}
    beyond_chance = sum((counts[day] - mean) ** 2 - mean for day, mean in means.items())
    return Usual(rate, max(0.0, beyond_chance) / (sum(mean**2 for mean in means.values()) or 1) + 1 / events)


class Series:
    """Counts in equal slots of time, beside what the same hours of `usual_days` lead one to expect.

    Day `d` begins at slot `d * per_day`. With `totals`, the counts are failures among them.
    `lull` quiet slots part one episode from the next; a slot with no total says nothing, and is not counted.
    """

    def __init__(
        self,
        counts: Mapping[int, int],
        per_day: int,
        usual_days: Sequence[int],
        lull: int,
        totals: Mapping[int, int] | None = None,
    ) -> None:
        self.counts, self.totals, self._per_day, self._per_hour = counts, totals, per_day, per_day // 24
        self._lull = lull
        days = [range(day * per_day, (day + 1) * per_day) for day in usual_days]
        daily, exposures = [self.seen(day) for day in days], [self.total(day) for day in days]
        self.rate = usual_rate(daily, exposures)
        calm = [days[day] for day in ordinary(daily, exposures)]
        self._hourly = [self._rate_at(hour, calm) for hour in range(24)]

    def seen(self, slots: range) -> int:
        return sum(self.counts.get(slot, 0) for slot in slots)

    def total(self, slots: range) -> int:
        return len(slots) if self.totals is None else sum(self.totals.get(slot, 0) for slot in slots)

    def usual(self, slots: range) -> Usual:
        return Usual(sum(map(self._expected, slots)), self.rate.wobble)

    def chance(self, slots: range) -> float:
        usual, seen = self.usual(slots), self.seen(slots)
        return usual.chance(seen) if self.totals is None else usual.chance_among(seen, self.total(slots))

    def peak(self, window: range) -> tuple[range, float]:
        """The least likely stretch of the window, and the chance of one as unlikely anywhere in it."""
        trials = {self._best_run(window, ratio) for ratio in TRIAL_RATIOS}
        best = max(sorted(trials, key=lambda run: (run.start, run.stop)), key=self._surprise)
        if not self._surprise(best):
            return window, 1.0
        looks = sum(1 for slot in window if self._expected(slot))
        return best, min(1.0, looks * self.chance(best), 2 * self.chance(window))

    def whole_episode(self, peak: range, known: range) -> range:
        """The peak, with as much on either side as is more like it than like the usual."""
        if not self._surprise(peak):
            return peak
        ratio = sqrt(self.seen(peak) / self.usual(peak).mean)  # halfway, since an episode has its lulls

        def reach(slots: range) -> int:
            length, gain, _ = self._climb(slots, ratio, floor=-2 * EXTENDING_GAIN)
            return length if gain > EXTENDING_GAIN else 0

        earlier, later = range(peak.start - 1, known.start - 1, -1), range(peak.stop, known.stop)
        return range(peak.start - reach(earlier), peak.stop + reach(later))

    def _rate_at(self, hour: int, days: list[range]) -> float:
        hours = [day[hour * self._per_hour : (hour + 1) * self._per_hour] for day in days]
        seen, total = sum(map(self.seen, hours)), sum(map(self.total, hours))
        return (seen + HOURLY_PRIOR) / (total + HOURLY_PRIOR / self.rate.mean)

    def _expected(self, slot: int) -> float:
        exposure = 1 if self.totals is None else self.totals.get(slot, 0)
        return exposure * self._hourly[slot % self._per_day // self._per_hour]

    def _gain(self, slot: int, ratio: float) -> float:
        """The log of how much likelier this slot's count is at `ratio` times the usual rate."""
        return self.counts.get(slot, 0) * log(ratio) - (ratio - 1) * self._expected(slot)

    def _surprise(self, slots: range) -> float:
        seen, mean = self.seen(slots), self.usual(slots).mean
        return seen * log(seen / mean) - seen + mean if seen > mean > 0 else 0.0

    def _climb(self, slots: range, ratio: float, floor: float) -> tuple[int, float, int]:
        """Add up gains until a lull, or a fall to `floor`. The length and gain at the summit, and the slots read."""
        length, summit, gain, quiet, read = 0, 0.0, 0.0, 0, 0
        for read, slot in enumerate(slots, 1):
            gain += self._gain(slot, ratio)
            quiet += bool(self._expected(slot))
            if gain > summit:
                length, summit, quiet = read, gain, 0
            if gain <= floor or quiet > self._lull:
                break
        return length, summit, read

    def _best_run(self, window: range, ratio: float) -> range:
        best, best_gain, rest = window[:0], 0.0, window
        while rest:
            length, gain, read = self._climb(rest, ratio, floor=0)
            if gain > best_gain:
                best, best_gain = rest[:length], gain
            rest = rest[length or read :]
        return best
