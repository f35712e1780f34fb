"""A cohort of terminals as a whole: how it stands now, and when it dropped."""

from bisect import bisect_left, bisect_right
from collections import Counter, deque
from datetime import datetime, timedelta
from itertools import accumulate
from math import ceil
from typing import NamedTuple

from django.db.models import Count, OuterRef, Subquery
from pydantic import Field

from apps.analysis.event_bursts import EventBurst, find_event_bursts
from apps.core import clock, wording
from apps.estate.facts.cohorts import Cohort, attribute_columns
from apps.estate.facts.fleet.offline import (
    Drop,
    OtherDays,
    drops_between,
    first_of_each,
    habits_among,
    is_offline,
    unlogged_drops,
)
from apps.estate.facts.reading import note, present, shown
from apps.estate.facts.shapes import Result, Row, Window
from apps.estate.models import StatusLog, Terminal

CURVE_STEPS = 60
BURST_MARGIN = timedelta(minutes=30)  # so that a burst at the window's edge is seen whole


class CohortWindow(Window, Cohort):
    pass


class Share(Row):
    attribute: str
    value: str | None
    terminals: int
    offline: int


class FleetSnapshot(Result):
    terminals: int
    online: int
    offline: int
    shares: list[Share]

    def summary(self) -> str:
        return f"{self.online:,} of {wording.count(self.terminals, 'terminal')} online."


class Headcount(NamedTuple):
    terminals: int
    offline: int


def headcount(cohort: Cohort) -> Headcount:
    terminals = Terminal.objects.filter(cohort.terminal_filter())
    return Headcount(**terminals.aggregate(terminals=Count("id"), offline=Count("id", filter=is_offline())))


def get_fleet_snapshot(args: Cohort) -> FleetSnapshot:
    """How many terminals of a cohort are online now, in all and by area, carrier and model."""
    columns = attribute_columns(["area", "carrier", "model"])
    terminals = Terminal.objects.filter(args.terminal_filter())
    rows = terminals.values_list(*columns.values()).annotate(count=Count("id"), dark=Count("id", filter=is_offline()))
    total, offline = Counter[tuple[str, str | None]](), Counter[tuple[str, str | None]]()
    for *values, count, dark in rows.order_by():
        for key in zip(columns, values, strict=True):
            total[key] += count
            offline[key] += dark
    counts = headcount(args)
    if unmarked := present(Terminal, "status") and terminals.filter(is_offline(), status="online").count():
        note(f"The TMS still marks {unmarked:,} of the offline terminals online, though it no longer hears them.")
    return FleetSnapshot(
        **counts._asdict(),
        online=counts.terminals - counts.offline,
        shares=[
            Share(attribute=name, value=value, terminals=total[name, value], offline=offline[name, value])
            for name, value in sorted(total, key=lambda key: (key[0], -offline[key], key[1] or ""))
        ],
    )


class Gap(Row):
    serial_number: str
    at: datetime
    back_at: datetime | None
    minutes: int
    habitual: bool = Field(description="it goes offline at about this time on other days too")


class Burst(Row):
    first_drop: datetime
    last_drop: datetime
    terminals: int
    usual: float = Field(description="how many would drop in as long a time on another day")
    half_back_at: datetime | None


class HeartbeatGaps(Result):
    terminals: int
    dropped: int = Field(description="terminals that went offline, habits aside")
    usual: float = Field(description="the same, in these hours on other days")
    habitual: int = Field(description="terminals that went offline only as they do on other days, as at closing")
    days_compared: int
    bursts: list[Burst]
    gaps: list[Gap]

    def summary(self) -> str:
        return (
            f"{self.dropped:,} of {wording.count(self.terminals, 'terminal')} dropped, against {self.usual:g} on a "
            f"usual day, in {wording.count(len(self.bursts), 'burst')}; {self.habitual:,} more closed as usual."
        )


