"""An extract's pieces: those that still hold are reused, and the rest are read again."""

import math
import time
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any

from apps.core import clock, wording
from apps.estate import standing, visibility
from apps.estate.facts.extracts import changes
from apps.estate.facts.extracts.shapes import ALL_TIME, Computed, Copied, Daily, Span, Watch, is_usable
from apps.estate.facts.reading import Call, during, note
from apps.estate.facts.settlement.days import days_touched
from apps.queries import progress, tables
from apps.queries.cache.folder import Folder, Piece
from apps.queries.cache.narrowing import narrowed
from apps.queries.cache.survey import TRUSTED_FOR, TRUSTED_UNWRITTEN_FOR, NotReady, Survey

WORTH_WAITING_FOR = 2.0  # seconds of work; beyond it, days that were worked out lately are used as they are
RECENT_DAY_STANDS_FOR = timedelta(minutes=10)
OLDER_DAY_STANDS_FOR = timedelta(seconds=TRUSTED_FOR)
UNCHANGED_DAY_STANDS_FOR = timedelta(seconds=TRUSTED_UNWRITTEN_FOR)


class Keeper:
    """For one question, or one round of warming. Raises OSError if the cache cannot be written.

    Given `most_stretches`, it raises NotReady rather than survey or read more than so many of a table. A patient
    one lets no day stand in for itself, however long it takes to work out.
    """

    def __init__(self, haste: float = 1, most_stretches: float = math.inf, *, is_patient: bool = False) -> None:
        self.unconfirmed_since: datetime | None = None  # edits to older rows since then may be missing
        self.worked_out_at: datetime | None = None  # some days are as they stood then
        self._haste, self._most_stretches, self._is_patient = haste, most_stretches, is_patient
        self._surveys: dict[tuple[Any, ...], Survey] = {}

    def files_of(self, extract: Copied | Computed, span: Span) -> list[Path]:
        if isinstance(extract, Copied):
            files = self.stretches_of(extract, span)
            if not extract.narrowed_by:
                return files
            column, other = extract.narrowed_by
            folder = Folder(f"{extract.name}_in_{other.name}", extract.fields(), other.fields())
            return narrowed(folder, files, column, self.stretches_of(other, ALL_TIME))
        watches = [_as_it_can_be_read(watch) for watch in extract.watches]
        folder = Folder(extract.name, [watch.fields for watch in watches])
        if extract.daily:
            return self._days(extract, extract.daily, watches, folder, span)
        key = [self._survey(watch, ALL_TIME).digest() for watch in watches]
        piece = folder.find("all")
        if not piece or piece.about["key"] != key:
            progress.report(f"Reading {extract.name.replace('_', ' ')}.")
            piece = _work_out(extract, folder, "all", ALL_TIME, {"key": key})
        return _paths([piece])

    def note_their_age(self) -> None:
        if since := self.unconfirmed_since:
            note(f"New rows are all counted, but an edit to an older row since {wording.moment(since)} may not be.")
        if at := self.worked_out_at:
            note(f"Some days are as they stood at {wording.moment(at)}, since working them out again would be slow.")

    def _survey(self, watch: Watch, *spans: Span) -> Survey:
        if (key := watch[:3]) not in self._surveys:
            standing.require(watch.model, watch.fields)
            self._surveys[key] = Survey(watch, self._haste, self._most_stretches).bring_up_to_date()
        if since := self._surveys[key].unconfirmed_since(*spans):
            moments = (self.unconfirmed_since, datetime.fromtimestamp(since, UTC))
            self.unconfirmed_since = min(filter(None, moments))
        return self._surveys[key]

    def digest_of(self, extract: Copied, span: Span) -> str:
        return self._survey(watch_of(extract), span).digest(span)

    def stretches_of(self, extract: Copied, *spans: Span) -> list[Path]:
        """The pieces that any of the spans touches, in the order of their ids."""
        watch, spans = watch_of(extract), spans if extract.time else (ALL_TIME,)
        survey, folder = self._survey(watch, *spans), Folder(extract.name, watch.fields)
        named = {f"to_{stretch.last}": stretch for stretch in survey.stretches if stretch.rows}
        found = {(name := f"to_{each.last}"): folder.find(name) for each in survey.touching(*spans) if each.rows}
        outdated = [name for name, piece in found.items() if not piece or piece.about["key"] != named[name].keys]
        if len(outdated) > self._most_stretches:
            raise NotReady
        for name in progress.through(outdated[::-1], f"Reading {extract.name.replace('_', ' ')}"):
            rows = changes.rows_between(extract.model, named[name].after, named[name].last).order_by("id")
            found[name] = folder.keep(name, tables.copied(extract, rows), {"key": named[name].keys})
        folder.discard(lambda name: name not in named)
        return _paths(found.values())

    def _days(self, extract: Computed, daily: Daily, watches: list[Watch], folder: Folder, span: Span) -> list[Path]:
        earliest = daily.first_day()
        first, last = days_touched(span.start or clock.at(earliest), span.end or clock.now() + timedelta.resolution)
        days = list(_from_newest(max(first, earliest), min(last, clock.today())))
        if not days:
            return []
        whole = Span(clock.at(days[-1]), clock.day_bounds(days[0])[1])
        surveyed = [(watch, self._survey(watch, _reach(watch, whole))) for watch in watches]
        keys = {day: _keys(surveyed, day) for day in days}
        found = {day: folder.find(str(day)) for day in days}
        outdated = {day: piece for day, piece in found.items() if not (piece and _holds(piece, daily, day, keys[day]))}
        standing_in = {
            day: piece for day, piece in outdated.items() if piece and self._can_stand_in(piece, daily, day, keys[day])
        }
        is_quick = sum(piece.about["seconds"] for piece in standing_in.values()) <= WORTH_WAITING_FOR
        if self._is_patient or (is_quick and self._haste == 1):
            standing_in = {}
        wanted = [day for day in outdated if day not in standing_in]
        for day in progress.through(wanted, f"Working out {extract.name}, day by day"):
            ends = _loose_ends(found[day], daily, day, keys[day])
            found[day] = _work_out(extract, folder, str(day), Span(*clock.day_bounds(day)), keys[day], day, ends)
        moments = [self.worked_out_at, *map(_made_at, standing_in.values())]
        self.worked_out_at = min(filter(None, moments), default=None)
        folder.discard(lambda name: name < str(earliest))  # what the estate has purged is kept no longer
        return _paths(found.values())

    def _can_stand_in(self, piece: Piece, daily: Daily, day: date, keys: dict[str, list[str]]) -> bool:
        age = (clock.now() - _made_at(piece)) * self._haste
        if not _is_settled(piece, daily, day):
            longest = RECENT_DAY_STANDS_FOR if (clock.today() - day).days < 2 else OLDER_DAY_STANDS_FOR
        elif piece.about["own"] != keys["own"]:
            return False
        else:
            longest = UNCHANGED_DAY_STANDS_FOR if piece.about["later"] == keys["later"] else OLDER_DAY_STANDS_FOR
        return timedelta() <= age < longest


