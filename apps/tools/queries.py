"""The typed query as a read tool, and the task that keeps its cache warm."""

import time
from datetime import timedelta

from apps.core.periodic import periodic
from apps.core.redaction import redact_text
from apps.queries import engine
from apps.queries.answers import Answer
from apps.queries.query import BadQuery, Query
from apps.tools.boundary import BadArguments
from apps.tools.contract import read_tool

WARMED_EVERY = timedelta(minutes=2)
WARMING_SECONDS = 45  # of each round, so that other tasks are not kept waiting

_warmed_at = [0.0]


@read_tool("investigator", scans_fleet=True)
def run_query(args: Query) -> Answer:
    """Counts, totals, rankings, breakdowns, comparisons and lists over one dataset, for any length of time."""
    try:
        return engine.answer_to(args)
    except BadQuery as error:
        raise BadArguments(redact_text(str(error))) from None


@periodic(every=WARMED_EVERY)
def warm_cache() -> None:
    """By the wall clock too, so that a simulation's quick clock does not have it run all the time."""
    from apps.queries.cache.warming import warm  # DuckDB and Arrow take longer to load than a trace takes

    if time.time() - _warmed_at[0] >= WARMED_EVERY.total_seconds() / 2:
        _warmed_at[0] = time.time()
        warm(WARMING_SECONDS)
