"""Numbers and times as reports write them. Times are business time."""

from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from decimal import Decimal

from apps.core import clock


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def plural_of(noun: str) -> str:
    return f"{noun}es" if noun.endswith(("s", "ch")) else f"{noun[:-1]}ies" if noun[-2:] in ("ty", "ry") else f"{noun}s"


def percent(part: float, whole: float = 1) -> str:
    share = 100 * part / whole if whole else 0
    return f"{share:.1f}%" if 0 < share < 10 or 99 < share < 100 else f"{share:.0f}%"


def money(amount: Decimal | float) -> str:
    """With two decimals, unless it has exactly three, as an estate's dinars do."""
    has_three = isinstance(amount, Decimal) and amount.as_tuple().exponent == -3
    return f"{amount:,.{3 if has_three else 2}f}"


def listed(items: Iterable[str], conjunction: str = "and") -> str:
    *others, last = [*items] or [""]
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def printable(text: str) -> str:
    """So that a device's or a file's text cannot drive a terminal."""
    return text if text.isprintable() else "".join(one if one.isprintable() else " " for one in text)


def day(value: date) -> str:
    value = clock.local(value) if isinstance(value, datetime) else value
    return f"{value.day} {value:%b %Y}"


def hour(value: datetime) -> str:
    return f"{clock.local(value):%H:%M}"


def moment(value: datetime) -> str:
    return f"{day(value)} {hour(value)}"


def period(start: datetime, end: datetime) -> str:
    """A window with its preposition: "on 3 Dec 2026", "from 11:00 to 13:00 on 3 Dec 2026"."""
    first, last = clock.local(start), clock.local(end)
    if first.time() == last.time() == time.min:
        last_day = last.date() - timedelta(days=1)
        return f"on {day(first)}" if last_day <= first.date() else f"from {day(first)} to {day(last_day)}"
    if first.date() == last.date():
        return f"from {hour(start)} to {hour(end)} on {day(start)}"
    return f"from {moment(start)} to {moment(end)}"


def duration(length: timedelta) -> str:
    minutes = round(length.total_seconds() / 60)
    if minutes < 1:
        return count(round(length.total_seconds()), "second")
    if minutes < 120:
        return count(minutes, "minute")
    return count(round(minutes / 60), "hour") if minutes < 48 * 60 else count(round(minutes / 1440), "day")
