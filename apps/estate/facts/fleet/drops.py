"""When terminals went offline, and whether they do so at that time of day anyway."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from datetime import datetime, timedelta
from functools import reduce
from operator import attrgetter, or_
from typing import NamedTuple

from django.db.models import Min, OuterRef, Q, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce

from apps.core import clock
from apps.estate.facts.cohorts import Cohort, Listed
from apps.estate.facts.reading import once
from apps.estate.identity import having
from apps.estate.models import StatusLog

HOUR, DAY = 3600, 86400
# The week before, the days after where they have passed, and the same weekday further back.
COMPARED_DAYS = (-21, -14, -7, -6, -5, -4, -3, -2, -1, 1, 2, 3, 4, 7)
HABIT_REACH = 1.5 * HOUR
HABIT_SLACK = 20 * 60
DAYS_FOR_A_HABIT = 4
WEEKS_FOR_A_HABIT = 3
MOST_LISTED = 900  # terminals; for more, it is quicker to go by time than to look each one up


class Drop(NamedTuple):
    serial_number: str
    at: datetime
    back_at: datetime | None

    def length(self) -> timedelta:
        return (self.back_at or max(clock.now(), self.at)) - self.at


def offline_rows(cohort: Cohort) -> QuerySet[StatusLog]:
    rows = StatusLog.objects.filter(status="offline")
    return rows.filter(serial_number__in=cohort.serial_numbers()) if cohort.terminal_filter() else rows


@once
def _known_drops() -> dict[int, Drop | None]:
    """By the id of an offline row. Each costs two look-ups, and one investigation's windows overlap."""
    return {}


@once
def _known_habits() -> dict[Drop, bool]:
    return {}


def drops_between(start: datetime, end: datetime, cohort: Cohort) -> list[Drop]:
    """Oldest first, without the rows that only repeat an earlier "offline"."""
    rows, known = offline_rows(cohort).filter(logged_at__gte=start, logged_at__lt=end), _known_drops()
    ids = list(rows.values_list("id", flat=True))
    own = StatusLog.unscoped.filter(serial_number=OuterRef("serial_number"))
    previous = own.filter(logged_at__lt=OuterRef("logged_at")).order_by("-logged_at").values("status")[:1]
    back = own.filter(status="online", logged_at__gte=OuterRef("logged_at")).order_by("logged_at").values("logged_at")
    details = (
        StatusLog.unscoped.alias(previous=Coalesce(Subquery(previous), Value("online")))
        .exclude(previous="offline")
        .values_list("id", "serial_number", "logged_at", Subquery(back[:1]))
    )
    new = set(ids) - known.keys()
    known |= dict.fromkeys(new) | {row[0]: Drop(*row[1:]) for row in having(details, "id", new)}
    return sorted(set(filter(None, map(known.get, ids))), key=attrgetter("at", "serial_number"))


def habits_among(drops: Sequence[Drop], cohort: Cohort, other_days: "OtherDays | None" = None) -> set[Drop]:
    """Give the drops oldest first, and `other_days` if those have been read already."""
    known = _known_habits()
    if new := [drop for drop in drops if drop not in known]:
        if len(new) <= MOST_LISTED:
            cohort = Listed(serials=frozenset(drop.serial_number for drop in new))
        other_days = other_days or OtherDays(new[0].at, new[-1].at + timedelta(seconds=1), cohort)
        known |= {drop: other_days.is_habit(drop) for drop in new}
    return set(filter(known.get, drops))


def first_of_each(drops: Iterable[Drop]) -> dict[str, Drop]:
    first: dict[str, Drop] = {}
    for drop in drops:
        first.setdefault(drop.serial_number, drop)
    return first


class OtherDays:
    """What a cohort did in the same hours on other days."""

    def __init__(self, start: datetime, end: datetime, cohort: Cohort) -> None:
        self._length = (end - start).total_seconds()
        log_begins = StatusLog.unscoped.aggregate(first=Min("logged_at"))["first"] or start
        # Days are counted in business time, so that a closing hour holds across a change of clocks.
        shifted = ([clock.local(edge) + timedelta(days=days) for edge in (start, end)] for days in COMPARED_DAYS)
        self._windows = [(since, until) for since, until in shifted if until > log_begins and since < clock.now()]
        reach = timedelta(seconds=HABIT_REACH)
        ranges = [Q(logged_at__gte=since - reach, logged_at__lt=until + reach) for since, until in self._windows]
        rows = offline_rows(cohort).filter(reduce(or_, ranges, Q(pk__in=[])))
        self._times: dict[str, list[float]] = defaultdict(list)
        for serial, at in rows.values_list("serial_number", "logged_at"):
            self._times[serial].append(_wall_seconds(at))

    def is_habit(self, drop: Drop) -> bool:
        """By the compared days alone, so that the answer does not depend on the window."""
        return self._recurs(drop.serial_number, _wall_seconds(drop.at), COMPARED_DAYS)

    def usual_rate(self) -> float:
        """Drops a second, habits aside. The worst quarter of the days is left out, since they may hold outages."""
        strays = [time for serial in self._times for time in self._spaced(serial) if not self._recurs(serial, time)]
        edges = [(_wall_seconds(since), _wall_seconds(until)) for since, until in self._windows]
        strays.sort()
        counts = sorted(bisect_left(strays, until) - bisect_left(strays, since) for since, until in edges)
        calm = counts[: len(counts) - len(counts) // 4]
        return (sum(calm) + 1) / (max(len(calm), 1) * self._length)

    @property
    def days(self) -> int:
        return len(self._windows)

    def _spaced(self, serial: str) -> list[float]:
        times = sorted(self._times[serial])
        return [time for before, time in zip([-HOUR, *times], times, strict=False) if time - before >= HOUR]

    def _recurs(self, serial: str, time: float, on_days: Container[int] | None = None) -> bool:
        others = self._times.get(serial, ())
        if len(others) < WEEKS_FOR_A_HABIT:
            return False
        offsets: dict[int, float] = {}
        for other in others:
            days = round((other - time) / DAY)
            offset = other - time - days * DAY
            if days and abs(offset) <= abs(offsets.get(days, HABIT_REACH)) and (not on_days or days in on_days):
                offsets[days] = offset
        if len(offsets) < DAYS_FOR_A_HABIT and sum(days % 7 == 0 for days in offsets) < WEEKS_FOR_A_HABIT:
            return False
        earliest, latest = min(offsets.values()), max(offsets.values())
        slack = max(HABIT_SLACK, (latest - earliest) / 2)
        return earliest - slack <= 0 <= latest + slack


def _wall_seconds(moment: datetime) -> float:
    return moment.timestamp() + (clock.local(moment).utcoffset() or timedelta()).total_seconds()
