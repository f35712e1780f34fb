"""Where each extract's rows come from for one question: from the cache where that pays, and else from the estate."""

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from apps.estate import standing, visibility
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.estate.facts.extracts import changes
from apps.estate.facts.extracts.shapes import Computed, Copied, Span, as_it_is
from apps.estate.visibility import WHOLE_ESTATE, Owner
from apps.queries import tables
from apps.queries.cache.pieces import Keeper, watch_of
from apps.queries.cache.survey import STRETCH, Survey

log = logging.getLogger(__name__)

FEWEST_ROWS = 400  # a smaller table is read afresh as quickly as it is checked
SLOW_TO_SURVEY = 1_000_000  # rows
PART_OF_A_DAY = timedelta(hours=12)

_is_on: ContextVar[bool] = ContextVar("is_on", default=True)


@contextmanager
def uncached() -> Iterator[None]:
    token = _is_on.set(False)
    try:
        yield
    finally:
        _is_on.reset(token)


def is_on() -> bool:
    return _is_on.get()


class Kept(NamedTuple):
    """Files that hold every merchant's rows. Under a scope, only those count whose `column` is among `keys`."""

    files: list[Path]
    column: str = ""
    keys: Collection[str | int] = ()


class Sources:
    def __init__(self) -> None:
        self._keeper = Keeper()
        self._read: dict[tuple[str, Span], pa.Table] = {}

    def rows_of(self, extract: Copied | Computed, span: Span) -> Kept | pa.Table:
        """Whatever stops the cache, the estate is read instead, and gives its own reason if it cannot be."""
        try:
            with standing.watching() as met, explaining_failures():
                kept = self._kept(extract, span) if is_on() else None
        except SourceUnavailable:
            kept = None
        except OSError as error:
            log.warning("The cache cannot be written, so the estate is read instead. %s", error)
            kept = None
        if kept is None:
            if (key := (extract.name, span)) not in self._read:
                self._read[key] = tables.read_afresh(extract, span)
            return self._read[key]
        met.pass_on()
        return kept if kept.files else tables.schema_of(extract).empty_table()

    def note_their_age(self) -> None:
        self._keeper.note_their_age()

    def _kept(self, extract: Copied | Computed, span: Span) -> Kept | None:
        scope = _scope_of(extract)
        if scope is None or size_of(extract) < FEWEST_ROWS or _is_quicker_afresh(extract, span):
            return None
        with visibility.limited_to(WHOLE_ESTATE):
            return scope._replace(files=self._keeper.files_of(extract, span))


def size_of(extract: Copied | Computed) -> int:
    """About how many rows its largest table has; none if it cannot be kept."""
    if isinstance(extract, Computed) and not extract.watches:
        return 0
    return changes.size_of(extract.model if isinstance(extract, Copied) else extract.watches[0].model)


def _is_quicker_afresh(extract: Copied | Computed, span: Span) -> bool:
    """A few hours are not worth a whole day's work, nor a few rows the first survey of a very large table."""
    if span.start is None or span.end is None:
        return False
    if isinstance(extract, Computed):
        return bool(extract.daily) and span.end - span.start < PART_OF_A_DAY
    if Survey(watch_of(extract)).stretches or size_of(extract) < SLOW_TO_SURVEY:
        return False
    return not extract.rows(span).values_list("id")[2 * STRETCH : 2 * STRETCH + 1]


def _scope_of(extract: Copied | Computed) -> Kept | None:
    """None where the scope cannot be applied to the kept rows just as the estate's managers apply it."""
    mids = visibility.current_view().mids
    if mids is None or (isinstance(extract, Copied) and extract.model.owner is Owner.EVERYONE):
        return Kept([])
    if isinstance(extract, Computed) or extract.model.owner is Owner.ACQUIRER:
        return None
    owned_by = extract.model.owner_field, as_it_is, str
    column = next((name for name, each in extract.columns.items() if each == owned_by), None)
    return Kept([], column, visibility.key_finders[extract.model.owner](mids)) if column else None
