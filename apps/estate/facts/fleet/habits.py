"""Whether a terminal drops at about the same time of day on other days too, for many drops at once."""

from collections.abc import Iterable
from datetime import datetime, timedelta, tzinfo
from functools import lru_cache

from django.utils import timezone

from apps.estate.facts.arrays import Flags, Numbers, np

HOUR, DAY = 3600, 86400
HABIT_REACH = 90 * 60
HABIT_SLACK = 20 * 60
DAYS_FOR_A_HABIT = 4
WEEKS_FOR_A_HABIT = 3
_QUARTER = 900 * 10**6  # clocks change only on a quarter of an hour
_TIME_BITS = 34


def marks(terminals: Numbers, times: Numbers) -> Numbers:
    """One number for each drop, which sorts by terminal and then by `wall_seconds`."""
    return np.asarray((terminals << _TIME_BITS) + wall_seconds(times))


def seconds_of(marked: Numbers) -> Numbers:
    return np.asarray(marked & (2**_TIME_BITS - 1))


def wall_seconds(times: Numbers) -> Numbers:
    """Since 1970 in business time, so that a closing hour holds across a change of clocks."""
    quarters = times // _QUARTER
    if len(times) and np.ptp(quarters) < len(times):  # which spares a sort
        found, places = np.arange(quarters.min(), quarters.max() + 1), quarters - quarters.min()
    else:
        found, places = np.unique(quarters, return_inverse=True)
    zone = timezone.get_default_timezone()
    offsets = np.array([_offset(quarter, zone) for quarter in found.tolist()], np.int64)
    return np.asarray(times // 10**6 + offsets[places])


@lru_cache(maxsize=20_000)
def _offset(quarter: int, zone: tzinfo) -> int:
    return (datetime.fromtimestamp(quarter * _QUARTER // 10**6, zone).utcoffset() or timedelta()) // timedelta(
        seconds=1
    )


def recurs(drops: Numbers, others: Numbers, on_days: Iterable[int] | None = None) -> Flags:
    """Which drops are usual closings, given when else their terminals dropped. Both are `marks`; `others` is sorted."""
    usual = np.zeros(len(drops), bool)
    own = np.bincount(others >> _TIME_BITS, minlength=int(drops.max(initial=0) >> _TIME_BITS) + 1)
    if not len(places := np.flatnonzero(own[drops >> _TIME_BITS] >= WEEKS_FOR_A_HABIT)):
        return usual
    if on_days is None:
        furthest = int(np.ptp(seconds_of(np.append(drops, others)))) // DAY + 1
        on_days = [days for days in range(-furthest, furthest + 1) if days]
    padded = np.concatenate([[-(2**62)], others, [2**62]])
    days_seen, weeks_seen = np.zeros(len(places), np.int64), np.zeros(len(places), np.int64)
    earliest, latest = np.full(len(places), HABIT_REACH), np.full(len(places), -HABIT_REACH)
    for days in sorted(on_days, key=abs):
        then = drops[places] + days * DAY
        after = padded.searchsorted(then)
        early, late = padded[after - 1] - then, padded[after] - then
        offsets = np.where(late <= -early, late, early)
        is_near = abs(offsets) <= HABIT_REACH
        days_seen += is_near
        weeks_seen += is_near & (days % 7 == 0)
        np.minimum(earliest, offsets, out=earliest, where=is_near)
        np.maximum(latest, offsets, out=latest, where=is_near)
        # No further day can undo these, and they are most.
        is_sure = (days_seen >= DAYS_FOR_A_HABIT) & (earliest <= HABIT_SLACK) & (latest >= -HABIT_SLACK)
        if is_sure.any():
            usual[places[is_sure]] = True
            left = np.flatnonzero(~is_sure)
            places, days_seen, weeks_seen, earliest, latest = (
                each[left] for each in (places, days_seen, weeks_seen, earliest, latest)
            )
    slack = np.maximum(HABIT_SLACK, (latest - earliest) / 2)
    is_often = (days_seen >= DAYS_FOR_A_HABIT) | (weeks_seen >= WEEKS_FOR_A_HABIT)
    usual[places] = is_often & (earliest <= slack) & (latest >= -slack)
    return usual
