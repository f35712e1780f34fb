"""One strip of time, coloured by the state that held."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, ClassVar

from apps.console.charts.scales import TimeScale, Tone
from apps.core import wording

THINNEST = 0.2  # percent, so that a short spell still shows


@dataclass(frozen=True)
class Spell:
    start: datetime
    end: datetime
    state: str
    tone: Tone


@dataclass(frozen=True)
class Spells:
    title: str
    spells: Sequence[Spell]
    start: datetime
    end: datetime
    template: ClassVar = "charts/spells.html"

    def layout(self) -> dict[str, Any]:
        scale = TimeScale.holding([self.start, self.end])
        totals: dict[tuple[str, Tone], timedelta] = {}
        strips = []
        for spell in sorted(self.spells, key=lambda spell: spell.start - spell.end):  # the shortest is drawn last
            totals[spell.state, spell.tone] = (
                totals.get((spell.state, spell.tone), timedelta()) + spell.end - spell.start
            )
            x, until = scale.place(spell.start), scale.place(spell.end)
            told = f"{spell.state} {wording.period(spell.start, spell.end)}"
            strips.append({"tone": spell.tone, "x": x, "width": round(max(until - x, THINNEST), 2), "told": told})
        legend = [(tone, f"{state} for {wording.duration(length)}") for (state, tone), length in totals.items()]
        return {"strips": strips, "ticks": scale.ticks(), "legend": legend}
