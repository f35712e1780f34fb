"""Days reckoned from others: "the day after 2 Dec", "the first week of November", "the week before"."""

import calendar
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from apps.core import clock

WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
WEEKDAY = r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)days?|mon|tues?|weds?|thu(?:rs?)?|fri|sat|sun)"
COUNTS = {"a couple of": 2, "couple of": 2, "a couple": 2, "couple": 2, "a few": 3, "few": 3, "several": 5}
COUNTS |= {"an": 1, "a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7, "eight": 8}
COUNTS |= {"nine": 9, "ten": 10, "eleven": 11, "twelve": 12, "fifteen": 15, "twenty": 20, "thirty": 30, "ninety": 90}
COUNTS |= {"fourteen": 14, "forty": 40, "fifty": 50, "sixty": 60, "a dozen": 12, "a hundred": 100, "zero": 0}
COUNT = rf"(?P<count>\d{{1,5}}|{'|'.join(sorted(COUNTS, key=len, reverse=True))})"
DAY = timedelta(days=1)
PLACES = {
    "first": 1,
    "1st": 1,
    "second": 2,
    "2nd": 2,
    "third": 3,
    "3rd": 3,
    "fourth": 4,
    "4th": 4,
    "last": -1,
    "final": -1,
}

Run = tuple[date, date]


def count_of(match: re.Match[str]) -> int:
    written = match["count"] or "1"
    return int(written) if written.isdigit() else COUNTS[written]


def _part_of(match: re.Match[str], first: date, last: date) -> Run | None:
    days = [first + n * DAY for n in range((last - first).days + 1)]
    place, unit = PLACES[match["place"]], match["unit"]
    if unit[:3] in WEEKDAYS or unit == "weekend":
        weekday = 5 if unit == "weekend" else WEEKDAYS.index(unit[:3])
        alike = [day for day in days if day.weekday() == weekday]
        day = alike[place - (place > 0)] if len(alike) >= abs(place) else None
        return (day, day + DAY * (unit == "weekend")) if day else None
    half = min(len(days) // 2, 15)
    size = count_of(match) * {"d": 1, "w": 7, "f": 14, "h": half}[unit[0]]
    if unit == "half" and place != 1:
        return (days[half], last) if len(days) > 1 else None
    part = days[-size:] if place < 0 else days[(place - 1) * size : place * size]
    return (part[0], part[-1]) if part and len(days) > size else None


def _week_of(match: re.Match[str], first: date, last: date) -> Run | None:
    monday = first - first.weekday() * DAY
    if first != last:
        return None
    if match["weekend"]:
        return monday + 5 * DAY, monday + 6 * DAY
    if match["how"] in ("ending", "ended", "to"):
        return first - 6 * DAY, first
    return (monday, monday + 6 * DAY) if match["how"] == "of" else (first, first + 6 * DAY)


def _next_to(match: re.Match[str], first: date, last: date) -> Run | None:
    is_after, unit = match["way"] in ("after", "following"), match["unit"]
    step, edge = (DAY, last) if is_after else (-DAY, first)
    if unit[:3] in WEEKDAYS:
        day = next(edge + n * step for n in range(1, 8) if (edge + n * step).weekday() == WEEKDAYS.index(unit[:3]))
        return day, day
    far = edge + step * min(count_of(match), 400) * (7 if unit[0] == "w" else 1)
    return (min(far, edge + step), max(far, edge + step)) if match["the"] else (far, far)


def _edge_of(match: re.Match[str], first: date, last: date) -> Run | None:
    return (first, last) if first != last else None  # after "since", only its start counts


RECKONINGS: list[tuple[re.Pattern[str], Callable[[re.Match[str], date, date], Run | None]]] = [
    (
        re.compile(
            rf"\b(?:the )?(?P<place>{'|'.join(PLACES)}) (?:{COUNT} )?"
            rf"(?P<unit>days?|weekend|weeks?|half|fortnight|{WEEKDAY}) (?:of|in) $"
        ),
        _part_of,
    ),
    (
        re.compile(
            r"\b(?:(?:the )?week(?P<weekend>end)? (?P<how>of|commencing|starting|beginning|ending|ended|to)"
            r"(?: on)?|w/c)"
            r" (?:the )?$"
        ),
        _week_of,
    ),
    (
        re.compile(
            rf"\b(?:(?P<the>the) )?(?:{COUNT} )?(?P<unit>days?|weeks?|{WEEKDAY}) "
            r"(?P<way>after|following|before|prior to) (?:the )?$"
        ),
        _next_to,
    ),
    (
        re.compile(r"(?:(?<=since )|(?<=from ))(?:the )?(?:start|beginning) of $|\b(?:the month|the whole|all) of $"),
        _edge_of,
    ),
]


@dataclass(frozen=True)
class Shift:
    """A time that is told by another: "the day before", "the same day last week"."""

    unit: str  # day, week, month, or period for the other's own length
    count: int  # negative for earlier
    is_like_for_like: bool = False
    is_a_run: bool = False  # "the 7 days before" against "7 days before"
    is_from_an_event: bool = False  # as in "the day before the outage", which is not yesterday

    def applied(self, start: datetime, end: datetime) -> tuple[datetime, datetime]:
        start, end = clock.local(start), clock.local(end)
        if self.unit == "period":
            return start + (end - start) * self.count, end + (end - start) * self.count
        is_to_date = end >= clock.now() and start.time() == time.min and not self.is_like_for_like
        if self.unit == "month":
            earlier = _months_on(start, self.count)
            return earlier, _months_on(earlier, 1) if is_to_date and start.day == 1 else _months_on(end, self.count)
        step = DAY * self.count * (7 if self.unit == "week" else 1)
        if self.is_a_run or (end - start > abs(step) + timedelta(hours=1) and not self.is_like_for_like):
            return (start + step, start) if self.count < 0 else (end, end + step)
        if is_to_date:
            is_a_week = self.unit == "week" and start.weekday() == 0 and end - start > DAY
            end = start + 7 * DAY if is_a_week else end if end - start > DAY else start + DAY
        return start + step, end + step

    def from_today(self) -> tuple[datetime, datetime]:
        today = clock.today()
        first = {"week": today - today.weekday() * DAY, "month": today.replace(day=1)}.get(self.unit, today)
        return self.applied(clock.at(today if self.is_like_for_like else first), clock.now())


def _months_on(moment: datetime, months: int) -> datetime:
    year, month = divmod(moment.year * 12 + moment.month - 1 + months, 12)
    return moment.replace(year=year, month=month + 1, day=min(moment.day, calendar.monthrange(year, month + 1)[1]))
