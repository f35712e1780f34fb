"""The one definition each of "offline", of a "drop" and of a "usual closing"."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import reduce
from operator import attrgetter, or_
from statistics import median_low
from typing import NamedTuple

from django.db.models import Case, Exists, F, Min, OuterRef, Q, QuerySet, Subquery, Value, When

from apps.core import clock
from apps.estate.facts import frames
from apps.estate.facts.arrays import Numbers, np
from apps.estate.facts.cohorts import Cohort, Listed
from apps.estate.facts.extracts.shapes import Span
from apps.estate.facts.fleet import habits, log
from apps.estate.facts.fleet.habits import DAY, HABIT_REACH, HOUR
from apps.estate.facts.reading import note, once, present
from apps.estate.identity import having
from apps.estate.models import StatusLog, Terminal

SILENT_AFTER = timedelta(minutes=5)
LAST_GASP = timedelta(minutes=1)  # a heartbeat may be written just after the drop that ended it
EPOCH, SECOND = datetime(1970, 1, 2, tzinfo=UTC), timedelta(seconds=1)
# The week before, the days after where they have passed, and the same weekday further back.
COMPARED_DAYS = (-21, -14, -7, -6, -5, -4, -3, -2, -1, 1, 2, 3, 4, 7)
LONGEST_CLOSING = timedelta(hours=24)
LONGEST_HABIT = timedelta(days=4)  # a long weekend
LEAST_LATENESS = timedelta(minutes=45)  # in opening
SPREADS_TOLERATED = 3
SHORTEST_NIGHT = timedelta(hours=8)
WIDEST_BATCH = timedelta(hours=6)
MOST_LISTED = frames.FEW_KEYS  # terminals; for more, it is quicker to go by time than to look each one up


def is_offline(path: str = "") -> Q:
    """A terminal is offline if the TMS marks it so, has just logged it so, or has not heard it for SILENT_AFTER.

    With no heartbeat on record, it is offline unless it is marked online. Any other is online: negate this.
    `path` leads from the queried model to its terminal, as in "terminal__".
    """
    now, status, heart = clock.now(), f"{path}status", f"{path}heart"
    if not present(Terminal, "heart"):
        return ~Q(**{status: "online"})
    condition = Q(**{f"{heart}__lt": now - SILENT_AFTER})
    if present(Terminal, "status"):
        condition |= Q(**{status: "offline"}) | (Q(**{f"{heart}__isnull": True}) & ~Q(**{status: "online"}))
    if len(present(StatusLog, "serial_number", "status", "logged_at")) == 3:
        condition |= Q(**{f"{path}serial_number__in": just_logged(now).values("serial_number")})
    return condition


def status_now(path: str = "") -> Case:
    """`is_offline` as an annotation: "offline" or "online"."""
    return Case(When(is_offline(path), then=Value("offline")), default=Value("online"))


def offline_among(serials: Iterable[str]) -> set[str]:
    offline = Terminal.objects.filter(is_offline()).values_list("serial_number", flat=True)
    return set(having(offline, "serial_number", serials))


def just_logged(now: datetime) -> QuerySet[StatusLog]:
    """The log may be ahead of the terminal's own row. After this long, the heartbeat tells."""
    rows = StatusLog.unscoped.filter(status="offline", logged_at__range=(now - SILENT_AFTER - LAST_GASP, now))
    unheard = Q(terminal__heart=None) | Q(terminal__heart__lte=F("logged_at") + LAST_GASP)
    after = Q(logged_at__gt=OuterRef("logged_at")) | Q(id__gt=OuterRef("id"))
    return rows.filter(unheard, ~Exists(_returns().filter(after, logged_at__lte=now)))


class Drop(NamedTuple):
    """A change to offline in the status log or, for an offline terminal that has none, its last heartbeat."""

    serial_number: str
    at: datetime
    back_at: datetime | None

    def length(self) -> timedelta:
        return (self.back_at or max(clock.now(), self.at)) - self.at


def back_at() -> Subquery:
    """For the status log: when the terminal was next logged online."""
    return Subquery(_returns().order_by("logged_at").values("logged_at")[:1])


def _returns() -> QuerySet[StatusLog]:
    own = StatusLog.unscoped.filter(serial_number=OuterRef("serial_number"))
    return own.filter(status="online", logged_at__gte=OuterRef("logged_at"))


def offline_rows(cohort: Cohort) -> QuerySet[StatusLog]:
    rows = StatusLog.objects.filter(status="offline")
    return rows.filter(serial_number__in=cohort.serial_numbers()) if cohort.terminal_filter() else rows


