"""Thresholds: "over AED 800", "between 100 and 200 dirhams", "more than an hour", "10 or more"."""

import re
from dataclasses import dataclass
from decimal import Decimal

from apps.investigations.parsing.readers.days import MONTH
from apps.investigations.parsing.readers.draft import Draft
from apps.investigations.parsing.readers.identifiers import CURRENCY
from apps.investigations.parsing.readers.reckoning import COUNTS
from apps.queries.query import Op

MONEY, PERCENT, TIMES = "money", "%", "times"
# Each unit as a multiple of the smallest of its kind. A dataset's fields give their units by these names.
UNITS = {
    "seconds": ("time", 1, r"s|secs?|seconds?"),
    "minutes": ("time", 60, r"mins?|minutes?"),
    "hours": ("time", 3600, r"h|hrs?|hours?"),
    "days": ("time", 86_400, r"d|days?"),
    "weeks": ("time", 7 * 86_400, r"wks?|weeks?"),
    "fortnights": ("time", 14 * 86_400, r"fortnights?"),
    "months": ("time", 30 * 86_400, r"months?"),
    "MB": ("size", 1, r"mb|megs?|megabytes?"),
    "GB": ("size", 1024, r"gb|gigs?|gigabytes?"),
    "dBm": ("signal", 1, r"dbm?"),
    PERCENT: (PERCENT, 1, r"%|per ?cent|pct"),
    TIMES: (TIMES, 1, r"times|x|occasions"),
    MONEY: (MONEY, 1, CURRENCY),
}
SPELT = {word: count for word, count in COUNTS.items() if not re.search("few|several|couple|^an?$", word)}
SPELT_WITH_A_UNIT = {"half an": Decimal("0.5"), "half a": Decimal("0.5"), "an": 1, "a": 1}
OTHER_FIGURES = {"once": 1, "twice": 2, "a thousand": 1000, "a million": 10**6, "half": 50}
SCALES = {"k": 1000, "thousand": 1000, "grand": 1000, "m": 10**6, "mn": 10**6, "million": 10**6}
_UNIT = "|".join(spelling for _, _, spelling in UNITS.values())
_NUMBER = (
    rf"(?:(?:-|minus )?\d{{1,3}}(?:,\d{{3}}){{1,3}}(?:\.\d{{1,3}})?|(?:-|minus )?\d{{1,9}}(?:\.\d{{1,3}})?)(?![.:/]?\d)"
    rf"(?: ?(?:{'|'.join(SCALES)})\b)?|(?:{'|'.join(SPELT_WITH_A_UNIT)})(?= (?:{_UNIT})\b)"
    rf"|(?:{'|'.join(sorted([*SPELT, *OTHER_FIGURES], key=len, reverse=True))})\b"
)
_NOT_A_DATE = rf"(?! ?(?:[ap]m|st|nd|rd|th|{MONTH})\b|-\d\d-)"


def _quantity(name: str) -> str:
    return (
        rf"(?P<{name}_sign>(?:{CURRENCY}|[$€£]) ?)?(?P<{name}>{_NUMBER}){_NOT_A_DATE}"
        rf"(?:[ -]?(?P<{name}_unit>{_UNIT})(?![a-z]))?(?![a-z\d])"
    )


VERSION = re.compile(
    r"\b(?:(?P<older>older than|below|under|before|lower than|earlier than|less than)|newer than|above|over|higher than"
    r"|later than) (?:version |app |firmware |v)?(?P<version>\d{1,2}\.\d{1,2}(?:\.\d{1,3})?)\b(?! ?%)"
    r"|\bv?(?P<from>\d{1,2}\.\d{1,2}(?:\.\d{1,3})?) (?:or|and) (?:(?P<back>older|below|earlier|lower)"
    r"|newer|above|later|higher)"
)
OF_A_VERSION = re.compile(r"\b(?:firmware|fw|app|application|version|software|release)|\d\.\d+\.\d")
_MORE, _LESS = (
    "more|greater|higher|larger|bigger|longer|older|stronger",
    "less|fewer|lower|smaller|shorter|weaker|newer|younger",
)
BEFORE = {
    Op.AT_LEAST: rf"at least|(?:no|not) (?:{_LESS}) than|(?:a )?min(?:imum)?(?: of)?|>=|≥",
    Op.AT_MOST: rf"at most|(?:no|not) (?:{_MORE}) than|(?:a )?max(?:imum)? of|up to|<=|≤|within(?= \S+ \w+ of)",
    Op.OVER: (
        rf"(?:{_MORE}) th[ae]n|over|above|exceed(?:s|ing|ed)?|cross(?:es|ed)|in excess of"
        rf"|upwards of|north of|beyond|topp(?:ed|ing)|tops?(?= (?:{CURRENCY}) ?\d)|>"
    ),
    Op.UNDER: rf"(?:{_LESS}) th[ae]n|under|below|beneath|<|worse than(?= -| minus)",
    Op.IS: r"exactly|precisely|equal to|(?:only|just)(?= (?:one|1|once)\b)",
}
AFTER = {
    Op.AT_LEAST: rf"\+| (?:plus|(?:or|and) (?:{_MORE}|above|over|up))\b",
    Op.AT_MOST: rf" (?:or|and) (?:{_LESS}|below|under)\b",
}
FORMS = [
    *((op, re.compile(rf"(?<![a-z])(?:{words}) ?{_quantity('low')}")) for op, words in BEFORE.items()),
    *(
        (op, re.compile(rf"(?<![\w.,:]){_quantity('low')}(?:{words})(?: (?P<high_unit>{_UNIT})\b)?"))
        for op, words in AFTER.items()
    ),
    (
        Op.BETWEEN,
        re.compile(rf"(?<![\w.,:-])(?:between |from )?{_quantity('low')}(?: and | to | ?- ?){_quantity('high')}"),
    ),
]


