"""Whether the figures, times and names in a model's sentence are in the evidence that it cites."""

import calendar
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import permutations
from typing import Any

from apps.core import clock

MONTHS = {name.lower(): n for names in (calendar.month_name, calendar.month_abbr) for n, name in enumerate(names) if n}
SMALL = "two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen"
TENS = "thirty forty fifty sixty seventy eighty ninety"
NUMBER_WORDS = (
    {word: n for n, word in enumerate(f"{SMALL} eighteen nineteen twenty".split(), 2)}
    | {word: 10 * n for n, word in enumerate(TENS.split(), 3)}
    | {"dozen": 12, "hundred": 100, "thousand": 1000, "million": 1_000_000}
)
EVERYDAY_NAMES = {*MONTHS, *(day.lower() for day in calendar.day_name), "tillwatch"}

_MONTH = "|".join(sorted(MONTHS, key=len, reverse=True))
_NUMBER = r"(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
# The first alternative that fits claims the text, so a date's parts are never taken for counts. A number with a
# leading zero, or of eight digits in a row, is an identifier, and must match as a word.
TOKEN = re.compile(
    rf"""(?P<instant>\d{{4}}-\d\d-\d\d[T\ ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|\ UTC|[+-]\d\d:\d\d)?)
    |(?P<date>\d{{4}}-\d\d-\d\d|(?:{_DAY}\ (?:{_MONTH})|(?:{_MONTH})\ {_DAY})\b(?:,?\ \d{{4}}\b)?(?!:))
    |(?P<time>\d\d?:\d\d(?::\d\d)?(?:\ UTC)?)
    |(?P<percent>{_NUMBER})\ ?(?:%|per\ ?cent)
    |(?P<number>(?!0\d|\d{{8}}){_NUMBER})(?![\w*]|\.\d)
    |(?P<word>[\w*]+(?:\.\d[\w*]*)*)""",
    re.VERBOSE | re.IGNORECASE,
)


class Facts:
    """What some evidence holds, in every form in which an honest writer might give it."""

    def __init__(self, *sources: Any) -> None:
        self.numbers: set[Decimal] = set()
        self.shares: set[Decimal] = set()  # as percentages
        self.words: set[str] = set()
        self.days: set[date] = set()
        self.times: set[str] = set()
        self.minutes: set[datetime] = set()
        for text in _texts(sources):
            for token in _tokens(text):
                self._learn(token)

    def lacks(self, text: str) -> list[str]:
        """Whatever in `text` these facts do not bear out."""
        tokens = list(_tokens(text))
        counts = {_decimal(token["number"]) for token in tokens if token["number"]}
        worked_out = {100 * part / whole for part, whole in permutations(counts, 2) if whole}
        return list(dict.fromkeys(token[0] for token in tokens if not self._bears_out(token, worked_out)))

    def _learn(self, token: re.Match[str]) -> None:
        if token["instant"] and (moment := _instant(token[0])):
            local = clock.local(moment)
            self.minutes.add(moment.replace(second=0, microsecond=0))
            self.days.add(local.date())
            for shown, zone in ((local, ""), (moment, " utc")):
                self.times |= {f"{shown:%H:%M}{zone}", f"{shown:%H:%M:%S}{zone}"}
        elif token["date"]:
            day, month, year = _day(token[0])
            with suppress(ValueError):
                self.days.add(date(year or clock.today().year, month, day))
        elif token["time"]:
            self.times |= {_time(token[0]), _time(token[0])[:5]}
        elif token["percent"]:
            self.shares.add(_decimal(token["percent"]))
        elif token["number"]:
            self.numbers.add(number := _decimal(token[0]))
            if "." in token[0]:
                self.shares |= {number, 100 * number}
        self.words.add(word := token[0].lower())
        self.words.update(word.split("_"))

    def _bears_out(self, token: re.Match[str], worked_out: set[Decimal]) -> bool:
        if token["instant"]:
            moment = _instant(token[0])
            return moment is not None and moment.replace(second=0, microsecond=0) in self.minutes
        if token["date"]:
            day, month, year = _day(token[0])
            return any((day, month, year or known.year) == (known.day, known.month, known.year) for known in self.days)
        if token["time"]:
            return _time(token[0]) in self.times
        if token["percent"]:
            stated = _decimal(token["percent"])
            is_reading = stated in self.numbers and self.words & {"pct", "percent"}
            return bool(is_reading) or _rounds_to(stated, self.shares | worked_out)
        if token["number"]:
            return _rounds_to(_decimal(token[0]), self.numbers) or token[0].replace(",", "") in self.words
        return self._knows_word(token)

    def _knows_word(self, token: re.Match[str]) -> bool:
        word = token[0].lower()
        if word in self.words or word in EVERYDAY_NAMES:
            return True
        if (number := NUMBER_WORDS.get(word.removesuffix("s"))) is not None:
            return number in self.numbers
        if any(character.isdigit() for character in word):
            return word.removeprefix("v") in self.words
        before = token.string[: token.start()].rstrip(" \"'(")
        is_name = token[0].istitle() and len(word) > 1 and bool(before) and before[-1] not in ".:!?"
        return not is_name


def _texts(data: Any) -> Iterator[str]:
    if isinstance(data, dict):
        yield from _texts([*data, *data.values()])
    elif isinstance(data, list | tuple):
        for item in data:
            yield from _texts(item)
    elif data is not None:
        yield str(data)


def _tokens(text: str) -> Iterator[re.Match[str]]:
    return TOKEN.finditer(unicodedata.normalize("NFKC", text))


def _decimal(text: str) -> Decimal:
    return Decimal(text.replace(",", ""))


def _rounds_to(stated: Decimal, known: Iterable[Decimal]) -> bool:
    half_a_place = Decimal(5).scaleb(int(stated.as_tuple().exponent) - 1)
    return any(abs(value - stated) <= half_a_place for value in known)


def _instant(text: str) -> datetime | None:
    try:
        moment = clock.as_utc(datetime.fromisoformat(text.upper().replace(" UTC", "Z")))
    except (ValueError, OverflowError):
        return None
    return moment.astimezone(UTC) if 1 < moment.year < 9999 else None  # the calendar's ends overflow in some zones


def _day(text: str) -> tuple[int, int, int]:
    """Day, month and year; the year is 0 if it was not given."""
    numbers = [int(digits) for digits in re.findall(r"\d+", text)]
    if month := re.search(_MONTH, text.lower()):
        return numbers[0], MONTHS[month[0]], sum(numbers[1:])
    return numbers[2], numbers[1], numbers[0]


def _time(text: str) -> str:
    return text.lower() if text[2] == ":" else f"0{text.lower()}"
