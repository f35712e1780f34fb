"""Counting rows in equal slots of time, over a window and the days that it is compared with."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import datetime, timedelta
from math import ceil
from typing import Any

from django.db.models import Count, Func, IntegerField, QuerySet

from apps.analysis.bursts import Series
from apps.core import clock
from apps.estate.facts.extracts.shapes import Span
from apps.estate.facts.shapes import Window

DAY = timedelta(days=1)
SLOT = timedelta(minutes=10)
PER_DAY = DAY // SLOT
FEWEST_USUAL_DAYS = 3


class _SlotNumber(Func):
    """Whole slots since a moment. Plain arithmetic, as MySQL's zone tables may be empty."""

    output_field = IntegerField()
    template = "((TIMESTAMPDIFF(SECOND, '1970-01-01', %(expressions)s) - %(since)d) DIV %(seconds)d)"

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        unix_time = "CAST((julianday(%(expressions)s) - 2440587.5) * 86400 + 0.001 AS INTEGER)"
        return self.as_sql(compiler, connection, template=f"(({unix_time} - %(since)d) / %(seconds)d)", **extra)


class Slots:
    """Slot 0 begins with the window. The usual days come before it or, where records start too late, after."""

    def __init__(self, window: Window, records_begin: datetime | None, days: int) -> None:
        self._origin, now = window.start, clock.now()
        recorded = (window.start - (records_begin or now)) / DAY
        earlier = range(-min(days, int(recorded)), 0)
        first_later = max(1, ceil(-recorded))
        later = range(first_later, min(first_later + days // 2 - len(earlier), (now - window.start) // DAY))
        self.usual_days = [*earlier, *later]
        self.window = range(self._slots_until(min(window.end, now)))
        last = min(now, max(window.end + DAY, window.start + DAY * (later.stop if later else 0)))
        self.known = range(min(earlier.start, -1) * PER_DAY, self._slots_until(last))

    @property
    def has_history(self) -> bool:
        return len(self.usual_days) >= FEWEST_USUAL_DAYS

    def skip_until(self, moment: datetime) -> None:
        """Leave out the slots before a moment, where the records are incomplete."""
        first = self._slots_until(moment)
        self.window = range(max(first, self.window.start), self.window.stop)
        self.known = range(max(first, self.known.start), self.known.stop)

    def time_of(self, slot: int) -> datetime:
        return min(self._origin + slot * SLOT, clock.now())

    def count(self, rows: QuerySet[Any], column: str, by: str | None = None) -> dict[Any, Counter[int]]:
        """For each value of `by`, or under None if there is no `by`, the rows in each slot."""
        first, last = self.span()
        number = _SlotNumber(column, since=int(first.timestamp()), seconds=SLOT.seconds)
        inside = rows.filter(**{f"{column}__gte": first, f"{column}__lt": last}).annotate(slot=number)
        counts: dict[Any, Counter[int]] = defaultdict(Counter)
        for row in inside.values("slot", *filter(None, [by])).annotate(rows=Count("*")).order_by():
            counts[row[by] if by else None][row["slot"] + self.known.start] += row["rows"]
        return counts

    def span(self) -> Span:
        """Of the slots that are known."""
        return Span(self.time_of(self.known.start), self.time_of(self.known.stop))

    def series(self, counts: Mapping[int, int], lull: timedelta, totals: Mapping[int, int] | None = None) -> Series:
        return Series(counts, PER_DAY, self.usual_days, lull // SLOT, totals)

    def _slots_until(self, moment: datetime) -> int:
        return ceil((moment - self._origin) / SLOT)
