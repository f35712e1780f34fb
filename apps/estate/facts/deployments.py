"""What pushes and rollouts share: both are sent to some terminals, of which some fail."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from operator import itemgetter
from typing import Any

from django.db.models import QuerySet
from pydantic import Field

from apps.analysis.cells import CellTable
from apps.analysis.segments import find_segments
from apps.analysis.usual import Share
from apps.core import clock
from apps.estate import visibility
from apps.estate.facts import frames
from apps.estate.facts.arrays import Flags, np
from apps.estate.facts.cohorts import ATTRIBUTES, attribute_columns, attribute_value
from apps.estate.facts.frames import Frame
from apps.estate.facts.shapes import Row
from apps.estate.identity import having
from apps.estate.models import Terminal

UNKNOWN = "unknown"
SEVERAL = 3  # terminals; the failures of fewer are each their own
BEYOND_DOUBT = 1e-5  # the chance that a segment fails so much by luck
NEARLY_ALL = 0.98  # a part with so many of the terminals cannot be told from the whole
SMALLEST_MERCHANT = 5  # terminals; smaller ones are too small to stand out, and would make a cell of each terminal

Profile = tuple[str | None, ...]  # a terminal's values, in the order of ATTRIBUTES


class Failures(Row):
    failed: int
    total: int

    @classmethod
    def of(cls, share: Share | None) -> "Failures | None":
        return cls(failed=share.failed, total=share.total) if share else None

    @property
    def share(self) -> Share:
        return Share(self.failed, self.total)

    def phrase(self, noun: str = "") -> str:
        return self.share.phrase(noun)


class Slice(Failures):
    attributes: dict[str, str]

    def holds(self, terminal: Mapping[str, str | None]) -> bool:
        return self.attributes.items() <= terminal.items()


class FailingSegment(Slice):
    rest_failed: int
    rest_total: int
    chance: float = Field(description="that it is luck, allowing for the many segments compared")
    lookalikes: list[dict[str, str]] = Field(description="other segments that the data cannot tell from it")

    @property
    def rest(self) -> Failures:
        return Failures(failed=self.rest_failed, total=self.rest_total)


def require_whole_estate() -> None:
    if visibility.is_limited():
        raise visibility.OutOfScope


def neighbours(rows: QuerySet[Any], of: int | None, count: int) -> list[int]:
    """The ids of the other rows that were added nearest in time to one, or to now."""
    times = dict(rows.values_list("id", "inserted_at"))
    moment = times.pop(of, clock.now())
    return sorted(times, key=lambda key: (abs(times[key] - moment), key))[:count]


def with_profiles(rows: QuerySet[Any, Any], *columns: str) -> list[tuple[Profile, tuple[Any, ...]]]:
    """Each row's terminal, and its `columns`. A row whose terminal has left the TMS is left out."""
    attributes, own = in_columns(rows, *columns)
    return list(zip(zip(*attributes.values(), strict=True), zip(*own, strict=True), strict=True))


def in_columns(rows: QuerySet[Any, Any], *columns: str) -> tuple[dict[str, list[str | None]], list[list[Any]]]:
    """As `with_profiles`, with a list for each attribute and for each of `columns`."""
    found = attribute_columns(path="terminal__")
    fetched = list(rows.values_list(*found.values(), *columns))
    stored = [list(map(itemgetter(at), fetched)) for at in range(len(found) + len(columns))]
    attributes: dict[str, list[str | None]] = dict.fromkeys(ATTRIBUTES, [None] * len(fetched))
    for name, values in zip(found, stored, strict=False):
        least = SMALLEST_MERCHANT if name == "merchant_id" else 1
        named = {value: attribute_value(name, value) for value, count in Counter(values).items() if count >= least}
        attributes[name] = list(map(named.get, values))
    return attributes, stored[len(found) :]


def attributes_of(serials: Iterable[str]) -> dict[str, dict[str, str | None]]:
    """For each of these terminals, the attributes that this estate records."""
    columns = attribute_columns()
    rows = having(Terminal.objects.values_list("serial_number", *columns.values()), "serial_number", serials)
    return {
        serial: {name: attribute_value(name, value) for name, value in zip(columns, values, strict=True)}
        for serial, *values in rows
    }


def missing_attributes() -> list[str]:
    found = attribute_columns()
    return [name for name in ATTRIBUTES if name not in found]


def cells_of(outcomes: Sequence[tuple[Profile, bool]]) -> CellTable:
    columns = {name: frames.numbered([each[at] for each, _ in outcomes]) for at, name in enumerate(ATTRIBUTES)}
    return cells_among(columns, np.array([has_failed for _, has_failed in outcomes], bool))


def cells_among(attributes: Frame, has_failed: Flags, is_counted: Flags | slice = slice(None)) -> CellTable:
    columns, has_failed = {name: each[is_counted] for name, each in attributes.items()}, has_failed[is_counted]
    examples, members = frames.groups(columns.values(), len(has_failed))
    failed, total = (np.bincount(each, minlength=len(examples)) for each in (members[has_failed], members))
    return frames.cell_table(
        {name: each[examples] for name, each in columns.items()}, [failed, total, 0 * total, 0 * total]
    )


def failing_segments(cells: CellTable, likely: Sequence[str]) -> list[FailingSegment]:
    """The `likely` attributes, which could cause this kind of failure, are named unless another fits clearly better."""
    found = find_segments(cells, [*likely, *(name for name in ATTRIBUTES if name not in likely)])
    if not found or not found[0].attributes.keys() <= set(likely):
        plausible = find_segments(cells, likely)
        if plausible and not found:
            found = plausible
        elif plausible and plausible[0].attributes in found[0].lookalikes:
            plausible[0].lookalikes.append(found[0].attributes)
            found = plausible
    return [FailingSegment(**asdict(segment)) for segment in found]


def outside(segments: Sequence[FailingSegment], cells: CellTable) -> CellTable:
    """The same cells, with nothing counted in those of the segments."""
    counts = cells.counts.copy()
    for segment in segments:
        counts[:, frames.cells_having(cells, {name: {value} for name, value in segment.attributes.items()})] = 0
    return cells._replace(counts=counts)


def tally(cells: CellTable) -> Failures:
    return Failures(failed=int(cells.counts[0].sum()), total=int(cells.counts[1].sum()))


def slices(cells: CellTable) -> list[Slice]:
    """The failures for each value of each attribute but the merchant, most first."""
    counts: dict[tuple[str, str], list[int]] = {}
    for name, (values, places) in cells.columns.items():
        sums = (np.bincount(places, row).astype(int).tolist() for row in cells.counts[:2])
        for value, failed, total in zip(values, *sums, strict=True) if name != "merchant_id" else ():
            count = counts.setdefault((name, value or UNKNOWN), [0, 0])
            count[0] += failed
            count[1] += total
    ranked = sorted(counts.items(), key=lambda item: (-item[1][0], ATTRIBUTES.index(item[0][0]), item[0][1]))
    return [Slice(attributes={name: value}, failed=n, total=total) for (name, value), (n, total) in ranked if n]
