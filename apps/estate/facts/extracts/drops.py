"""Each time that a terminal went offline, and how much of each day it spent so."""

# ruff: noqa: S608

from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from typing import NamedTuple

from django.db.models import Min, OuterRef, Subquery

from apps.core import clock
from apps.estate.facts.cohorts import Cohort
from apps.estate.facts.extracts.shapes import Builder, Computed, Daily, Span, Watch, around
from apps.estate.facts.extracts.terminals import TERMINALS
from apps.estate.facts.fleet.offline import COMPARED_DAYS, are_habits, drops_between
from apps.estate.facts.reading import Call, during, note, present
from apps.estate.models import StatusLog, Terminal

DAY = timedelta(days=1)
SETTLES_WITHIN = (2 + max(COMPARED_DAYS)) * DAY  # a closing is known as usual by later days too


class Dropped(NamedTuple):
    serial_number: str
    at: datetime
    back_at: datetime | None
    usual_closing: bool


def _records_begin() -> datetime:
    first = [StatusLog.unscoped.aggregate(first=Min("logged_at"))["first"]]
    if present(Terminal, "heart"):
        first.append(Terminal.objects.aggregate(first=Min("heart"))["first"])
    return min(filter(None, first), default=clock.now())


def _between(start: datetime, end: datetime) -> list[Dropped]:
    """Apart from the rest of the call, whose memory of drops would grow with every day."""
    with during(call := Call(None)):
        drops = drops_between(start, end, Cohort())
        closings = are_habits(drops, Cohort()).tolist()
    for text in call.notes:
        note(text)
    return [Dropped(*drop, is_usual) for drop, is_usual in zip(drops.as_they_are(), closings, strict=True)]


def _drops(span: Span) -> Iterator[Dropped]:
    start = max(filter(None, (span.start, _records_begin())))
    end = min(filter(None, (span.end, clock.now() + timedelta.resolution)))
    while start < end:
        yield from _between(start, min(start + DAY, end))
        start += DAY


def _is_open(day: date, rows: Sequence[Dropped]) -> bool:
    return any(not drop.back_at or drop.back_at > clock.at(day) + SETTLES_WITHIN for drop in rows)


_LOG = ("serial_number", "status", "logged_at")
DROPS = Computed(
    "drops",
    Dropped,
    _drops,
    (
        Watch(StatusLog, _LOG, "logged_at", around(1 - min(COMPARED_DAYS), 1 + max(COMPARED_DAYS)), settles=True),
        Watch(Terminal, ("serial_number", "status", "heart"), "heart", around(0, 0)),
    ),
    daily=Daily(lambda: clock.local(_records_begin()).date(), SETTLES_WITHIN, _is_open),
)


def drops(sql: Builder, span: Span) -> str:
    now = sql.bind(clock.now())
    return f"""
        SELECT serial_number, "at", usual_closing, coalesce(found.back_at <= {now}, FALSE) AS recovered,
            if(recovered, found.back_at, NULL) AS back_at,
            epoch(if(recovered, found.back_at, {now}) - "at") / 60 AS minutes
        FROM {sql.table(DROPS, span)} found"""


def _earliest_drop_open_at(moment: datetime) -> datetime:
    own = StatusLog.unscoped.filter(serial_number=OuterRef("serial_number"), logged_at__lt=moment)
    online = Subquery(own.filter(status="online").order_by("-logged_at").values("logged_at")[:1])
    latest = Subquery(own.order_by("-logged_at", "-id").values("status")[:1])
    away = Terminal.objects.annotate(latest=latest, online=online).filter(latest="offline")
    found = [since or _records_begin() for since in away.values_list("online", flat=True)]
    if present(Terminal, "heart"):
        found += filter(None, [Terminal.objects.aggregate(first=Min("heart"))["first"]])
    return min([moment, *found])


def availability(sql: Builder, span: Span) -> str:
    """For each terminal and business day, the hours that it was online, offline, and closed as usual."""
    logged = StatusLog.unscoped.aggregate(first=Min("logged_at"))["first"] or clock.now()
    start, end = max(filter(None, (span.start, logged))), min(filter(None, (span.end, clock.now())))
    first = clock.local(start).date()
    days = [first + number * DAY for number in range((clock.local(end).date() - first).days + 1)] or [first]
    edges = [(max(start, since), min(end, until)) for since, until in map(clock.day_bounds, days)]
    listed = ", ".join(f"({sql.bind(since)}, {sql.bind(until)})" for since, until in edges)
    dark = 'epoch(least(coalesce(back_at, ends), ends) - greatest("at", begins)) / 3600'
    return f"""
        WITH days AS (
            SELECT serial_number, greatest(since, installed_at) AS begins, until AS ends
            FROM {sql.table(TERMINALS)}, (VALUES {listed}) edges(since, until) WHERE begins < ends
        ), hours AS (
            SELECT days.serial_number, begins, epoch(ends - begins) / 3600 AS whole,
                coalesce(sum({dark}) FILTER (NOT usual_closing), 0) AS offline,
                coalesce(sum({dark}) FILTER (usual_closing), 0) AS closed
            FROM days LEFT JOIN {sql.table(drops, Span(_earliest_drop_open_at(start), end))} found
            ON found.serial_number = days.serial_number AND "at" < ends AND coalesce(back_at, ends) > begins
            GROUP BY days.serial_number, begins, ends
        )
        SELECT * FROM (
            SELECT serial_number, begins AS "at", unnest(['online', 'offline', 'closed']) AS state,
                unnest([greatest(whole - offline - closed, 0), offline, closed]) AS hours
            FROM hours
        ) WHERE hours > 0"""
