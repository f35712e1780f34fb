"""Labelled bars, each with the interval that its numbers allow."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from apps.console.charts.scales import Tick, Tone, ValueScale
from apps.core import wording

Z = 1.96  # for 95%


@dataclass(frozen=True)
class Bar:
    label: str
    value: float
    detail: str = ""
    tone: Tone = "accent"
    interval: tuple[float, float] | None = None
    figure: str = ""  # the value as it is to be printed, such as an amount with all its decimals

    @classmethod
    def share(cls, label: str, part: int, whole: int, tone: Tone = "accent") -> Self:
        """With Wilson's 95% interval, so that 1 of 2 does not look as sure as 500 of 1,000."""
        if not whole:
            return cls(label, 0, "none to count", tone)
        centre = (part + Z**2 / 2) / (whole + Z**2)
        reach = Z * math.sqrt(max(part * (whole - part), 0) / whole + Z**2 / 4) / (whole + Z**2)
        return cls(
            label, part / whole, f"{part:,} of {whole:,}", tone, (max(centre - reach, 0), min(centre + reach, 1))
        )


@dataclass(frozen=True)
class Bars:
    title: str
    bars: Sequence[Bar]
    as_percent: bool = False  # the values are shares, from 0 to 1
    template: ClassVar = "charts/bars.html"

    def layout(self) -> dict[str, Any]:
        ends = [max([bar.value, *(bar.interval or ())]) for bar in self.bars]
        scale = ValueScale.holding(ends, as_percent=self.as_percent)
        rows = [
            {
                "bar": bar,
                "width": scale.place(bar.value),
                "figure": bar.figure or (wording.percent(bar.value) if self.as_percent else scale.label(bar.value)),
                "interval": [Tick(scale.place(end), scale.label(end)) for end in bar.interval or ()],
            }
            for bar in self.bars
        ]
        return {"rows": rows, "full": scale.ticks()[-1].label, "has_intervals": any(bar.interval for bar in self.bars)}