def current_drops(hearts: Mapping[str, datetime | None]) -> list[Drop]:
    """Given offline terminals' last heartbeats: each one's first "offline" row since, or else that heartbeat.

    One that was never heard and never logged has not dropped.
    """
    now = clock.now()
    known_online = {serial: heart - LAST_GASP if heart else EPOCH for serial, heart in hearts.items()}
    lately = {serial for serial, at in known_online.items() if at > now - timedelta(days=1)}
    logged: dict[str, datetime] = {}
    for serials in filter(None, (lately, hearts.keys() - lately)):
        rows = StatusLog.objects.filter(logged_at__range=(min(known_online[serial] for serial in serials), now))
        changes = having(rows.values_list("logged_at", "id", "serial_number", "status"), "serial_number", serials)
        for at, _, serial, status in sorted(changes):
            if status == "online":
                logged.pop(serial, None)
            elif at >= known_online.get(serial, at):
                logged.setdefault(serial, at)
    return [Drop(serial, at, None) for serial, heart in hearts.items() if (at := logged.get(serial, heart))]


def unlogged_drops(start: datetime, end: datetime, cohort: Cohort) -> list[Drop]:
    """Of the terminals that are offline while the status log still has them online."""
    silent = {serial: heart for serial, heart in last_heard(cohort.alone()).items() if start <= heart < end}
    own = StatusLog.unscoped.filter(serial_number=OuterRef("serial_number"), logged_at__lte=clock.now())
    latest = Subquery(own.order_by("-logged_at", "-id").values("status")[:1])
    rows = having(Terminal.unscoped.values_list("serial_number", latest), "serial_number", silent)
    return [Drop(serial, silent[serial], None) for serial, logged in rows if logged != "offline"]


@once
def last_heard(cohort: Cohort) -> dict[str, datetime]:
    """Of its terminals that are offline. No index leads to them."""
    if not present(Terminal, "heart"):
        return {}
    rows = Terminal.objects.filter(cohort.terminal_filter(), is_offline(), heart__isnull=False)
    return {serial: heart for serial, heart in rows.values_list("serial_number", "heart") if heart}


@once
def _known_habits() -> dict[Drop, bool]:
    return {}


def drops_between(start: datetime, end: datetime, cohort: Cohort) -> list[Drop]:
    """Oldest first. Just those of terminals that are offline now have no `back_at`."""
    terminals, times, returns = log.changes_to_offline(start, end, cohort)
    logged = _with_returns(list(map(Drop, frames.texts(terminals), frames.moments(times), frames.moments(returns))))
    if unlogged := unlogged_drops(start, end, cohort):
        note("The status log lacks some drops, which are timed by the terminal's last heartbeat.")
    return sorted({*logged, *unlogged}, key=attrgetter("at", "serial_number"))


def _with_returns(drops: list[Drop]) -> list[Drop]:
    """A terminal that is online has come back, by its last heartbeat at the latest, whatever the log says."""
    away = {drop.serial_number for drop in drops if not drop.back_at}
    if not away or not present(Terminal, "heart"):
        return drops
    online = Terminal.objects.exclude(is_offline()).values_list("serial_number", "heart")
    heard = dict(having(online, "serial_number", away))
    for place, drop in enumerate(drops):
        if not drop.back_at and (heart := heard.get(drop.serial_number)) and heart > drop.at:
            note("The status log lacks some returns, which may have come earlier than is said.")
            drops[place] = drop._replace(back_at=heart)
    return drops


def usual_closings(drops: Iterable[Drop]) -> set[Drop]:
    """Those that the terminal makes at about that time on other days too, unless it then fails to open."""
    return {drop for batch in batches(drops) for drop in habits_among(batch, Cohort())}


def batches(drops: Iterable[Drop]) -> list[list[Drop]]:
    """Oldest first, each near enough in time and few enough to be compared with other days in one query."""
    found: list[list[Drop]] = []
    for drop in sorted(drops, key=attrgetter("at")):
        if not found or len(found[-1]) == MOST_LISTED or drop.at - found[-1][0].at > WIDEST_BATCH:
            found.append([])
        found[-1].append(drop)
    return found


def habits_among(drops: Sequence[Drop], cohort: Cohort, other_days: "OtherDays | None" = None) -> set[Drop]:
    """`usual_closings` for one cohort and window: give the drops oldest first, and any `other_days` read already."""
    timely = _at_usual_hours(drops, cohort, other_days)
    doubtful = [drop for drop in timely if drop.length() > (LONGEST_CLOSING if drop.back_at else SHORTEST_NIGHT)]
    return timely - {
        drop for drop, overdue_at in overdue_times(doubtful).items() if drop.at + drop.length() > overdue_at
    }


