"""A cohort of terminals as a whole: how it stands now, and when it dropped."""

from collections import Counter
from datetime import datetime, timedelta
from itertools import accumulate
from math import ceil
from typing import NamedTuple

from django.db.models import Count, OuterRef, Subquery
from pydantic import Field

from apps.analysis.event_bursts import EventBurst, find_event_bursts
from apps.core import clock, wording
from apps.estate.facts import frames
from apps.estate.facts.arrays import np
from apps.estate.facts.cohorts import Cohort, attribute_columns
from apps.estate.facts.extracts.shapes import Span
from apps.estate.facts.fleet.offline import Drops, OtherDays, are_habits, drops_between, is_offline, unlogged_drops
from apps.estate.facts.frames import NULL, TICK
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
    is_habit = are_habits(drops, args, other_days)
    unusual, rate = _without_flapping(drops[~is_habit]), other_days.usual_rate()
    times = unusual.times / 10**6
    bursts = [
        _burst(found, unusual[(found.first <= times) & (times <= found.last)])
        for found in find_event_bursts(times.tolist(), rate, (end - start).total_seconds())
    ]
    is_inside = frames.is_within(drops.times, [Span(args.start, args.end)])
    dropped = len(frames.distinct(drops.terminals[is_inside & ~is_habit]))
    gaps = [
        Gap(**drop._asdict(), minutes=drop.length() // timedelta(minutes=1), habitual=habitual)
        for habitual in (False, True)
        for drop in drops[is_inside & (is_habit == habitual)].listed(shown().stop)
    ]
    return HeartbeatGaps(
        terminals=args.size(),
        dropped=dropped,
        usual=round(rate * (args.end - args.start).total_seconds(), 1),
        habitual=len(frames.distinct(drops.terminals[is_inside])) - dropped,
        days_compared=other_days.days,
        bursts=[burst for burst in bursts if burst.terminals > 1 and burst.first_drop < args.end],
        gaps=gaps[shown()],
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
    drops = every[~are_habits(every, args)]
    returns = drops.returns[drops.returns != NULL]
    times, changes = np.append(returns, drops.times), np.repeat([-1, 1], [len(returns), len(drops)])
    order = np.argsort(times, kind="stable")
    times, down = times[order], np.append(0, changes[order].cumsum())
    step = timedelta(minutes=ceil((args.end - args.start) / timedelta(minutes=CURVE_STEPS)))
    points, passed = [CurvePoint(at=args.start, offline=0)], 0
    while points[-1].at < args.end:
        at = min(points[-1].at + step, args.end)
        before, passed = passed, int(times.searchsorted(frames.ticks(at), "right"))
        points.append(CurvePoint(at=at, offline=int(down[before : passed + 1].max())))
    return OutageCurve(terminals=args.size(), peak=max(point.offline for point in points), points=points)


def _without_flapping(drops: Drops) -> Drops:
    """A terminal that keeps dropping is one event, not a burst."""
    own = drops[order := np.argsort(drops.terminals, kind="stable")]
    is_first = np.diff(own.terminals, prepend=-1) != 0
    return drops[np.sort(order[is_first | (np.diff(own.times, prepend=0) > timedelta(hours=1) // TICK)])]


def _burst(found: EventBurst, drops: Drops) -> Burst:
    members = drops.first_of_each()
    returns, half = np.sort(members.returns[members.returns != NULL]), (len(members) - 1) // 2
    first, last = frames.moments(drops.times[[0, -1]])
    return Burst(
        first_drop=first,
        last_drop=last,
        terminals=len(members),
        usual=round(found.expected, 1),
        half_back_at=frames.moments(returns[[half]])[0] if half < len(returns) else None,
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
