"""Axes that end on round values."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal, NamedTuple, Self

from apps.core import clock

Tone = Literal["accent", "good", "warn", "bad", "quiet"]

MOST_TIME_TICKS = 5  # what a phone has room for
DAY = 1440
TICK_MINUTES = (1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, DAY, 2 * DAY, 7 * DAY)


class Tick(NamedTuple):
    at: float  # percent along the axis
    label: str


@dataclass(frozen=True)
class ValueScale:
    """From zero, always."""

    step: float
    steps: int
    as_percent: bool

    @classmethod
    def holding(cls, values: Iterable[float], *, as_percent: bool) -> Self:
        highest = max([*values, 0]) or 1
        rough = highest / 4 if as_percent or highest < 1 else max(highest / 4, 1)
        unit = 10 ** math.floor(math.log10(rough))
        factors = (1, 2, 2.5, 5, 10) if as_percent or unit > 1 else (1, 2, 5, 10)
        step = next(unit * factor for factor in factors if unit * factor >= rough)
        return cls(step, math.ceil(round(highest / step, 6)), as_percent)

    def place(self, value: float) -> float:
        return round(100 * max(value, 0) / (self.step * self.steps), 2)

    def label(self, value: float) -> str:
        return f"{100 * value:.3g}%" if self.as_percent else f"{round(value, 2):,.12g}"

    def ticks(self) -> list[Tick]:
        return [Tick(self.place(n * self.step), self.label(n * self.step)) for n in range(self.steps + 1)]


@dataclass(frozen=True)
class TimeScale:
    start: datetime
    end: datetime

    @classmethod
    def holding(cls, moments: Iterable[datetime], margin: float = 0) -> Self:
        ordered = sorted(map(clock.as_utc, moments))
        start, end = ordered[0], max(ordered[-1], ordered[0] + timedelta(minutes=1))
        return cls(start - margin * (end - start), end + margin * (end - start))

    def place(self, moment: datetime) -> float:
        return round(100 * (moment - self.start) / (self.end - self.start), 2)

    def ticks(self) -> list[Tick]:
        """On round hours of business time. None stands so near an end that its label would be cut."""
        shortest = (self.end - self.start) / timedelta(minutes=MOST_TIME_TICKS)
        minutes = next((m for m in TICK_MINUTES if m >= shortest), math.ceil(shortest / DAY) * DAY)
        moment, ticks = clock.local(self.start).replace(hour=0, minute=0, second=0, microsecond=0), []
        while moment <= self.end:
            if 3 <= (at := self.place(moment)) <= 96:
                is_midnight = not (moment.hour or moment.minute)
                ticks.append(Tick(at, f"{moment.day} {moment:%b}" if is_midnight else f"{moment:%H:%M}"))
            moment += timedelta(minutes=minutes)
        return ticks
