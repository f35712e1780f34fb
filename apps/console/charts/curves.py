"""Lines and areas over time, with numbered markers."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, ClassVar

from apps.console.charts.scales import Tick, TimeScale, Tone, ValueScale
from apps.core import wording

MARKERS_APART = 6  # percent of the width; closer markers share a badge


@dataclass(frozen=True)
class Series:
    name: str
    points: Sequence[tuple[datetime, float]]  # oldest first
    tone: Tone = "accent"
    filled: bool = False
    dashed: bool = False
    stepped: bool = False  # each value holds until the next


@dataclass(frozen=True)
class Marker:
    at: datetime
    label: str
    tone: Tone = "quiet"


@dataclass(frozen=True)
class Curve:
    title: str
    series: Sequence[Series]
    markers: Sequence[Marker] = ()
    as_percent: bool = False  # the values are shares, from 0 to 1
    template: ClassVar = "charts/curve.html"

    def layout(self) -> dict[str, Any]:
        drawn = [series for series in self.series if series.points]
        if not drawn:
            return {}
        points = [point for series in drawn for point in series.points]
        across = TimeScale.holding([*(at for at, _ in points), *(marker.at for marker in self.markers)])
        up = ValueScale.holding((value for _, value in points), as_percent=self.as_percent)
        markers = sorted(self.markers, key=lambda marker: marker.at)
        return {
            "lines": [_line(series, across, up) for series in drawn],
            "time_ticks": across.ticks(),
            "value_ticks": [Tick(round(100 - at, 2), label) for at, label in up.ticks()],
            "markers": _numbered(markers, across),
            "description": " ".join(_described(series, up) for series in drawn),
        }


def _line(series: Series, across: TimeScale, up: ValueScale) -> dict[str, Any]:
    first, *rest = [(across.place(at), round(100 - up.place(value), 2)) for at, value in series.points]
    moves = "".join(f"H{x}V{y}" if series.stepped else f"L{x} {y}" for x, y in rest or [first])
    path = f"M{first[0]} {first[1]}{moves}"
    return {"series": series, "path": path, "area": f"{path}V100H{first[0]}Z"}


def _numbered(markers: list[Marker], across: TimeScale) -> list[dict[str, Any]]:
    placed: list[dict[str, Any]] = []
    number, badge_at = 0, -100.0
    for marker in markers:
        if has_badge := (x := across.place(marker.at)) - badge_at >= MARKERS_APART:
            number, badge_at = number + 1, x
        placed.append({"marker": marker, "x": x, "number": number, "has_badge": has_badge})
    return placed


def _described(series: Series, up: ValueScale) -> str:
    def told(point: tuple[datetime, float]) -> str:
        return f"{up.label(point[1])} at {wording.moment(point[0])}"

    lowest, highest = (pick(series.points, key=lambda point: point[1]) for pick in (min, max))
    return f"{series.name}: lowest {told(lowest)}, highest {told(highest)}, last {told(series.points[-1])}."