def watch_of(extract: Copied) -> Watch:
    return Watch(extract.model, tuple(extract.fields()), extract.time)


def _as_it_can_be_read(watch: Watch) -> Watch:
    """A column that comes or goes changes the folder, and so has everything worked out again."""
    return watch._replace(fields=tuple(field for field in watch.fields if is_usable(watch.model, field)))


def _reach(watch: Watch, days: Span) -> Span:
    return watch.reach(days) if watch.reach else ALL_TIME


def _keys(surveyed: Sequence[tuple[Watch, Survey]], day: date) -> dict[str, list[str]]:
    """Digests of the rows that bear on a day, and of the later ones that may close what it left open."""
    bounds = Span(*clock.day_bounds(day))
    spans = [(watch, survey, _reach(watch, bounds)) for watch, survey in surveyed]
    return {
        "own": [survey.digest(span) for _, survey, span in spans],
        "later": [survey.digest(Span(span.start)) for watch, survey, span in spans if watch.settles],
    }


def _holds(piece: Piece, daily: Daily, day: date, keys: dict[str, list[str]]) -> bool:
    about = piece.about
    rests_on_later_rows = about["is_open"] or about["ends"]
    if about["own"] != keys["own"] or (rests_on_later_rows and about["later"] != keys["later"]):
        return False
    is_beyond_time = _is_settled(piece, daily, day) and not about["is_open"]
    return _made_at(piece) == clock.now() or (is_beyond_time and _made_at(piece) < clock.now())


def _loose_ends(piece: Piece | None, daily: Daily, day: date, keys: dict[str, list[str]]) -> list[str] | None:
    """All that a day can have rows for, if nothing but later rows and time can have changed it."""
    if not piece or piece.about["own"] != keys["own"] or not _is_settled(piece, daily, day):
        return None
    return piece.about["ends"] if _made_at(piece) <= clock.now() else None


def _is_settled(piece: Piece, daily: Daily, day: date) -> bool:
    return _made_at(piece) >= clock.at(day) + daily.settles_within


def _made_at(piece: Piece) -> datetime:
    return datetime.fromisoformat(piece.about["made_at"])


def _work_out(
    extract: Computed,
    folder: Folder,
    name: str,
    span: Span,
    keys: dict[str, Any],
    day: date | None = None,
    ends: list[str] | None = None,
) -> Piece:
    folder.require_room()
    began = time.monotonic()
    with during(call := Call(None)), clock.stopped_at(None):
        quicker = extract.daily and extract.daily.loose_ends
        with visibility.limited_to(visibility.WHOLE_ESTATE):
            rows = list(quicker.rows(day, ends) if day and quicker and ends is not None else extract.rows(span))
        left = quicker.of(day, rows, ends or ()) if day and quicker else None
        keys = keys | {"ends": None if left is None else sorted(left)}
        is_open = bool(day and extract.daily and extract.daily.is_open(day, rows))
        about = keys | {"is_open": is_open, "made_at": clock.now().isoformat(), "notes": tables.redacted(call.notes)}
    return folder.keep(name, tables.computed(extract, rows), about | {"seconds": time.monotonic() - began})


def _paths(pieces: Iterable[Piece | None]) -> list[Path]:
    found = list(filter(None, pieces))
    for text in dict.fromkeys(text for piece in found for text in piece.about.get("notes", ())):
        note(text)
    return [piece.path for piece in found]


def _from_newest(first: date, last: date) -> Iterable[date]:
    return (last - timedelta(days=back) for back in range((last - first).days + 1))
