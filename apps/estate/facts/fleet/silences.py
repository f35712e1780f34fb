"""The fleet's silences as they are watched: who is dark, who keeps dropping, and who is late to come back."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, timedelta
from functools import reduce
from itertools import pairwise
from operator import or_
from statistics import median_low
from typing import NamedTuple

from django.db.models import Count, Max, Q, Sum

from apps.core import clock
from apps.estate.facts.cohorts import Cohort, Listed
from apps.estate.facts.fleet import offline
from apps.estate.facts.fleet.offline import COMPARED_DAYS, HABIT_REACH, LONGEST_CLOSING, MOST_LISTED, Drop
from apps.estate.identity import having
from apps.estate.models import StatusLog, Terminal

DAY = timedelta(days=1)
LEAST_LATENESS = timedelta(minutes=45)
SPREADS_TOLERATED = 3
OUT_OF_USE_AFTER = timedelta(days=7)
FLAPPING_WINDOW = timedelta(hours=2)
DROPS_TO_FLAP, DROPS_TO_FLAP_ON = 4, 2  # in that window
DAILY_DROPS_TO_FLAP = 3  # over a longer one
BLIP, REPAIR = timedelta(minutes=5), timedelta(hours=4)  # a silence that ends unaided lies between these
MOST_LOGS = 300_000

Make = tuple[str | None, str | None]  # model and connectivity


class Dark(NamedTuple):
    is_marked: bool
    heart: datetime | None
    is_just_logged: bool


def dark_terminals() -> dict[str, Dark]:
    """Every terminal that is offline."""
    logged = set(offline.just_logged(clock.now()).values_list("serial_number", flat=True))
    rows = Terminal.objects.filter(offline.is_offline()).values_list("serial_number", "status", "heart")
    return {serial: Dark(status == "offline", heart, serial in logged) for serial, status, heart in rows}


def darkness_marker(now: datetime) -> object:
    """Changes when `dark_terminals` does, and is cheaper."""
    dark = Terminal.objects.filter(offline.is_offline()).aggregate(Count("id"), Sum("id"), Max("heart"))
    return dark, offline.just_logged(now).aggregate(Sum("id"))


def last_heartbeats(serials: Iterable[str]) -> dict[str, datetime]:
    hearts = Terminal.objects.exclude(heart=None).values_list("serial_number", "heart")
    return dict(having(hearts, "serial_number", serials))


def last_returns(serials: Iterable[str], start: datetime, end: datetime) -> dict[str, datetime]:
    rows = StatusLog.objects.filter(status="online", logged_at__range=(start, end))
    return dict(having(rows.values_list("serial_number").annotate(Max("logged_at")), "serial_number", serials))


def repeaters(now: datetime) -> list[tuple[str, int]]:
    """Those that may be flapping, each with its number of "offline" rows."""
    rows = offline.offline_rows(Cohort()).filter(logged_at__range=(now - FLAPPING_WINDOW, now))
    return sorted(rows.values_list("serial_number").annotate(rows=Count("id")).filter(rows__gte=DROPS_TO_FLAP_ON))


def drop_times(serials: Sequence[str], since: datetime) -> dict[str, list[datetime]]:
    """Up to now, oldest first."""
    times = defaultdict(list)
    for start in range(0, len(serials), MOST_LISTED):
        cohort = Listed(serials=frozenset(serials[start : start + MOST_LISTED]))
        for drop in offline.drops_between(since, clock.now() + offline.SECOND, cohort):
            times[drop.serial_number].append(drop.at)
    return times


def unaided_silences(since: datetime, helped: Collection[str]) -> dict[Make, list[timedelta]]:
    """How long those lasted that have ended, usual closings aside."""
    logs = StatusLog.objects.filter(logged_at__range=(since, clock.now())).order_by("-logged_at", "-id")
    rows = logs.values_list("serial_number", "terminal__model", "terminal__connectivity", "status", "logged_at")
    changes: dict[tuple[str, Make], list[tuple[str, datetime]]] = defaultdict(list)
    for serial, model, connectivity, status, at in reversed(list(rows[:MOST_LOGS])):
        own = changes[serial, (model, connectivity)]
        if serial not in helped and not (own and own[-1][0] == status):
            own.append((status, at))
    lengths: dict[Make, list[timedelta]] = defaultdict(list)
    for (_, make), own in changes.items():
        ended = {offline.wall_seconds(at): end - at for (status, at), (_, end) in pairwise(own) if status == "offline"}
        lengths[make] += [
            length for at, length in ended.items() if BLIP <= length <= REPAIR and not offline.recurs(at, ended)
        ]
    return lengths


def closed_as_usual(drops: Iterable[Drop]) -> set[str]:
    """Of offline terminals' drops. No shop stays shut for longer than LONGEST_HABIT."""
    recent = (drop for drop in drops if clock.now() - drop.at < offline.LONGEST_HABIT)
    return {drop.serial_number for drop in offline.usual_closings(recent)}


def overdue_times(drops: Sequence[Drop]) -> dict[str, datetime]:
    """For each habitual drop, when it will have stayed dark well past its usual opening."""
    times: dict[str, datetime] = {}
    for batch in offline.batches(drops):
        cohort = Listed(serials=frozenset(drop.serial_number for drop in batch))
        closings = _earlier_closings(batch[0].at, batch[-1].at, cohort)
        times |= {drop.serial_number: _overdue_at(drop, closings[drop.serial_number]) for drop in batch}
    return times


def _earlier_closings(first: datetime, last: datetime, cohort: Cohort) -> dict[str, list[tuple[datetime, datetime]]]:
    reach = timedelta(seconds=HABIT_REACH)
    since, until = clock.local(first - reach), clock.local(last + reach)
    windows = [Q(logged_at__range=(since + days * DAY, until + days * DAY)) for days in COMPARED_DAYS if days < 0]
    closings = defaultdict(list)
    rows = offline.offline_rows(cohort).filter(reduce(or_, windows))
    for serial, at, back_at in rows.values_list("serial_number", "logged_at", offline.back_at()):
        if back_at:
            closings[serial].append((at, back_at))
    return closings


def _overdue_at(drop: Drop, closings: list[tuple[datetime, datetime]]) -> datetime:
    """By the same weekday where that stays shut for longer, as before a day off."""
    openings: dict[int, datetime] = {}
    for at, back_at in closings:
        days = round((drop.at - at) / DAY)
        if abs(drop.at - at - days * DAY).total_seconds() <= HABIT_REACH:
            opening = clock.as_utc(clock.local(back_at) + days * DAY)
            openings[days] = max(opening, openings.get(days, opening))
    if not openings:
        return drop.at + LONGEST_CLOSING
    usual = median_low(openings.values())
    spread = median_low(abs(opening - usual) for opening in openings.values())
    if len(weekly := [opening for days, opening in openings.items() if days % 7 == 0]) > 1:
        usual = max(usual, median_low(weekly))
    return max(usual, drop.at) + max(LEAST_LATENESS, SPREADS_TOLERATED * spread)
