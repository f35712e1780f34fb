"""Filling the cache before anyone asks."""

import logging
import time
from contextlib import suppress
from datetime import timedelta

from apps.core import clock
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.estate.facts.extracts.money import BALANCES
from apps.estate.facts.extracts.shapes import ALL_TIME, Computed, Copied, Span
from apps.estate.facts.fleet.log import LOG
from apps.estate.facts.fleet.profiles import CENSUS
from apps.estate.facts.reading import Call, during
from apps.queries import progress
from apps.queries.cache import folder
from apps.queries.cache.pieces import Keeper
from apps.queries.cache.sources import size_of
from apps.queries.datasets import all_datasets
from apps.queries.sql.statement import Statement

log = logging.getLogger(__name__)

FEWEST_ROWS = 100_000  # a smaller table is soon read by the first question that needs it
HASTE = 2  # what would be due for a question in an hour is done after half of one
BALANCED = timedelta(days=7)  # as the page of balances shows at first


class _OutOfTime(Exception):
    pass


def warm(seconds: float | None = None, *, daily: bool = True) -> bool:
    """Whether it finished. What it did in that time is kept, and the next round goes on from there."""

    def stop_if_late(_: str) -> None:
        if seconds is not None and time.monotonic() > began + seconds:
            raise _OutOfTime

    began, keeper = time.monotonic(), Keeper(HASTE)
    folder.tidy()
    try:
        with progress.reported(stop_if_late, every=0), during(Call(None)):
            for extract in _wanted():
                with suppress(SourceUnavailable), explaining_failures():
                    if (daily or not _is_daily(extract)) and size_of(extract) >= FEWEST_ROWS:
                        keeper.files_of(extract, _span_of(extract))
    except _OutOfTime:
        return False
    except OSError as error:
        log.warning("The cache cannot be written. %s", error)
        return False
    return True


def _wanted() -> list[Copied | Computed]:
    """Those that are worked out day by day come last, being the slowest."""
    statement = Statement()
    for dataset in all_datasets().values():
        joined = [field.via.rows for _, field in dataset.reach.values() if field.via]
        for rows in dict.fromkeys([dataset.rows, *joined]) if dataset.kept_warm else ():
            with suppress(SourceUnavailable), explaining_failures():
                statement.table(rows)
    used = dict.fromkeys([CENSUS, LOG, *statement.used, BALANCES])
    return sorted(used, key=_is_daily)


def _span_of(extract: Copied | Computed) -> Span:
    if extract is BALANCES:
        return Span(clock.at(clock.today() - BALANCED), clock.at(clock.today()))
    return ALL_TIME


def _is_daily(extract: Copied | Computed) -> bool:
    return isinstance(extract, Computed) and bool(extract.daily)
