"""Totals, rankings and breakdowns of a month, against SQL written by hand for the estate's own database."""

import json
import resource
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial
from itertools import pairwise
from statistics import median
from typing import Any

from django.conf import settings
from django.db import connections
from django.db.models import Max

from apps.core import clock
from apps.core.databases import ESTATE_ALIASES
from apps.estate.facts.extracts.money import OWED
from apps.estate.facts.extracts.shapes import ALL_TIME
from apps.estate.facts.reading import Call, during
from apps.estate.models import ApprovedPayment, Reversal, StatusLog, Terminal
from apps.investigations import service
from apps.queries import progress
from apps.queries.answers import Answer
from apps.queries.cache import folder
from apps.queries.cache.pieces import Keeper
from apps.queries.cache.warming import warm
from apps.simulator.bench.measures import Measure, at_least, at_most, in_turns, latency, noted, seconds_for
from apps.simulator.bench.plan import Plan
from apps.simulator.bench.rig import child
from apps.simulator.bench.rivals import RIVALS, SALES
from apps.simulator.storage import EstateWriter
from apps.tools import boundary
from apps.tools.queries import run_query

OUTAGES = 3  # asked about with nothing cached, and again later
REPEATS = 2  # of each query in a round, for the p95
NEW_ROWS: dict[Any, int] = {ApprovedPayment: 200, Reversal: 1, StatusLog: 40}  # about a minute's
MINUTE = timedelta(minutes=1)

Window = dict[str, datetime]


def measure(plan: Plan) -> Iterator[Measure]:
    window = month(plan.random().randrange(5))
    shutil.rmtree(folder.root(), ignore_errors=True)
    on_small = float(child(plan.small.environment, "peak"))  # first, since a child inherits its parent's peak
    outages = [case.question for case in plan.large.cases(plan.draw) if case.kind.startswith("offline/")][:OUTAGES]
    cold = _asked_apart(plan, outages)
    with _statements_timed() as statements:
        yield from _first_and_repeated(window)
        peak = peak_after_a_month(window)
        yield at_most("memory for a month's queries, from nothing", peak, "MB", 400)
        yield at_most("the same, large estate against small", peak / on_small, "times", 1, f"{on_small:.0f} MB there")
        yield noted("filling the rest of the cache's copies", seconds_for(partial(warm, daily=False)), "s")
        yield noted("working out every day's drops and money owed", seconds_for(warm), "s")
    yield at_most("longest statement to the estate in all this", max(statements), "s", settings.ESTATE_QUERY_SECONDS)
    yield at_most("memory for all this", _peak(), "MB", 400)
    yield noted("the cache", sum(path.stat().st_size for path in folder.root().glob("*/*")) / 2**20, "MB")
    yield from _cold_and_warm(cold, _asked_apart(plan, outages))
    yield from _owed(plan)
    yield from _against_sql(plan, window)
    yield from _after_new_rows(plan, window | {"end": clock.now() + MINUTE}, outages)


def month(days_ago: int = 0) -> Window:
    end = clock.today() - timedelta(days=days_ago)
    return {"start": clock.at(end - timedelta(days=30)), "end": clock.at(end)}


def peak_after_a_month(window: Window) -> float:
    for query, _ in RIVALS.values():
        _ask(query | {"window": window})
    return _peak()


def _peak() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


@contextmanager
def _statements_timed() -> Iterator[list[float]]:
    def timed(execute: Callable[..., Any], *statement: Any) -> Any:
        started = time.perf_counter()
        try:
            return execute(*statement)
        finally:
            seconds.append(time.perf_counter() - started)

    seconds: list[float] = []
    with ExitStack() as stack:
        for alias in ESTATE_ALIASES:
            connections[alias].ensure_connection()  # which may add a wrapper of its own
            stack.enter_context(connections[alias].execute_wrapper(timed))
        yield seconds


def _first_and_repeated(window: Window) -> Iterator[Measure]:
    told = [time.monotonic()]
    with progress.reported(lambda _: told.append(time.monotonic())):
        first, seconds = _rows_read(partial(_ask, SALES | {"window": window}))
    silence = max(later - earlier for earlier, later in pairwise([*told, time.monotonic()]))
    detail = f"{len(told) - 1} reports of progress, at most {silence:.1f} s apart"
    yield noted("a month's total, with nothing cached", seconds, "s", detail)
    similar, _ = _rows_read(partial(_ask, SALES | {"window": window, "group_by": ["channel"]}))
    if first:
        detail = f"{similar:,} rows against {first:,}"
        yield at_most("rows read by a similar question", 100 * similar / first, "%", 10, detail)


def why(question: str) -> dict[str, Any]:
    reports: list[Any] = []
    rows, seconds = _rows_read(lambda: reports.append(service.run_now(service.open_investigation(question, None))))
    return {"rows": rows, "seconds": seconds, "said": [reports[0].headline, *(one.text for one in reports[0].finding)]}


def _asked_apart(plan: Plan, questions: list[str]) -> list[dict[str, Any]]:
    """After one more, which pays for the estate's names and checks."""
    return list(json.loads(child(plan.large.environment, "why", *questions[:1], *questions)))[1:]


