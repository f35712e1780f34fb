"""What a table held when it was last looked at, in stretches of ids, and when to look again.

The estate's tables say nothing of when a row was edited. New rows are found by their ids, and edits by checksums.
"""

import math
import time
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from apps.estate.facts.extracts import changes
from apps.estate.facts.extracts.changes import Bucket, Write
from apps.estate.facts.extracts.shapes import ALL_TIME, Span, Watch
from apps.estate.names import own_name
from apps.queries import progress
from apps.queries.cache.folder import Folder, digest

STRETCH = 25_000  # rows, so that no query of the estate is long
ALWAYS_COMPARED = 100_000  # rows; a table no larger is compared whole whenever it has been written
MOST_SHORT_STRETCHES = 16
TRUSTED_FOR = 3600  # seconds, for an older stretch of a table that is being written
TRUSTED_UNWRITTEN_FOR = 6 * 3600
SAVED_EVERY = 20  # stretches


class NotReady(Exception):
    pass


@dataclass
class Stretch:
    after: int | None
    last: int | None
    days: list[tuple[Bucket, str]] = field(default_factory=list)  # each with a digest of its rows here
    rows: int = 0
    compared_at: float = 0
    write: str | None = None  # the table's last, when this was compared

    @property
    def keys(self) -> list[str]:
        return [key for _, key in self.days]


class Survey:
    """With `haste` above 1, stretches are compared that much sooner than they must be."""

    def __init__(self, watch: Watch, haste: float = 1, most_stretches: float = math.inf) -> None:
        self.watch, self._haste, self._most_stretches = watch, haste, most_stretches
        self._folder = Folder(f"survey-{own_name(watch.model)}", watch.fields, watch.time)
        saved = self._folder.recall("stretches") or {}
        self.stretches = [Stretch(**each) for each in saved.get("stretches", ())]
        self._seen: Write | None = Write(*saved["write"]) if saved.get("write") else None
        self._first: int | None = saved.get("first")
        self._write: str | None = None  # the last write's mark, if another could not share it
        self._began, self._compared = time.time(), 0

    def bring_up_to_date(self) -> "Survey":
        write = changes.last_write(self.watch.model)
        self._write = write.mark if write and not write.is_recent else None
        if self._write is None or write != self._seen:
            self._folder.require_room()
            self._follow_writes(is_written=bool(write and self._seen and write.mark != self._seen.mark))
            self._seen = write
            self._compared += 1
        self._compare([each for each in self.stretches if self._is_due(each)])
        if self._compared:
            self._save()
        return self

    def digest(self, span: Span = ALL_TIME) -> str:
        if span == ALL_TIME:
            return digest([key for each in self.stretches for key in each.keys])
        return digest(self._by_day[1][self._places_of(span)])

    def touching(self, *spans: Span) -> list[Stretch]:
        """Those that have rows of a day that one of the spans touches."""
        if ALL_TIME in spans:
            return [each for each in self.stretches if each.days]
        numbers = {number for span in spans for number in self._by_day[2][self._places_of(span)]}
        return [self.stretches[number] for number in sorted(numbers)]

    def unconfirmed_since(self, *spans: Span) -> float | None:
        """If some of these rows may have been edited unseen: the time up to which they are known."""
        return min((each.compared_at for each in self.touching(*spans) if not self._is_confirmed(each)), default=None)

    def _places_of(self, span: Span) -> slice:
        days = self._by_day[0]
        start, end = (None if edge is None else changes.bucket_of(edge) for edge in span)
        find_end = bisect_left if isinstance(end, int) else bisect_right
        return slice(None if start is None else bisect_left(days, start), None if end is None else find_end(days, end))

    @cached_property
    def _by_day(self) -> tuple[list[Any], list[str], list[int]]:
        """In the order of days: each day of each stretch, its digest, and the stretch's place."""
        rows = sorted((day, key, at) for at, each in enumerate(self.stretches) for day, key in each.days if day != "")
        return [row[0] for row in rows], [row[1] for row in rows], [row[2] for row in rows]

    def _follow_writes(self, *, is_written: bool) -> None:
        ids = changes.id_range(self.watch.model)
        if not ids:
            self.stretches = [Stretch(None, None)]
            self._compare(self.stretches)
            return
        self.stretches = [each for each in self.stretches if each.last is not None]
        self._allow(ids[1] - ((self.stretches[-1].last if self.stretches else None) or ids[0]))
        is_purged, self._first = self._first not in (None, ids[0]), ids[0]
        is_explained = self._extend(ids[1]) | self._compare(self._newest())
        for stretch in self.stretches if is_purged else ():
            if not self._compare([stretch]) and stretch.rows:
                break
        is_edited = is_written and not (is_explained or is_purged)
        if is_edited or sum(each.rows for each in self.stretches) <= ALWAYS_COMPARED:
            self._compare([each for each in self.stretches if not self._is_confirmed(each)])
        self._drop_emptied()

    def _newest(self) -> list[Stretch]:
        """Rows are mostly edited while they are new, and one may be committed after another with a higher id."""
        newest: list[Stretch] = []
        for stretch in reversed(self.stretches):
            if sum(each.rows for each in newest) >= STRETCH:
                break
            newest.append(stretch)
        return newest

    def _extend(self, last_id: int) -> bool:
        if self.stretches and (self.stretches[-1].last or 0) >= last_id:
            return False
        short = [each for each in self._newest() if each.rows < STRETCH / 2]
        if len(short) >= MOST_SHORT_STRETCHES:
            del self.stretches[-len(short) :]
        after = self.stretches[-1].last if self.stretches else None
        while after is None or after < last_id:
            progress.report(f"Surveying {own_name(self.watch.model)}: {len(self.stretches) * STRETCH:,} rows so far.")
            nth = changes.nth_id(self.watch.model, after, STRETCH)
            self.stretches.append(stretch := Stretch(after, after := last_id if nth is None else nth))
            self._compare([stretch])
        return True

    def _drop_emptied(self) -> None:
        while len(self.stretches) > 1 and not self.stretches[0].rows:
            del self.stretches[0]
            self.stretches[0].after = None

    def _compare(self, stretches: list[Stretch]) -> bool:
        """Whether any had changed."""
        has_changed, due = False, [each for each in stretches if each.compared_at < self._began]
        self._allow(sum(each.rows for each in due))
        for stretch in progress.through(due, f"Checking {own_name(self.watch.model)}") if len(due) > 1 else due:
            began, found = max(time.time(), self._began), changes.checksums(self.watch, stretch.after, stretch.last)
            days = [(row[0], digest(row)) for row in found]
            has_changed |= [key for _, key in days] != stretch.keys
            stretch.days, stretch.rows = days, sum(count for _, count, _ in found)
            stretch.compared_at, stretch.write = began, self._write
            self._compared += 1
            if not self._compared % SAVED_EVERY:  # so that work which is cut short is not lost
                self._save()
        return has_changed

    def _allow(self, rows: int) -> None:
        if rows > self._most_stretches * STRETCH:
            raise NotReady

    def _is_confirmed(self, stretch: Stretch) -> bool:
        return stretch.compared_at >= self._began or (self._write is not None and stretch.write == self._write)

    def _is_due(self, stretch: Stretch) -> bool:
        trusted = TRUSTED_UNWRITTEN_FOR if self._is_confirmed(stretch) else TRUSTED_FOR
        return self._began - stretch.compared_at > trusted / self._haste

    def _save(self) -> None:
        stretches = list(map(vars, self.stretches))
        self._folder.remember("stretches", {"write": self._seen, "first": self._first, "stretches": stretches})
