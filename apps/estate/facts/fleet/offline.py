"""The one definition each of "offline", of a "drop" and of a "usual closing"."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import reduce
from itertools import compress
from operator import attrgetter, or_
from statistics import median_low
from typing import Any, NamedTuple

from django.db.models import Case, Exists, F, Min, OuterRef, Q, QuerySet, Subquery, Value, When

from apps.core import clock
from apps.estate.facts import frames
from apps.estate.facts.arrays import Flags, Numbers, np
from apps.estate.facts.cohorts import Cohort, Listed
from apps.estate.facts.extracts.shapes import Span
from apps.estate.facts.fleet import habits, log
from apps.estate.facts.fleet.habits import DAY, HABIT_REACH, HOUR
from apps.estate.facts.frames import NULL, TICK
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
MOST_LISTED = 900  # terminals; for more, it is quicker to go by time than to look each one up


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


@dataclass(frozen=True)
class Drops:
    """Any number of drops as arrays, oldest first. A whole fleet's would take seconds one by one."""

    terminals: Numbers
    times: Numbers
    returns: Numbers

    @classmethod
    def of(cls, drops: Sequence[Drop]) -> "Drops":
        times = [[frames.ticks(drop.at), frames.ticks(drop.back_at) if drop.back_at else NULL] for drop in drops]
        terminals = frames.numbered([drop.serial_number for drop in drops])
        return cls(terminals, *np.array(times, np.int64).reshape(-1, 2).T)

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, which: Any) -> "Drops":
        return Drops(self.terminals[which], self.times[which], self.returns[which])

    def as_they_are(self) -> list[Drop]:
        return list(map(Drop, frames.texts(self.terminals), frames.moments(self.times), frames.moments(self.returns)))

    def listed(self, most: int | None = None) -> list[Drop]:
        """The first so many, by time and then by serial number."""
        first = self[self.times <= self.times[most]] if most is not None and most < len(self) else self
        return sorted(first.as_they_are(), key=attrgetter("at", "serial_number"))[:most]

    def lengths(self) -> Numbers:
        ends = np.where(self.returns == NULL, np.maximum(frames.ticks(clock.now()), self.times), self.returns)
        return np.asarray(ends - self.times)

    def first_of_each(self) -> "Drops":
        return self[np.sort(np.unique(self.terminals, return_index=True)[1])]

    def marks(self) -> Numbers:
        return habits.marks(self.terminals, self.times)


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
    if cohort.terminal_filter() and not getattr(cohort, "serial_number", None):  # one scan serves every cohort
        members = cohort.members()
        return {serial: heart for serial, heart in last_heard(Cohort()).items() if serial in members}
    rows = Terminal.objects.filter(cohort.terminal_filter(), is_offline(), heart__isnull=False)
    return {serial: heart for serial, heart in rows.values_list("serial_number", "heart") if heart}


def drops_between(start: datetime, end: datetime, cohort: Cohort) -> Drops:
    """Just those of terminals that are offline now have no return."""
    logged = _with_returns(Drops(*log.changes_to_offline(start, end, cohort)))
    if unlogged := Drops.of(unlogged_drops(start, end, cohort)):
        note("The status log lacks some drops, which are timed by the terminal's last heartbeat.")
    rows = np.hstack([[each.returns, each.terminals, each.times] for each in (logged, unlogged)])
    rows = rows[:, np.lexsort(rows)]
    returns, terminals, times = rows[:, np.diff(rows, prepend=-1).any(axis=0)]
    return Drops(terminals, times, returns)


def _with_returns(drops: Drops) -> Drops:
    """A terminal that is online has come back, by its last heartbeat at the latest, whatever the log says."""
    away = drops.terminals[drops.returns == NULL]
    if not len(away) or not present(Terminal, "heart"):
        return drops
    online = Terminal.objects.exclude(is_offline()).exclude(heart=None).values_list("serial_number", "heart")
    heard = dict(having(online, "serial_number", frames.texts(away)))
    hearts = frames.by_text(frames.numbered(heard), list(map(frames.ticks, heard.values())), NULL)[drops.terminals]
    if (is_back := (drops.returns == NULL) & (hearts > drops.times)).any():
        note("The status log lacks some returns, which may have come earlier than is said.")
    return Drops(drops.terminals, drops.times, np.where(is_back, hearts, drops.returns))


def usual_closings(drops: Iterable[Drop]) -> set[Drop]:
    """Those that the terminal makes at about that time on other days too, unless it then fails to open."""
    return {drop for batch in batches(drops) for drop in compress(batch, are_habits(Drops.of(batch), Cohort()))}


def batches(drops: Iterable[Drop]) -> list[list[Drop]]:
    """Oldest first, each near enough in time and few enough to be compared with other days in one query."""
    found: list[list[Drop]] = []
    for drop in sorted(drops, key=attrgetter("at")):
        if not found or len(found[-1]) == MOST_LISTED or drop.at - found[-1][0].at > WIDEST_BATCH:
            found.append([])
        found[-1].append(drop)
    return found


def are_habits(drops: Drops, cohort: Cohort, other_days: "OtherDays | None" = None) -> Flags:
    """`usual_closings` for one cohort and window. Give any `other_days` that have been read already."""
    usual = _at_usual_hours(drops, cohort, other_days)
    longest = np.where(drops.returns == NULL, SHORTEST_NIGHT // TICK, LONGEST_CLOSING // TICK)
    doubtful = drops[places := np.flatnonzero(usual & (drops.lengths() > longest))].as_they_are()
    overdue_at = overdue_times(doubtful)
    usual[places] = [drop.at + drop.length() <= overdue_at[drop] for drop in doubtful]
    return usual


def _at_usual_hours(drops: Drops, cohort: Cohort, other_days: "OtherDays | None" = None) -> Flags:
    if not drops:
        return np.zeros(0, bool)
    if len(drops) <= MOST_LISTED:
        cohort = Listed(serials=frozenset(frames.texts(drops.terminals)))
    first, last = frames.moments(drops.times[[0, -1]])
    return (other_days or OtherDays(first, last + SECOND, cohort)).repeat(drops)


def closed_as_usual(drops: Iterable[Drop]) -> set[str]:
    """By the hour of closing alone, for whoever then watches `overdue_times`."""
    recent = (drop for drop in drops if clock.now() - drop.at < LONGEST_HABIT)
    closings = (compress(batch, _at_usual_hours(Drops.of(batch), Cohort())) for batch in batches(recent))
    return {drop.serial_number for batch in closings for drop in batch}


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

    def repeat(self, drops: Drops) -> Flags:
        """Which are habits. By the compared days alone, so that the answer does not depend on the window."""
        order = np.argsort(marks := drops.marks())  # a search for sorted values is several times as fast
        usual = np.empty(len(drops), bool)
        usual[order] = habits.recurs(marks[order], self._marks, COMPARED_DAYS)
        return usual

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