@dataclass(frozen=True)
class Threshold:
    op: Op
    figures: tuple[Decimal, ...]
    unit: str = ""
    is_of_age: bool = False

    @property
    def is_at_least_one(self) -> bool:
        """It says no more than "a" does."""
        return self.op is Op.AT_LEAST and self.figures == (Decimal(1),)

    def in_unit(self, unit: str) -> list[Decimal] | None:
        """None if it measures something else."""
        if not self.unit or self.unit == unit:
            return list(self.figures)
        if unit not in UNITS or self.unit not in UNITS or UNITS[unit][0] != UNITS[self.unit][0]:
            return None
        exact = (figure * UNITS[self.unit][1] / UNITS[unit][1] for figure in self.figures)
        return [figure if figure == figure.to_integral_value() else round(figure, 6) for figure in exact]


def unit_named(spelling: str) -> str:
    return next((name for name, (_, _, words) in UNITS.items() if re.fullmatch(words, spelling.lower())), "")


def read_thresholds(draft: Draft) -> None:
    for match in draft.text.find(VERSION) if draft.is_query and OF_A_VERSION.search(draft.text.rest) else ():
        op = (
            (Op.UNDER if match["older"] else Op.OVER)
            if match["version"]
            else Op.AT_MOST
            if match["back"]
            else Op.AT_LEAST
        )
        numbers = tuple(map(Decimal, (match["version"] or match["from"]).split(".")))
        draft.keep(
            match.span(), Threshold(op, numbers, "firmware" if "firmware" in match[0] else "version"), "threshold"
        )
    for op, pattern in FORMS:
        for match in draft.text.find(pattern):
            said = match.groupdict()
            unit = MONEY if said["low_sign"] else unit_named(said.get("high_unit") or said["low_unit"] or "")
            unit = unit or {"once": TIMES, "twice": TIMES, "half": PERCENT}.get(said["low"], "")
            figures = tuple(_figure(said[name]) for name in ("low", "high") if said.get(name))
            if op is Op.BETWEEN and not _is_a_range_of_quantities(draft, match, figures, unit):
                continue
            if not draft.text.precedes("ago|back", match.span()) or op in (Op.OVER, Op.UNDER, Op.AT_LEAST):
                is_of_age = bool(re.search("older|newer|younger", match[0]))
                ago = re.compile(r" (?:ago|old)\b").match(draft.text.rest, match.end())
                is_of_age |= bool(ago)
                draft.keep(
                    (match.start(), ago.end() if ago else match.end()),
                    Threshold(op, figures, unit, is_of_age),
                    "threshold",
                )


def _is_a_range_of_quantities(draft: Draft, match: re.Match[str], figures: tuple[Decimal, ...], unit: str) -> bool:
    """Rather than of hours of the day, or of days of the month."""
    if figures[0] >= figures[1] or not (unit or match[0].startswith("between")):
        return False
    is_by_the_clock = all(re.fullmatch(r"[0-2]\d[0-5]\d|\d\d?(?:\.\d\d)?", match[end]) for end in ("low", "high"))
    if unit:
        return not (unit == "hours" and is_by_the_clock and not match[0].startswith("between"))
    is_round = all(figure % 500 == 0 for figure in figures)
    counts_something = draft.text.precedes(r"(?!yesterdays|tuesdays|this)[a-z]{3,}s", match.span())
    return not is_by_the_clock or is_round or counts_something or 31 < figures[1] < 100


def _figure(written: str) -> Decimal:
    for spelt in (SPELT, SPELT_WITH_A_UNIT, OTHER_FIGURES):
        if written in spelt:
            return Decimal(str(spelt[written]))
    digits, scale = re.findall(r"([-\d.]+) ?([a-z]*)", written.replace(",", "").replace("minus ", "-"))[0]
    return Decimal(digits) * SCALES.get(scale, 1)