def _cold_and_warm(cold: list[dict[str, Any]], warm: list[dict[str, Any]]) -> Iterator[Measure]:
    changed = sum(before["said"] != after["said"] for before, after in zip(cold, warm, strict=True))
    detail = f"of {len(cold)}, which took up to {max((one['seconds'] for one in cold), default=0):.1f} s before that"
    yield at_most("outages explained otherwise once the cache is filled", changed, "answers", 0, detail)
    first, again = (sum(one["rows"] for one in asked) for asked in (cold, warm))
    if first:
        yield at_most(
            "rows read by an outage, once it is filled", 100 * again / first, "%", 10, f"{again:,} against {first:,}"
        )


def _owed(plan: Plan) -> Iterator[Measure]:
    """With the clock moved on, which outdates the same days as a run does: the unsettled, and those that owe."""
    owed = partial(_ask, {"dataset": "owed", "measures": ["sum:amount"]})
    with clock.stopped_at(clock.now() + MINUTE):
        yield at_most("money owed, over all time", in_turns(plan.rounds, {"ours": owed})["ours"], "s", 1)
        with during(Call(None)):
            seconds = seconds_for(partial(Keeper(is_patient=True).files_of, OWED, ALL_TIME))
    yield at_most("bringing it up to date", seconds, "s", 30)


def _against_sql(plan: Plan, window: Window) -> Iterator[Measure]:
    ratios, times = [], []
    for name, (query, sql) in RIVALS.items():
        ours = partial(_ask, query | {"window": window})
        seconds = in_turns(plan.rounds, {"ours": ours, "sql": partial(_by_hand, sql, *window.values())})
        times += [seconds_for(ours) for _ in range(REPEATS * plan.rounds)]
        ratios.append(seconds["sql"] / seconds["ours"])
        yield noted(f"{name}, against SQL", ratios[-1], "times", f"{seconds['ours']:.2f} s and {seconds['sql']:.2f} s")
    yield at_least("a month's total, ranking or breakdown, against SQL", median(ratios), "times", 20)
    yield latency("a month's total, ranking or breakdown", times, 500)
    _require_agreement(window, *window.values())


def _after_new_rows(plan: Plan, window: Window, outages: list[str]) -> Iterator[Measure]:
    """As on an estate that trades. They are copies of its last rows, and are taken out again."""
    works: dict[str, Callable[[], object]] = {"a month's total": partial(_ask, SALES | {"window": window})}
    if outages:
        works["an outage"] = partial(why, outages[0])
    last = {model: model.objects.aggregate(last=Max("id"))["last"] or 0 for model in NEW_ROWS}
    still, times = in_turns(plan.rounds, works), []
    with EstateWriter(settings.TMS_DATABASE_URL, settings.MMS_DATABASE_URL) as writer:
        try:
            for turn in range(1, 2 * plan.rounds + 1):
                for model, count in NEW_ROWS.items():
                    rows = model.objects.filter(id__range=(last[model] - count + 1, last[model])).values()
                    writer.insert(model, [row | {"id": row["id"] + turn * count} for row in rows])
                for _ in range(2):  # there and back, which writes to the fleet's table as a heartbeat does
                    writer.execute(Terminal, "UPDATE tms_terminals SET id = -id WHERE id IN (1, -1)")
                times.append({name: seconds_for(work) for name, work in works.items()})
        finally:
            for model, key in last.items():
                writer.execute(model, f"DELETE FROM {model._meta.db_table} WHERE id > %s", [key])  # noqa: S608
    for name in works:
        before = f"; {1000 * still[name]:,.0f} ms before"
        yield latency(f"{name}, just after new rows and a heartbeat", [each[name] for each in times], None, before)


def _ask(query: dict[str, Any]) -> Answer:
    return boundary.read(run_query, query, boundary.Caller("bench", rate_limited=False)).result


def _by_hand(sql: str, *edges: datetime) -> list[Any]:
    connection = connections["tms"]
    with connection.cursor() as cursor:
        if connection.vendor == "mysql":  # ours keeps to the estate's time limit, and its rival need not
            room = f"tmp_table_size = {2**30}, max_heap_table_size = {2**30}"  # to group in memory
            sql = f"SET STATEMENT max_statement_time = 0, {room} FOR {sql}"
        cursor.execute(sql, [str(edge.replace(tzinfo=None)) for edge in edges] * (sql.count("%s") // 2))
        return list(cursor.fetchall())


def _rows_read(work: Callable[[], object]) -> tuple[int, float]:
    """By the server's own counters, which SQLite lacks."""
    before, seconds = _counters(), seconds_for(work)
    return _counters() - before, seconds


def _counters() -> int:
    """The whole server's, since a question reads on several connections at once."""
    if (connection := connections["tms"]).vendor != "mysql":
        return 0
    with connection.cursor() as cursor:
        cursor.execute("SHOW GLOBAL STATUS LIKE 'Handler_read%%'", [])
        return sum(int(value) for _, value in cursor.fetchall())


def _require_agreement(window: Window, start: datetime, end: datetime) -> None:
    """To within what reversals take off, so that a quick wrong answer is no result."""
    ours = sum(Decimal(str(row[-1])) for row in _ask(SALES | {"window": window}).rows)
    theirs = Decimal(str(_by_hand(RIVALS["total sales"][1], start, end)[0][0]))
    if abs(ours - theirs) > theirs / 100:
        raise RuntimeError(f"Sales came to {ours}, and by hand to {theirs}.")
