"""The fleet's silences as they are watched: who is dark, who keeps dropping, and who is late to come back."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from django.db.models import Count, Max, Sum

from apps.core import clock
from apps.estate.facts.arrays import np
from apps.estate.facts.cohorts import Cohort, Listed
from apps.estate.facts.fleet import habits, offline
from apps.estate.facts.fleet.offline import MOST_LISTED
from apps.estate.identity import having
from apps.estate.models import StatusLog, Terminal

OUT_OF_USE_AFTER = timedelta(days=7)
FLAPPING_WINDOW = timedelta(hours=2)
DROPS_TO_FLAP, DROPS_TO_FLAP_ON = 4, 2  # in that window
DAILY_DROPS_TO_FLAP = 3  # over a longer one
LONGEST_FLAP_MINUTES = 120
DROPS_OF_A_RELAPSE = 3  # after a remedy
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
        for drop in offline.drops_between(since, clock.now() + offline.SECOND, cohort).listed():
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
    ended = [
        (make, offline.Drop(serial, at, end))
        for (serial, make), own in changes.items()
        for (status, at), (_, end) in pairwise(own)
        if status == "offline"
    ]
    marks = offline.Drops.of([drop for _, drop in ended]).marks()
    lengths: dict[Make, list[timedelta]] = {make: [] for _, make in changes}
    for (make, drop), is_habit in zip(ended, habits.recurs(marks, np.sort(marks)).tolist(), strict=True):
        if BLIP <= drop.length() <= REPAIR and not is_habit:
            lengths[make].append(drop.length())
    return defaultdict(list, lengths)