def get_heartbeat_gaps(args: CohortWindow) -> HeartbeatGaps:
    """When a cohort's terminals went offline, against the same hours on other days, with any bursts, strongest first.

    Start here to learn whether there was an outage and exactly when.
    """
    start, end = args.start - BURST_MARGIN, args.end + BURST_MARGIN
    drops, other_days = drops_between(start, end, args), OtherDays(start, end, args)
    habits = habits_among(drops, args, other_days)
    unusual, rate = _without_flapping([drop for drop in drops if drop not in habits]), other_days.usual_rate()
    times = [drop.at.timestamp() for drop in unusual]
    bursts = [
        _burst(found, unusual[bisect_left(times, found.first) : bisect_right(times, found.last)])
        for found in find_event_bursts(times, rate, (end - start).total_seconds())
    ]
    inside = [drop for drop in drops if args.start <= drop.at < args.end]
    dropped = {drop.serial_number for drop in inside if drop not in habits}
    return HeartbeatGaps(
        terminals=Terminal.objects.filter(args.terminal_filter()).count(),
        dropped=len(dropped),
        usual=round(rate * (args.end - args.start).total_seconds(), 1),
        habitual=len({drop.serial_number for drop in inside} - dropped),
        days_compared=other_days.days,
        bursts=[burst for burst in bursts if burst.terminals > 1 and burst.first_drop < args.end],
        gaps=[
            Gap(**drop._asdict(), minutes=drop.length() // timedelta(minutes=1), habitual=drop in habits)
            for drop in sorted(inside, key=habits.__contains__)[shown()]
        ],
    )


class CurvePoint(Row):
    at: datetime
    offline: int


class OutageCurve(Result):
    terminals: int
    peak: int
    points: list[CurvePoint] = Field(description="evenly spaced, each with the most that were down since the last")

    def summary(self) -> str:
        return f"At the worst, {self.peak:,} of {wording.count(self.terminals, 'terminal')} were down at once."


def get_outage_curve(args: CohortWindow) -> OutageCurve:
    """How many of a cohort's terminals were down as a window went by. Only drops within it count, closings aside."""
    every = drops_between(args.start, args.end, args)
    drops = set(every) - habits_among(every, args)
    changes = deque(
        sorted([*((drop.at, 1) for drop in drops), *((drop.back_at, -1) for drop in drops if drop.back_at)])
    )
    step = timedelta(minutes=ceil((args.end - args.start) / timedelta(minutes=CURVE_STEPS)))
    points, down = [CurvePoint(at=args.start, offline=0)], 0
    while points[-1].at < args.end:
        at, most = min(points[-1].at + step, args.end), down
        while changes and changes[0][0] <= at:
            down += changes.popleft()[1]
            most = max(most, down)
        points.append(CurvePoint(at=at, offline=most))
    terminals = Terminal.objects.filter(args.terminal_filter()).count()
    return OutageCurve(terminals=terminals, peak=max(point.offline for point in points), points=points)


def _without_flapping(drops: list[Drop]) -> list[Drop]:
    """A terminal that keeps dropping is one event, not a burst."""
    latest: dict[str, datetime] = {}
    kept = []
    for drop in drops:
        if drop.serial_number not in latest or drop.at - latest[drop.serial_number] > timedelta(hours=1):
            kept.append(drop)
        latest[drop.serial_number] = drop.at
    return kept


def _burst(found: EventBurst, drops: list[Drop]) -> Burst:
    members = first_of_each(drops).values()
    returns = sorted(drop.back_at for drop in members if drop.back_at)
    half = (len(members) - 1) // 2
    return Burst(
        first_drop=drops[0].at,
        last_drop=drops[-1].at,
        terminals=len(members),
        usual=round(found.expected, 1),
        half_back_at=returns[half] if half < len(returns) else None,
    )


def online_history(online_now: int, step: timedelta, steps: int) -> list[tuple[datetime, int]]:
    """Oldest first. Walks back from the present through the drops and returns."""
    start = clock.now() - steps * step
    earlier = StatusLog.unscoped.filter(serial_number=OuterRef("serial_number"), logged_at__lte=start)
    at_start = Subquery(earlier.order_by("-logged_at", "-id").values("status")[:1])
    logs = StatusLog.objects.filter(logged_at__gt=start).order_by("logged_at", "id")
    rows = list(logs.values_list("serial_number", "status", "logged_at", at_start))
    unlogged = unlogged_drops(start + timedelta.resolution, clock.now(), Cohort())
    gains = Counter[int]()
    is_online: dict[str, bool] = {}
    for serial, status, at, first in [*rows, *((drop.serial_number, "offline", drop.at, None) for drop in unlogged)]:
        was_online = is_online.get(serial, first != "offline")
        is_online[serial] = status == "online"
        gains[(at - start - timedelta.resolution) // step] += is_online[serial] - was_online
    counts = accumulate((gains[index] for index in range(steps)), initial=online_now - gains.total())
    return [(start + index * step, count) for index, count in enumerate(counts)]
