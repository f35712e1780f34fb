"""Which terminals have gone dark as they do on other days, and when such a one usually comes back."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from functools import reduce
from operator import or_
from statistics import median_low

from django.db.models import OuterRef, Q, Subquery

from apps.core import clock
from apps.estate.facts.cohorts import Cohort, Listed
from apps.estate.facts.fleet.census import LONGEST_CLOSING
from apps.estate.facts.fleet.offline import COMPARED_DAYS, HABIT_REACH, MOST_LISTED, Drop, OtherDays, offline_rows
from apps.estate.models import StatusLog

DAY, SECOND = timedelta(days=1), timedelta(seconds=1)
LONGEST_HABIT = timedelta(days=4)  # a long weekend
WIDEST_BATCH = timedelta(hours=6)
LEAST_LATENESS = timedelta(minutes=45)
SPREADS_TOLERATED = 3


def habitual(drops: Sequence[Drop]) -> set[str]:
    recent = [drop for drop in drops if clock.now() - drop.at < LONGEST_HABIT]
    found = set()
    for batch, cohort in _batches(recent):
        other_days = OtherDays(batch[0].at, batch[-1].at + SECOND, cohort)
        found |= {drop.serial_number for drop in batch if other_days.is_habit(drop)}
    return found


def overdue_times(drops: Sequence[Drop]) -> dict[str, datetime]:
    """For each habitual drop, when it will have stayed dark well past its usual opening."""
    times: dict[str, datetime] = {}
    for batch, cohort in _batches(drops):
        closings = _earlier_closings(batch[0].at, batch[-1].at, cohort)
        times |= {drop.serial_number: _overdue_at(drop, closings[drop.serial_number]) for drop in batch}
    return times


def _batches(drops: Sequence[Drop]) -> Iterator[tuple[list[Drop], Cohort]]:
    batches: list[list[Drop]] = []
    for drop in sorted(drops, key=lambda drop: drop.at):
        if not batches or len(batches[-1]) == MOST_LISTED or drop.at - batches[-1][0].at > WIDEST_BATCH:
            batches.append([])
        batches[-1].append(drop)
    for batch in batches:
        yield batch, Listed(serials=frozenset(drop.serial_number for drop in batch))


def _earlier_closings(first: datetime, last: datetime, cohort: Cohort) -> dict[str, list[tuple[datetime, datetime]]]:
    reach = timedelta(seconds=HABIT_REACH)
    since, until = clock.local(first - reach), clock.local(last + reach)
    windows = [Q(logged_at__range=(since + days * DAY, until + days * DAY)) for days in COMPARED_DAYS if days < 0]
    returns = StatusLog.unscoped.filter(
        serial_number=OuterRef("serial_number"), status="online", logged_at__gte=OuterRef("logged_at")
    )
    back = Subquery(returns.order_by("logged_at").values("logged_at")[:1])
    closings = defaultdict(list)
    rows = offline_rows(cohort).filter(reduce(or_, windows))
    for serial, at, back_at in rows.values_list("serial_number", "logged_at", back):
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
