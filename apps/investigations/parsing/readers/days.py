"""Days and runs of days, from the calendar or reckoned from today."""

import calendar
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta

from apps.core import wording
from apps.investigations.parsing.readers.draft import Draft
from apps.investigations.parsing.readers.reckoning import COUNT, DAY, RECKONINGS, WEEKDAY, WEEKDAYS, count_of
from apps.investigations.parsing.readers.text import Span

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|nov(?:ember)?|dec(?:ember)?)"
)
RECENT = timedelta(days=90)

START = r"(?<!\w)(?<!\d[:.])"
NTH = r"(?:st|nd|rd|th)?"
NO_CLOCK = r"(?![:.]?\d| ?[ap]m\b|h\d*\b)"
UNTIL = r" ?(?:-|to|and|till?|until|through|&) ?(?:the )?"
YEAR = (
    r"(?:(?:,? ?|[-/])(?P<year>(?:19|20)\d\d)(?!\d| ?h| ?(?:-|to) ?\d{4}\b)|(?:(?<=-[a-z]{3})-"
    r"|(?<=/[a-z]{3})/| ?'| (?=[23]\d(?:$|[,?]| at | between | from | around ))|(?<=\d[a-z]{3}))"
    rf"(?P<short>\d\d){NO_CLOCK})?"
)
PERIOD = rf"(?:{WEEKDAY}|weekend|week|month|night)"
OF_A_MONTH = rf" (?:(?:of|in) (?:{MONTH}\b(?! \d\d?\b)|(?:this|last) month)|of ¤)"
NAMED_MONTH = rf"(?P<month>{MONTH})(?![a-z])(?:\.(?= ?\d))?"


@dataclass
class Days:
    span: Span
    first: date
    last: date


class Unclear(Exception):
    """What is wrong with a date, and by their labels the words that could stand for it."""

    def __init__(self, problem: str, *readings: date) -> None:
        super().__init__(problem)
        self.readings = {wording.day(reading): wording.day(reading) for reading in readings}


def _valid(*candidates: tuple[int, int, int]) -> Iterator[date]:
    for candidate in candidates:
        with suppress(ValueError):
            yield date(*candidate)


def _year(match: re.Match[str]) -> int | None:
    written = match["year"] or match.groupdict().get("short")
    return None if not written else int(written) if len(written) == 4 else 2000 + int(written)


def _dated(year: int | None, month: int, day: int, today: date) -> date:
    """With no year, the latest that is past."""
    years = [year] if year else range(today.year, today.year - 9, -1)
    for found in _valid(*((each, month, day) for each in years)):
        if 1990 <= found.year <= 2200 and (year or found <= today):
            return found
    raise Unclear("is not a date on the calendar")


def _iso(match: re.Match[str], today: date) -> tuple[date, date]:
    day = _dated(int(match["year"]), int(match["month"]), int(match["day"]), today)
    return day, day


def _named(match: re.Match[str], today: date) -> tuple[date, date]:
    month = MONTHS.index(match["month"][:3]) + 1
    first = _dated(_year(match), month, int(match["day"]), today)
    return first, _dated(first.year, month, int(match.groupdict().get("last") or first.day), today)


def _numeric(match: re.Match[str], today: date) -> tuple[date, date]:
    one, other, readings = int(match["one"]), int(match["other"]), set()
    for month, day in ((one, other), (other, one)):
        with suppress(Unclear):
            readings.add(_dated(_year(match), month, day, today))
    if not readings:
        raise Unclear("is not a date on the calendar")
    # Operations are about the last few months, so a recent reading outranks one that is long past or still to come.
    # Whoever writes the year may mean any time in it.
    past = {day for day in readings if today - RECENT <= day <= today and not _year(match)}
    past = past or {day for day in readings if day <= today and (_year(match) or day.year == today.year)}
    if len(past or readings) > 1 and min(readings) <= today:
        raise Unclear("can be read two ways", *sorted(readings, reverse=True))
    return min(past or readings), min(past or readings)


