"""A statement as it is built: its text, its parameters, and the extracts that must stand behind it."""

from bisect import bisect_right
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache
from operator import itemgetter
from typing import Any

from django.utils import timezone

from apps.core import clock
from apps.estate.facts.extracts.shapes import ALL_TIME, Computed, Copied, Extract, Span
from apps.queries.answers import Column

YEARS = 2000, 2050  # within which changes of the clocks are followed
RECENT_CHANGES = 4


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
        first, *changes = offsets = _offsets(timezone.get_default_timezone())
        if not changes:
            return f"({column} + to_seconds({first[1]}))"
        # Most rows are recent, and meet their case at once. The others count the changes before them.
        latest = bisect_right(changes, clock.now().astimezone(UTC).replace(tzinfo=None), key=itemgetter(0))
        recent = changes[max(latest - RECENT_CHANGES, 0) : latest]
        times, values = ", ".join(str(at) for at, _ in changes), [seconds for _, seconds in offsets]
        before = f"list_filter('[{times}]'::TIMESTAMP[], lambda since: since <= {column})"
        counted = f"('{values}'::INT[])[1 + len({before})]"
        so_far = f"{column} < TIMESTAMP '{changes[latest][0]}' AND " if latest < len(changes) else ""
        cases = "".join(f"WHEN {so_far}{column} >= TIMESTAMP '{at}' THEN {seconds} " for at, seconds in recent[::-1])
        return f"({column} + to_seconds({f'CASE {cases}ELSE {counted} END' if cases else counted}))"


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
