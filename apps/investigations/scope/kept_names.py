"""No index of the estate's covers names, so a process reads each table's once and keeps them."""

import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass
from typing import Any

from django.db import connections
from django.db.models import Max

from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.estate.models import EstateModel
from apps.estate.visibility import current_view, is_limited
from apps.investigations.scope.name_index import Name, NameIndex

# A new row shows at once. For renamed ones, the table is read again in the background, or at last in the foreground.
FRESH_SECONDS, USABLE_SECONDS = 300, 3600


@dataclass
class _Kept:
    database: dict[str, Any]
    stamp: object
    index: NameIndex
    read_at: float
    tried_at: float


_kept: dict[tuple[type[EstateModel], bool], _Kept] = {}


def kept_index(table: type[EstateModel], load: Callable[[], Iterable[Name]]) -> NameIndex:
    database, now = connections[table.source].settings_dict, time.monotonic()
    stamp = current_view().mids, table.unscoped.aggregate(newest=Max("id"))["newest"]
    kept = _kept.get(key := (table, is_limited()))
    if not (kept and kept.database is database and kept.stamp == stamp and now - kept.read_at < USABLE_SECONDS):
        kept = _kept[key] = _Kept(database, stamp, NameIndex(load()), now, now)
    elif now - kept.tried_at > FRESH_SECONDS:
        kept.tried_at = now
        in_background(lambda: _refresh(kept, load))
    return kept.index


def in_background(read: Callable[[], object]) -> None:
    def run() -> None:
        try:
            with suppress(SourceUnavailable), explaining_failures():
                read()
        finally:
            connections.close_all()

    threading.Thread(target=copy_context().run, args=[run], name="names", daemon=True).start()


def _refresh(kept: _Kept, load: Callable[[], Iterable[Name]]) -> None:
    kept.index, kept.read_at = NameIndex(load()), kept.tried_at