def _of_month(match: re.Match[str], today: date) -> tuple[date, date]:
    months = (divmod(today.year * 12 + today.month - 1 - back, 12) for back in range(bool(match["earlier"]), 4))
    for first in _valid(*((year, month + 1, int(match["day"])) for year, month in months)):
        if first <= today:
            return first, _dated(first.year, first.month, int(match["last"] or first.day), today)
    raise Unclear("is not a date on the calendar")


def _month(match: re.Match[str], today: date) -> tuple[date, date]:
    first = _dated(_year(match), MONTHS.index(match["month"][:3]) + 1, 1, today)
    length = calendar.monthrange(first.year, first.month)[1]
    start, end = {"early": (1, 10), "mid": (11, 20), "late": (21, length), "end": (21, length)}.get(
        match["part"], (1, length)
    )
    return first.replace(day=start), first.replace(day=end)


def _before_last(match: re.Match[str], today: date) -> tuple[date, date]:
    if match["unit"][:3] in WEEKDAYS and match["unit"] != "month":
        day = today - ((today.weekday() - WEEKDAYS.index(match["unit"][:3])) % 7 or 7) * DAY
        day -= 7 * DAY * (count_of(match) - 1 if match.groupdict().get("count") else 1)
        return day, day
    first, _ = _calendar_period(match["unit"], "last", today)
    return _calendar_period(match["unit"], "last", first)


def _to_date(match: re.Match[str], today: date) -> tuple[date, date]:
    unit = {"w": "week", "m": "month", "q": "quarter", "y": "year"}[match["unit"][0]]
    return _calendar_period(unit, "this", today)


def _quarter(match: re.Match[str], today: date) -> tuple[date, date]:
    return _calendar_period("quarter", "this", _dated(_year(match), 3 * int(match["number"]) - 2, 1, today))


def _iso_week(match: re.Match[str], today: date) -> tuple[date, date]:
    for year in (today.year, today.year - 1):
        with suppress(ValueError):
            if (monday := date.fromisocalendar(year, int(match["number"]), 1)) <= today:
                return monday, monday + 6 * DAY
    raise Unclear("is not a week on the calendar")


def _weekday(match: re.Match[str], today: date) -> tuple[date, date]:
    number = WEEKDAYS.index(match["weekday"][:3])
    back = (today.weekday() - number) % 7
    if match["week"] or match["which"] == "last week":
        back = today.weekday() + 7 - number
    elif match["which"] in ("last", "past", "previous"):
        back = back or 7
    elif match["which"] == "next":
        back -= 7
    return today - back * DAY, today - back * DAY


def _ago(match: re.Match[str], today: date) -> tuple[date, date]:
    day = today - min(count_of(match) * (7 if match["unit"][0] == "w" else 1), 10_000) * DAY
    if re.search("few|several|couple", match["count"]):
        return day - (today - day), today - DAY
    return day, day


def _period(match: re.Match[str], today: date) -> tuple[date, date]:
    return _calendar_period(match["unit"], match["which"], today)


