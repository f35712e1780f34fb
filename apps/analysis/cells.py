"""What a search for segments takes, and what it finds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Cell(NamedTuple):
    """Counts for one combination of attributes. `usual_*` are the same cell at normal times, if known."""

    attributes: Mapping[str, str | None]
    failed: int
    total: int
    usual_failed: float = 0
    usual_total: float = 0


class Column(NamedTuple):
    values: Sequence[str | None]  # those that occur, sorted
    places: Any  # an array of each cell's place among them


class CellTable(NamedTuple):
    """Cells by the thousand, as arrays. `counts` has a row for each of a Cell's four, and no total is zero."""

    columns: Mapping[str, Column]
    counts: Any


@dataclass(frozen=True)
class Segment:
    attributes: dict[str, str]
    failed: int
    total: int
    # Everything outside all the segments found.
    rest_failed: int
    rest_total: int
    # That a segment this marked appears anywhere by luck, allowing for the many that were compared.
    chance: float
    # Other segments, of other cells, that fit nearly as well.
    lookalikes: list[dict[str, str]] = field(default_factory=list)
