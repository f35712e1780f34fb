"""Measures beside their aims, and beside a baseline if there is one."""

from collections.abc import Iterator, Mapping, Sequence

from pydantic import BaseModel

from apps.agents.measures.catalogue import MEASURES, Measure, Unit
from apps.agents.measures.tallies import Tallies, total

NEARLY_ALL = 0.95
NO_DATA = "no data"


class Measurement(BaseModel):
    """With no data, `value` and `met` are null. So are `aim` and `met` while an aim needs a start that it lacks."""

    name: str
    value: float | None
    aim: float | None
    met: bool | None
    title: str
    unit: Unit
    aim_in_words: str
    cases: int
    start: float | None
    change: str
    why_no_data: str

    @property
    def shown(self) -> str:
        return NO_DATA if self.value is None else self.unit.show(self.value)

    @property
    def start_shown(self) -> str:
        return NO_DATA if self.start is None else self.unit.show(self.start)

    @property
    def verdict(self) -> str:
        if self.met is None:
            return "needs a start" if self.aim_in_words and self.value is not None else ""
        return "met" if self.met else "missed"


def read(measure: Measure, tallies: Tallies, at_start: Tallies, gaps: Mapping[str, str]) -> Measurement:
    value, start, aim = measure.value(tallies), measure.value(at_start), measure.aim
    target = aim.target(start) if aim else None
    if target is not None and measure.unit is Unit.SHARE and aim and aim.of_start and not aim.lower_is_better:
        target = min(target, max(NEARLY_ALL, start or 0))  # a good start leaves no room for the whole gain
    return Measurement(
        name=measure.name,
        value=value,
        aim=target,
        met=aim.is_met(value, target) if aim and value is not None and target is not None else None,
        title=measure.title,
        unit=measure.unit,
        aim_in_words=aim.words if aim else "",
        cases=round(total(tallies, measure.name).whole),
        start=start,
        change="" if value is None or start is None else measure.unit.show_change(start, value),
        why_no_data=gaps.get(measure.name, measure.lacking) if value is None else "",
    )


def readings(tallies: Tallies, at_start: Tallies, gaps: Mapping[str, str]) -> list[Measurement]:
    return [read(measure, tallies, at_start, gaps) for measure in MEASURES]


def columns(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