def _calendar_period(unit: str, which: str, today: date) -> tuple[date, date]:
    back = {"this": 0, "current": 0, "next": -1}.get(which, 1)
    if unit == "weekend":
        saturday = today - (today.weekday() - 5) % 7 * DAY
        saturday -= 7 * DAY * (back if back < 0 or (which == "last" and today.weekday() >= 5) else 0)
        return saturday, saturday + DAY
    if unit in ("week", "wk"):
        monday = today - (today.weekday() + 7 * back) * DAY
        return monday, monday + 6 * DAY
    months = {"month": 1, "quarter": 3, "year": 12}[unit]
    start = ((today.year * 12 + today.month - 1) // months - back) * months
    first, following = (date(month // 12, month % 12 + 1, 1) for month in (start, start + months))
    return first, following - DAY


def _whole_year(match: re.Match[str], today: date) -> tuple[date, date]:
    return date(int(match["year"]), 1, 1), date(int(match["year"]), 12, 31)


Reader = Callable[[re.Match[str], date], tuple[date, date]]


def _offset(days: int) -> Reader:
    return lambda match, today: (today + days * DAY, today + days * DAY)


# In order: a longer form comes before any that it contains.
FORMS: list[tuple[re.Pattern[str], Reader]] = [
    (re.compile(pattern), reader)
    for pattern, reader in (
        (r"(?<![\d:.])(?P<year>\d{4})(?P<gap>[-/.])(?P<month>\d\d?)(?P=gap)(?P<day>\d\d?)(?:t(?=\d)|(?!\d))", _iso),
        (r"\b(?P<year>20\d\d)(?P<month>[01]\d)(?P<day>[0-3]\d)(?:t(?=\d)|\b)", _iso),
        (rf"{START}(?P<one>\d\d?)(?P<gap>[-/.])(?P<other>\d\d?)(?P=gap)(?P<year>\d{{4}}|\d\d){NO_CLOCK}", _numeric),
        (rf"{START}(?P<one>\d\d?) (?P<other>\d\d?) (?P<year>20\d\d){NO_CLOCK}", _numeric),
        (
            rf"{START}(?<![a-z]{{3}}\d )(?P<day>\d\d?){NTH}{UNTIL}(?P<last>\d\d?){NTH} ?(?:of )?{NAMED_MONTH}"
            rf"(?! \d\d?{NTH}(?:$|[,?]| [a-z¤])){YEAR}",
            _named,
        ),
        (
            rf"{START}(?P<day>\d\d?){NTH}(?: of |[ ./-]|\. )?{NAMED_MONTH}(?! (?:have|be|not)\b"
            rf"| \d\d?(?:st|nd|rd|th)| 1?\d(?:$|[,?]| ¤)){YEAR}",
            _named,
        ),
        (rf"\b{NAMED_MONTH} (?P<day>\d\d?){NTH}{UNTIL}(?P<last>\d\d?){NTH}{NO_CLOCK}(?! {MONTH}){YEAR}", _named),
        (rf"\b{NAMED_MONTH}(?: the |[ /-])?(?P<day>\d\d?){NTH}{NO_CLOCK}{YEAR}", _named),
        (rf"(?<!\d )\b{NAMED_MONTH} (?P<day>\d\d?)(?= [ap]m\b)(?P<year>)", _named),
        (
            r"(?<![\w:./])(?!24/7)(?P<one>\d\d?)/(?P<other>\d\d?)(?P<year>)(?![\d/]| (?:of|terminals|devices)\b)",
            _numeric,
        ),
        (rf"(?<=\bon )(?P<one>\d\d?)[.-](?P<other>\d\d?)(?P<year>){NO_CLOCK}(?! (?:terminals|devices))", _numeric),
        (
            rf"{START}(?P<day>\d\d?)(?:st|nd|rd|th)(?:{UNTIL}(?P<last>\d\d?)(?:st|nd|rd|th))?\b"
            r"(?P<earlier> (?:of )?last month)?"
            r"(?! (?:wave|time|attempt|try|terminal|day|floor|party|line|push|in a row|week|half|largest"
            r"|biggest|highest|most))(?: of this month)?",
            _of_month,
        ),
        (r"\b(?:the )?day before yesterday\b|\bnight before last\b", _offset(-2)),
        (
            rf"\b(?:the )?(?P<unit>{WEEKDAY}|weekend|week|month) before (?:the )?last(?: one)?\b(?! {PERIOD})",
            _before_last,
        ),
        (rf"\b{COUNT} (?P<unit>{WEEKDAY}) (?:ago|back)\b", _before_last),
        (
            r"\b(?:(?:this|the) )?(?P<unit>(?:week|month|quarter|year)(?:[ -]to[ -]date|(?<!this \w{4})"
            r"(?<!this \w{5}) so far)|[wmqy]td)\b",
            _to_date,
        ),
        (r"\b(?:iso|calendar) week (?P<number>\d\d?)\b", _iso_week),
        (rf"\bq(?P<number>[1-4])\b{YEAR}", _quarter),
        (r"\byesterdays?\b|\blast(?= (?:night|evening)s?\b)", _offset(-1)),
        (r"\btodays?\b|\bthis(?= (?:morning|afternoon|evening|lunchtime|am|pm)s?\b)", _offset(0)),
        (r"\btomorrow\b", _offset(1)),
        (rf"\b{COUNT} ?(?P<unit>days?|d|nights?|weeks?|wks?) (?:ago|back)\b", _ago),
        (
            rf"\b(?:(?P<which>last week|last|past|previous|this|next)(?: on|'s)? )?(?P<weekday>{WEEKDAY})\b"
            rf"(?!{OF_A_MONTH})"
            r"(?! (?:there|idle|\w\w (?:pending|hold|(?:the )?queue)))(?P<week>,? (?:of )?last week)?(?: this week)?",
            _weekday,
        ),
        (
            r"\b(?P<which>this|current|last|previous|prior|next|the(?= weekend)) (?:calendar |full )?"
            rf"(?P<unit>weekend|week|wk|month|quarter|year)s?\b(?!{OF_A_MONTH})",
            _period,
        ),
        (
            r"\b(?:(?P<part>early|mid|late(?! in)|end)(?: of)?[ -]|(?<=\bin )|(?<=\bof )|(?<=\bfor )"
            r"|(?<=\bto )|(?<=since )|(?<=\bvs )|(?<=during )|(?!may|mar\b))"
            rf"(?:last )?{NAMED_MONTH}{YEAR}",
            _month,
        ),
        (r"\b(?:in|during|of|since) (?P<year>20\d\d)\b(?! (?:terminals|devices))", _whole_year),
    )
]
SELF_EVIDENT = re.compile(r"yesterday|today|^(?:last|this)$")


def read_days(draft: Draft, today: date) -> list[Days]:
    found: list[Days] = []
    for pattern, reader in FORMS:
        for match in draft.text.find(pattern):
            span = match.span()
            draft.text.take(span, "day")
            try:
                days = Days(span, *reader(match, today))
            except Unclear as unclear:
                draft.ask(f"{draft.quote(span)} {unclear}.", span, unclear.readings, "Which day do you mean?")
                continue
            if reader is _weekday and _only_names_the_day_of(draft, days, found):
                continue
            found.append(days)
            span = days.span = _reckoned_from(draft, days)
            is_inferred = reader is _numeric or not match.groupdict().get("year")
            if span != match.span() or (is_inferred and not SELF_EVIDENT.search(match[0])):
                dates = dict.fromkeys(map(wording.day, (days.first, days.last)))
                draft.assume(f"{draft.quote(span)} was read as {' to '.join(dates)}.")
    return sorted(found, key=lambda days: days.span)


def _reckoned_from(draft: Draft, days: Days) -> Span:
    """Moves `days` as the words before it say: "the day after", "the first week of". Gives the span of both."""
    before = draft.text.rest[: days.span[0]]
    for pattern, reckon in RECKONINGS:
        match = pattern.search(before[-48:])
        if match and (reckoned := reckon(match, days.first, days.last)):
            days.first, days.last = reckoned
            span = days.span[0] - len(match[0]), days.span[1]
            draft.text.take(span, "day")
            return span
    return days.span


def _only_names_the_day_of(draft: Draft, weekday: Days, dates: list[Days]) -> bool:
    """As in "Tuesday 3 Dec". If the two disagree, one of them is a slip."""
    for days in dates:
        earlier, later = sorted((weekday.span, days.span))
        if re.fullmatch(
            r"[ ,.(]*(?:(?:morning|afternoon|evening|night)[ ,]*)?(?:the )?", draft.text.whole[earlier[1] : later[0]]
        ):
            days.span = (earlier[0], later[1]) if later[0] - earlier[1] < 6 else days.span
            if shift := (weekday.first.weekday() - days.first.weekday() + 3) % 7 - 3:
                readings = Unclear("", days.first, days.first + shift * DAY).readings
                draft.ask(f"{wording.day(days.first)} was a {days.first:%A}.", (earlier[0], later[1]), readings)
            return True
    return False
