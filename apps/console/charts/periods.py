"""One strip of time, coloured by the state that held."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, ClassVar

from apps.console.charts.scales import TimeScale, Tone
from apps.core import wording

THINNEST = 0.2  # percent, so that a short period still shows


@dataclass(frozen=True)
class Period:
    start: datetime
    end: datetime
    state: str
    tone: Tone


@dataclass(frozen=True)
class Periods:
    title: str
    periods: Sequence[Period]
    start: datetime
    end: datetime
    template: ClassVar = "charts/periods.html"

    def layout(self) -> dict[str, Any]:
        scale = TimeScale.holding([self.start, self.end])
        totals: dict[tuple[str, Tone], timedelta] = {}
        strips = []
        for period in sorted(self.periods, key=lambda period: period.start - period.end):  # the shortest is drawn last
            totals[period.state, period.tone] = (
                totals.get((period.state, period.tone), timedelta()) + period.end - period.start
            )
            x, until = scale.place(period.start), scale.place(period.end)
            told = f"{period.state} {wording.period(period.start, period.end)}"
            strips.append({"tone": period.tone, "x": x, "width": round(max(until - x, THINNEST), 2), "told": told})
        legend = [(tone, f"{state} for {wording.duration(length)}") for (state, tone), length in totals.items()]
        return {"strips": strips, "ticks": scale.ticks(), "legend": legend}
