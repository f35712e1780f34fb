"""No index of the estate's covers names, so a process reads each table's once and keeps them."""

import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass
from itertools import starmap

from django.db import connections

from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.estate.facts.directory import NAME_LISTS, Lookups, NameList
from apps.estate.visibility import current_view, is_limited
from apps.investigations.scope.name_index import Name, NameIndex

# A new row shows at once. For renamed ones, the table is read again in the background, or at last in the foreground.
FRESH_SECONDS, USABLE_SECONDS = 300, 3600


@dataclass
class _Kept:
    database: object
    stamp: object
    index: NameIndex
    read_at: float
    tried_at: float


_kept: dict[tuple[NameList, bool], _Kept] = {}


class Directory(Lookups):
    def __init__(self) -> None:
        super().__init__()
        self._indexes: list[NameIndex] | None = None

    def indexes(self, fields: Collection[str] | None = None) -> list[NameIndex]:
        """With `fields`, only those that hold such names."""
        if self._indexes is None:
            self._indexes = [index for names in NAME_LISTS for index in self._index(names)]
        return [index for index in self._indexes if fields is None or not index.fields.isdisjoint(fields)]

    def names(self, field: str) -> list[Name]:
        return [name for index in self.indexes([field]) for name in index.names if name.field == field]

    def _index(self, names: NameList) -> list[NameIndex]:
        return self.read(names.table, lambda: [_kept_index(names)])


def _kept_index(names: NameList) -> NameIndex:
    database, now = names.database(), time.monotonic()
    stamp = current_view().mids, names.newest_row()
    kept = _kept.get(key := (names, is_limited()))
    if not (kept and kept.database is database and kept.stamp == stamp and now - kept.read_at < USABLE_SECONDS):
        kept = _kept[key] = _Kept(database, stamp, NameIndex(starmap(Name, names.names())), now, now)
    elif now - kept.tried_at > FRESH_SECONDS:
        kept.tried_at = now
        in_background(lambda: _refresh(kept, names))
    return kept.index


def in_background(read: Callable[[], object]) -> None:
    def run() -> None:
        try:
            with suppress(SourceUnavailable), explaining_failures():
                read()
        finally:
            connections.close_all()

    threading.Thread(target=copy_context().run, args=[run], name="names", daemon=True).start()


def _refresh(kept: _Kept, names: NameList) -> None:
    kept.index, kept.read_at = NameIndex(starmap(Name, names.names())), kept.tried_at
