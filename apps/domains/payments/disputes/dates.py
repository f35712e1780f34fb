"""A column of dates in any spelling, as business days. Day and month are never told apart by guessing."""

import re
import warnings
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from typing import Literal

from apps.core import clock
from apps.domains.payments.disputes.cells import BadCell

Order = Literal["dmy", "mdy"]

YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?) ?([./ -]) ?(\d\d?)(?: ?\2 ?(\d{4}|\d\d))?(?![\d:])")
YEAR_FIRST = re.compile(r"\d{4}([./ -]\d\d?[./ -]\d\d?|\d{4})(?!\d)")
MONTH_NAME = re.compile(r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
DAY_COUNT = re.compile(r"([3-7]\d{4})(?:[.,]\d+)?")  # how a spreadsheet stores the years 1982 to 2119
DAY_ZERO = date(1899, 12, 30)
NOT_A_DATE = "The date cannot be read. Write it as 2031-03-20."


class DateColumn:
    def __init__(self, texts: Iterable[str], order: Order | None = None) -> None:
        self._days: dict[str, date] = {}
        self._order = order or _order_shown_by(set(texts))

    def day(self, text: str) -> date:
        if text not in self._days:
            try:
                day = self._parse(text)
            except (ValueError, OverflowError):
                raise BadCell(NOT_A_DATE) from None
            if not 1971 <= day.year <= clock.today().year + 1:
                raise BadCell(f"The date reads as {day}, when no payment can have been made. Write it as 2031-03-20.")
            self._days[text] = day
        return self._days[text]

    def _parse(self, text: str) -> date:
        if days := DAY_COUNT.fullmatch(text):
            return DAY_ZERO + timedelta(days=int(days[1]))
        if numbers := _day_and_month(text):
            return _business_day(text.replace(numbers[0], self._spelled_out(numbers), 1))
        if YEAR_FIRST.match(text) or MONTH_NAME.search(text):
            return _business_day(text)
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


def _business_day(text: str) -> date:
    """A missing year is the one that makes the date most recent. A missing day is an error."""
    from dateutil import parser

    today, day_first = clock.today(), not YEAR_FIRST.match(text)
    defaults = (datetime.combine(day, time.min) for day in (date(today.year, 1, 1), date(2000, 1, 2)))
    with warnings.catch_warnings(action="ignore"):  # an unknown zone's name is taken for business time
        moment, control = (parser.parse(text, default=default, dayfirst=day_first) for default in defaults)
    if moment.day != control.day:
        raise BadCell(NOT_A_DATE)
    day = clock.local(moment).date() if moment.tzinfo else moment.date()
    return day.replace(year=day.year - 1) if moment.year != control.year and day > today else day
