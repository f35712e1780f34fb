"""A statement as it is built: its text, its parameters, and the extracts that must stand behind it."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache
from typing import Any

from django.utils import timezone

from apps.estate.facts.extracts.shapes import ALL_TIME, Computed, Copied, Extract, Span
from apps.queries.answers import Column

YEARS = 2000, 2050  # within which changes of the clocks are followed


@dataclass
class Statement:
    text: str = ""
    params: dict[str, Any] = field(default_factory=dict)
    tables: dict[tuple[Copied | Computed, Span], str] = field(default_factory=dict)  # with each one's name in `text`
    columns: list[Column] = field(default_factory=list)
    used: list[Copied | Computed] = field(default_factory=list)  # each time that one was asked for
    own: list[Copied | Computed] = field(default_factory=list)  # those behind the rows of the query's own dataset

    def bind(self, value: Any) -> str:
        name = f"p{len(self.params)}"
        self.params[name] = value.astimezone(UTC).replace(tzinfo=None) if isinstance(value, datetime) else value
        return f"${name}"

    def table(self, extract: Extract, span: Span = ALL_TIME) -> str:
        if not isinstance(extract, Copied | Computed):
            return f"({extract(self, span)})"
        self.used.append(extract)
        return self.tables.setdefault((extract, span), f"t{len(self.tables)}")

    def local(self, column: str) -> str:
        """By the zone's own offsets, since DuckDB's `timezone` takes ten times as long over each row."""
        first, *changes = _offsets(timezone.get_default_timezone())
        cases = " ".join(f"WHEN {column} >= TIMESTAMP '{at}' THEN {seconds}" for at, seconds in reversed(changes))
        return f"({column} + to_seconds({f'CASE {cases} ELSE {first[1]} END' if changes else first[1]}))"


@cache
def _offsets(zone: tzinfo) -> list[tuple[datetime, int]]:
    """From when, in UTC, each offset holds."""

    def offset(at: datetime) -> int:
        return round((at.replace(tzinfo=UTC).astimezone(zone).utcoffset() or timedelta()).total_seconds())

    at, end = (datetime(year, 1, 1, tzinfo=UTC).replace(tzinfo=None) for year in YEARS)
    found = [(at, offset(at))]
    while at < end:
        for step in (timedelta(days=7), timedelta(hours=6), timedelta(minutes=15)):
            while at < end and offset(at + step) == found[-1][1]:
                at += step
        at += timedelta(minutes=15)
        if offset(at) != found[-1][1]:
            found.append((at, offset(at)))
    return found
