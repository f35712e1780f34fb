"""Times stored in a local zone. The arithmetic is plain SQL, since MySQL's zone tables are often empty.

When clocks go back, an hour is stored twice over. Both are read as the first.
"""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from itertools import pairwise
from zoneinfo import ZoneInfo

from apps.core import clock

FIRST_YEAR = 2005
YEARS_AHEAD = 5
STEP, MINUTE = timedelta(days=7), timedelta(minutes=1)

Change = tuple[datetime, int]  # from this stored time on, so many minutes east of UTC


def zone_named(name: str) -> tzinfo | None:
    """An IANA name, or an offset such as +04:00. None for UTC. Raises ValueError."""
    if offset := re.fullmatch(r"([+-])(0\d|1[0-4]):([0-5]\d)", name):
        east = timedelta(hours=int(offset[2]), minutes=int(offset[3])) * int(f"{offset[1]}1")
        return timezone(east) if east else None
    try:
        return None if name.upper() == "UTC" else ZoneInfo(name)
    except (KeyError, OSError, ValueError):
        raise ValueError(f"{name!r} is neither a zone such as Europe/London nor an offset such as +04:00") from None


def as_stored(moment: datetime, zone: tzinfo) -> datetime:
    """The zone's wall clock, labelled UTC so that Django passes it on unchanged."""
    try:
        local = moment.astimezone(zone)
    except OverflowError:
        return moment
    while local.fold:  # no row is read as being in the repeated hour, so a bound inside it moves to its end
        moment = moment.astimezone(UTC).replace(second=0, microsecond=0) + MINUTE
        local = moment.astimezone(zone)
    return local.replace(tzinfo=UTC)


def in_utc(stored: str, zone: tzinfo, vendor: str) -> str:
    return _template(zone, clock.now().year + YEARS_AHEAD, vendor).replace("{}", stored)


@cache
def _template(zone: tzinfo, last_year: int, vendor: str) -> str:
    changes = _changes(zone, last_year)
    if vendor == "sqlite":
        return f"(datetime(substr({{}}, 1, 19), {_choice(changes, '{!r}', ' minutes')}) || substr({{}}, 20))"
    return f"({{}} + INTERVAL {_choice(changes, '{}', '')} MINUTE)"


def _choice(changes: Sequence[Change], form: str, unit: str) -> str:
    """A search by halves, so that a row costs a few comparisons however many changes there are."""
    if len(changes) == 1:
        return form.format(f"{-changes[0][1]}{unit}")
    half = len(changes) // 2
    before, after = _choice(changes[:half], form, unit), _choice(changes[half:], form, unit)
    return f"CASE WHEN {{}} < '{changes[half][0]:%Y-%m-%d %H:%M:%S}' THEN {before} ELSE {after} END"


def _changes(zone: tzinfo, last_year: int) -> list[Change]:
    def east(moment: datetime) -> int:
        return (moment.astimezone(zone).utcoffset() or timedelta()) // MINUTE

    first = datetime(FIRST_YEAR, 1, 1, tzinfo=UTC)
    changes = [(first, east(first))]
    for before, after in pairwise(first + week * STEP for week in range(53 * max(last_year - FIRST_YEAR, 1))):
        if (new := east(after)) != (old := changes[-1][1]):
            while after - before > MINUTE:
                middle = before + (after - before) // MINUTE // 2 * MINUTE
                before, after = (middle, after) if east(middle) == old else (before, middle)
            changes.append((after + max(old, new) * MINUTE, new))
    return changes
