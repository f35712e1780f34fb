"""Totals, rankings and breakdowns of a month, against SQL written by hand for the estate's own database."""

import resource
import shutil
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial
from statistics import median
from typing import Any

from django.db import connections

from apps.core import clock
from apps.queries.answers import Answer
from apps.queries.cache import folder
from apps.queries.cache.warming import warm
from apps.simulator.bench.measures import Measure, at_least, at_most, in_turns, latency, noted, seconds_for
from apps.simulator.bench.plan import Plan
from apps.tools import boundary
from apps.tools.queries import run_query

REPEATS = 4  # of each query in a round, for the p95
# Summed by table before anything is joined. They leave out reversals and purged rows, which ours must allow for.
SOLD = """(
    SELECT {card} AS k, SUM(total_amount) AS total FROM pos_transaction WHERE created_at >= %s AND created_at < %s
    GROUP BY 1 UNION ALL
    SELECT {qr}, SUM(amount) FROM cloud_transactions WHERE inserted_at >= %s AND inserted_at < %s AND status = 'success'
    GROUP BY 1) sold"""
SALES = {"dataset": "payments", "measures": ["sales"]}
RIVALS: dict[str, tuple[dict[str, Any], str]] = {
    "total sales": (SALES, "SELECT SUM(total) FROM " + SOLD.format(card="0", qr="0")),  # noqa: S608
    "top merchants": (
        SALES | {"group_by": ["mid"], "order": [{"by": "sales", "descending": True}], "limit": 10},
        "SELECT k, SUM(total) FROM "  # noqa: S608
        + SOLD.format(card="s_mid", qr="merchant_mid")
        + " GROUP BY k ORDER BY 2 DESC LIMIT 10",
    ),
    "sales by day": (
        SALES | {"per": "day"},
        "SELECT k, SUM(total) FROM " + SOLD.format(card="DATE(created_at)", qr="DATE(inserted_at)") + " GROUP BY k",  # noqa: S608
    ),
    "sales by model": (
        SALES | {"group_by": ["model"]},
        "SELECT t.model, SUM(total) FROM "  # noqa: S608
        + SOLD.format(card="s_tid", qr="tid")
        + """ LEFT JOIN acquirer_terminal a ON a.tid = k
        LEFT JOIN (SELECT acquirer_terminal_id, MIN(pos_terminal_id) AS pos FROM pos_terminal_acquirer_terminal
            GROUP BY 1) l ON l.acquirer_terminal_id = a.id
        LEFT JOIN pos_terminal p ON p.id = l.pos LEFT JOIN tms_terminals t ON t.serial_number = p.serial_number
        GROUP BY 1""",
    ),
    "fees by merchant": (
        {"dataset": "settlement_items", "measures": ["sum:mdr"], "group_by": ["mid"]}
        | {"order": [{"by": "sum:mdr", "descending": True}], "limit": 10},
        """SELECT i.merchant_mid, SUM(i.mdr_amount) FROM settlement_mis m
        JOIN settlement_mis_items i ON i.settlement_mis_id = m.id
        WHERE m.settlement_date >= DATE(%s) AND m.settlement_date < DATE(%s) GROUP BY 1 ORDER BY 2 DESC LIMIT 10""",
    ),
}


def measure(plan: Plan) -> Iterator[Measure]:
    end = clock.at(clock.today())
    start, window = end - timedelta(days=30), {"start": end - timedelta(days=30), "end": end}
    shutil.rmtree(folder.root(), ignore_errors=True)
    yield from _first_and_repeated(window)
    yield noted("Filling the rest of the cache", seconds_for(warm), "s")
    yield noted("The cache", sum(path.stat().st_size for path in folder.root().glob("*/*")) / 2**20, "MB")
    ratios, times, details = [], [], []
    for name, (query, sql) in RIVALS.items():
        ours = partial(_ask, query | {"window": window})
        seconds = in_turns(plan.rounds, {"ours": ours, "sql": partial(_by_hand, sql, start, end)})
        times += [seconds_for(ours) for _ in range(REPEATS * plan.rounds)]
        ratios.append(seconds["sql"] / seconds["ours"])
        details.append(f"{name} {seconds['ours']:.2f} s against {seconds['sql']:.2f}")
    yield at_least(
        "A month's total, ranking or breakdown, against SQL", median(ratios), "times", 20, "; ".join(details)
    )
    yield latency("A month's total, ranking or breakdown", times, 500)
    owed = partial(_ask, {"dataset": "owed", "measures": ["sum:amount"]})
    yield at_most("Money owed, over all time", in_turns(plan.rounds, {"ours": owed})["ours"], "s", 1)
    yield at_most("Memory for all of this", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, "MB", 400)
    _require_agreement(window, start, end)


def _first_and_repeated(window: dict[str, datetime]) -> Iterator[Measure]:
    first, seconds = _rows_read(partial(_ask, SALES | {"window": window}))
    yield noted("A month's total, with nothing cached", seconds, "s")
    similar, _ = _rows_read(partial(_ask, SALES | {"window": window, "group_by": ["channel"]}))
    if first:
        detail = f"{similar:,} rows against {first:,}"
        yield at_most("Rows read by a similar question", 100 * similar / first, "%", 10, detail)


def _ask(query: dict[str, Any]) -> Answer:
    return boundary.read(run_query, query, boundary.Caller("bench", rate_limited=False)).result


def _by_hand(sql: str, *edges: datetime) -> list[Any]:
    connection = connections["tms"]
    with connection.cursor() as cursor:
        if connection.vendor == "mysql":  # ours keeps to the estate's time limit, and its rival need not
            sql = f"SET STATEMENT max_statement_time = 0 FOR {sql}"
        cursor.execute(sql, [str(edge.replace(tzinfo=None)) for edge in edges] * (sql.count("%s") // 2))
        return list(cursor.fetchall())


def _rows_read(work: Callable[[], object]) -> tuple[int, float]:
    """By the server's own counters, which SQLite lacks."""
    before, seconds = _counters(), seconds_for(work)
    return _counters() - before, seconds


def _counters() -> int:
    total = 0
    for connection in (connections[alias] for alias in ("tms", "jpos", "mms")):
        if connection.vendor == "mysql":
            with connection.cursor() as cursor:
                cursor.execute("SHOW SESSION STATUS LIKE 'Handler_read%%'", [])
                total += sum(int(value) for _, value in cursor.fetchall())
    return total


def _require_agreement(window: dict[str, datetime], start: datetime, end: datetime) -> None:
    """To within what reversals take off, so that a quick wrong answer is no result."""
    ours = sum(Decimal(str(row[-1])) for row in _ask(SALES | {"window": window}).rows)
    theirs = Decimal(str(_by_hand(RIVALS["total sales"][1], start, end)[0][0]))
    if abs(ours - theirs) > theirs / 100:
        raise RuntimeError(f"Sales came to {ours}, and by hand to {theirs}.")