def _at_usual_hours(drops: Sequence[Drop], cohort: Cohort, other_days: "OtherDays | None" = None) -> set[Drop]:
    known = _known_habits()
    if new := [drop for drop in drops if drop not in known]:
        if len(new) <= MOST_LISTED:
            cohort = Listed(serials=frozenset(drop.serial_number for drop in new))
        other_days = other_days or OtherDays(new[0].at, new[-1].at + SECOND, cohort)
        known |= zip(new, other_days.are_habits(new), strict=True)
    return set(filter(known.get, drops))


def closed_as_usual(drops: Iterable[Drop]) -> set[str]:
    """By the hour of closing alone, for whoever then watches `overdue_times`."""
    recent = (drop for drop in drops if clock.now() - drop.at < LONGEST_HABIT)
    return {drop.serial_number for batch in batches(recent) for drop in _at_usual_hours(batch, Cohort())}


def overdue_times(drops: Iterable[Drop]) -> dict[Drop, datetime]:
    """For each habitual drop, when it will have stayed dark well past its usual opening."""
    times: dict[Drop, datetime] = {}
    for batch in batches(drops):
        cohort = Listed(serials=frozenset(drop.serial_number for drop in batch))
        closings = _earlier_closings(batch[0].at, batch[-1].at, cohort)
        times |= {drop: _overdue_at(drop, closings[drop.serial_number]) for drop in batch}
    return times


def _earlier_closings(first: datetime, last: datetime, cohort: Cohort) -> dict[str, list[tuple[datetime, datetime]]]:
    reach = timedelta(seconds=HABIT_REACH)
    since, until = clock.local(first - reach), clock.local(last + reach)
    windows = [
        Q(logged_at__range=(since + timedelta(days=days), until + timedelta(days=days)))
        for days in COMPARED_DAYS
        if days < 0
    ]
    closings = defaultdict(list)
    rows = offline_rows(cohort).filter(reduce(or_, windows))
    for serial, at, opened_at in rows.values_list("serial_number", "logged_at", back_at()):
        if opened_at:
            closings[serial].append((at, opened_at))
    return closings


def _overdue_at(drop: Drop, closings: list[tuple[datetime, datetime]]) -> datetime:
    """By the same weekday where that stays shut for longer, as before a day off."""
    openings: dict[int, datetime] = {}
    for at, back_at in closings:
        days = round((drop.at - at).total_seconds() / DAY)
        if abs(drop.at - at - timedelta(days=days)).total_seconds() <= HABIT_REACH:
            opening = clock.as_utc(clock.local(back_at) + timedelta(days=days))
            openings[days] = max(opening, openings.get(days, opening))
    if not openings:
        return drop.at + LONGEST_CLOSING
    usual = median_low(openings.values())
    spread = median_low(abs(opening - usual) for opening in openings.values())
    if len(weekly := [opening for days, opening in openings.items() if days % 7 == 0]) > 1:
        usual = max(usual, median_low(weekly))
    return max(usual, drop.at) + max(LEAST_LATENESS, SPREADS_TOLERATED * spread)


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
        spans = [Span(since - reach, until + reach) for since, until in self._windows]
        self._marks = np.sort(habits.marks(*log.went_offline(spans, cohort)))

    def are_habits(self, drops: Sequence[Drop]) -> list[bool]:
        """By the compared days alone, so that the answer does not depend on the window."""
        return list(habits.recurs(marks_of(drops), self._marks, COMPARED_DAYS).tolist())

    def usual_rate(self) -> float:
        """Drops a second, habits aside. The worst quarter of the days is left out, since they may hold outages."""
        spaced = self._marks[np.diff(self._marks, prepend=-HOUR) >= HOUR]
        strays = np.sort(habits.seconds_of(spaced[~habits.recurs(spaced, self._marks)]))
        edges = np.array([frames.ticks(edge) for window in self._windows for edge in window], np.int64)
        counts = sorted(np.diff(strays.searchsorted(habits.wall_seconds(edges)))[::2].tolist())
        calm = counts[: len(counts) - len(counts) // 4]
        return float((sum(calm) + 1) / (max(len(calm), 1) * self._length))

    @property
    def days(self) -> int:
        return len(self._windows)


def marks_of(drops: Sequence[Drop]) -> Numbers:
    times = np.array([frames.ticks(drop.at) for drop in drops], np.int64)
    return habits.marks(frames.numbered([drop.serial_number for drop in drops]), times)
