"""A column of dates and times in any spelling. Day and month are never told apart by guessing, nor zones."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

from apps.core import clock
from apps.core.spreadsheets.cells import BadCell

Order = Literal["dmy", "mdy"]

YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?) ?([./ -]) ?(\d\d?)(?: ?\2 ?(\d{4}|\d\d))?(?![\d:])")
YEAR_FIRST = re.compile(r"\d{4}([./ -]\d\d?[./ -]\d\d?|\d{4}(?:\d{4}|\d{6})?)(?!\d)")
MONTH_NAME = re.compile(r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
DAY_COUNT = re.compile(r"[3-7]\d{4}([.,]\d+)?")  # how a spreadsheet stores the years 1982 to 2119
UNIX_TIME = re.compile(r"(1\d{9}|20\d{8})(?:\d{3}|\.\d+)?")
DOTTED_TIME = re.compile(r"(?<=[\d./-]\d\d )(\d\d?)\.(\d\d)(?:\.(\d\d)(?:\.\d+)?)?(?![\d.])")
DAY_ZERO = datetime.combine(date(1899, 12, 30), time.min)
NOT_A_DATE = "The date cannot be read. Write it as 2031-03-20."

_OFFSET = r"(?P<sign>[-+−]) ?(?P<hours>[01]?\d)(?::?(?P<minutes>[0-5]\d))?(?!\d)"
OFFSET = re.compile(rf"(?:UTC|GMT)? ?{_OFFSET}", re.IGNORECASE)
# The hours of the short names that mean one thing. IST, CST and AST each mean several.
HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "BST": 1, "CET": 1, "WAT": 1, "CEST": 2, "EET": 2, "SAST": 2}
HOURS |= {"EEST": 3, "EAT": 3, "MSK": 3, "GST": 4, "PKT": 5, "HKT": 8, "SGT": 8, "JST": 9, "AEST": 10, "AEDT": 11}
HOURS |= {"EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8}
ZONE = re.compile(
    rf"(?<![A-Za-z])(?:(?i:UTC|GMT)(?: ?{_OFFSET})?|(?:Africa|America|Asia|Australia|Europe|Indian|Pacific)/[\w/-]+"
    rf"|{'|'.join(HOURS.keys() - {'Z'})}|IST|CST|AST)(?![A-Za-z])"
)
OFFSET_IN_BRACKETS = re.compile(r"\(([-+−]\d\d?(?::?\d\d)?)\)")
PLACES = {"gulf": "Asia/Dubai", "uae": "Asia/Dubai", "dubai": "Asia/Dubai", "india": "Asia/Kolkata"}
PLACES |= {"london": "Europe/London", "uk": "Europe/London", "central european": "Europe/Paris"}
PLACES |= {"eastern": "America/New_York", "central": "America/Chicago", "pacific": "America/Los_Angeles"}
ZONE_IN_WORDS = re.compile(rf"\b(({'|'.join(PLACES)})(?: standard| daylight)? time)\b", re.IGNORECASE)


class When(NamedTuple):
    """A moment, or the start of a day in its zone."""

    at: datetime
    has_time: bool


def zone_stated(words: str) -> str:
    """By a header or a title, which have more ways to say it than a cell has."""
    if named := zone_in(re.sub(r"(?i)utc|gmt", lambda found: f" {found[0].upper()}", words)):
        return named
    found = OFFSET_IN_BRACKETS.search(words) or ZONE_IN_WORDS.search(words)
    return found[1] if found else ""


def zone_in(text: str) -> str:
    """As it is written there."""
    found = ZONE.search(text)
    return found[0] if found else ""


def zone_named(name: str) -> tzinfo:
    business = clock.local(clock.now())
    if name.lower() in ("", "local") or name == business.tzname():
        return business.tzinfo or UTC
    # Read here, since dateutil takes UTC+4 as POSIX does, for four hours west.
    if offset := OFFSET.fullmatch(name) or (OFFSET.search(name) if name.startswith("(") else None):
        east = timedelta(hours=int(offset["hours"]), minutes=int(offset["minutes"] or 0))
        return timezone(east if offset["sign"] == "+" else -east)
    if name.upper() in HOURS:
        return timezone(timedelta(hours=HOURS[name.upper()]))
    if place := ZONE_IN_WORDS.fullmatch(name):
        name = PLACES[place[2].lower()]
    with suppress(LookupError, ValueError, OSError):
        return ZoneInfo(name)
    raise BadCell("The time zone is unknown, or could be several. Write it as UTC+04:00 or Asia/Dubai.")


def order_stated(header: str) -> Order | None:
    """As in "Date (DD/MM/YYYY)"."""
    found = re.search(r"(?i)(?<![a-z./-])(?:(dd.?mm)|mm.?dd).?yy", header)
    return None if not found else "dmy" if found[1] else "mdy"


class Dates:
    def __init__(self, texts: Iterable[str], order: Order | None = None) -> None:
        self._order = order or _order_shown_by(set(texts))

    def when(self, text: str, zone: str = "") -> When:
        """A zone in the text comes before `zone`, and that before business time."""
        if own := zone_in(text) or "".join(name for name, _ in ZONE_IN_WORDS.findall(text)):
            text = re.sub(r"[(\[]\s*[)\]]", "", text.replace(own, " ")).strip()
        try:
            at, has_time = self._parse(text)
            return When(at if at.tzinfo else at.replace(tzinfo=zone_named(own or zone)), has_time)
        except (ValueError, ArithmeticError):
            raise BadCell(NOT_A_DATE) from None

    def _parse(self, text: str) -> When:
        if days := DAY_COUNT.fullmatch(text):
            return When(DAY_ZERO + timedelta(seconds=round(float(text.replace(",", ".")) * 86_400)), bool(days[1]))
        if seconds := UNIX_TIME.fullmatch(text):
            return When(datetime.fromtimestamp(int(seconds[1]), UTC), True)
        text = DOTTED_TIME.sub(lambda found: ":".join(filter(None, found.groups())), text)
        if numbers := _day_and_month(text):
            return _parsed(text.replace(numbers[0], self._spelled_out(numbers), 1))
        if YEAR_FIRST.match(text) or MONTH_NAME.search(text):
            return _parsed(text)
        raise BadCell(NOT_A_DATE)

    def _spelled_out(self, numbers: re.Match[str]) -> str:
        first, second = int(numbers[1]), int(numbers[3])
        order = _order_of(numbers) or self._order
        if order is None and first != second:
            raise BadCell(
                f"The date {numbers[0]} could have its day or its month first, and the column does not settle which. "
                "Write it as 2031-03-20, or give the date order."
            )
        day, month = (first, second) if order == "dmy" else (second, first)
        return f"{date(2000, month, day):%d %b} {numbers[4] or ''}"


def _day_and_month(text: str) -> re.Match[str] | None:
    return None if YEAR_FIRST.match(text) or MONTH_NAME.search(text) else YEAR_LAST.search(text)


def _order_of(numbers: re.Match[str]) -> Order | None:
    first, second = int(numbers[1]), int(numbers[3])
    return "dmy" if second <= 12 < first <= 31 else "mdy" if first <= 12 < second <= 31 else None


def _order_shown_by(texts: set[str]) -> Order | None:
    orders = {_order_of(numbers) for text in texts if (numbers := _day_and_month(text))} - {None}
    return orders.pop() if len(orders) == 1 else None


def _parsed(text: str) -> When:
    """A missing year is the one that makes the date most recent. A missing day is an error."""
    if text[4:5] == text[7:8] == "-":
        with suppress(ValueError):
            return When(datetime.fromisoformat(text), len(text) > len("2031-03-20"))
    from dateutil import parser

    today, day_first = clock.today(), not YEAR_FIRST.match(text)
    defaults = datetime.combine(date(today.year, 1, 1), time.min), datetime.combine(date(2000, 1, 2), time(1))
    at, control = (parser.parse(text, default=default, dayfirst=day_first, tzinfos=_zone_for) for default in defaults)
    if at.day != control.day:
        raise BadCell(NOT_A_DATE)
    is_last_year = at.year != control.year and at.date() > today
    return When(at.replace(year=at.year - 1) if is_last_year else at, at.hour == control.hour)


def _zone_for(name: str | None, seconds: int | None) -> tzinfo | None:
    return timezone(timedelta(seconds=seconds)) if seconds is not None else zone_named(name) if name else None
