"""The rows that sum a table up or remark on it, rather than belong to it."""

import re
from collections.abc import Sequence
from decimal import Decimal

_COUNTED = r"(?:records?|rows?|items?|lines?|cases?|entries|disputes?|chargebacks?|transactions?|txns?|payments?)"
_TOTAL = r"(?:(?:grand|sub|page|net|batch)[ -]?)?(?:totals?|sum)"
LABEL = re.compile(
    rf"{_TOTAL}(?: (?:of |for )?(?:amounts?|amt|value|count|{_COUNTED}))*(?: ?\(?(?-i:[A-Z]{{3}})\)?)?"
    rf"|(?:total )?(?:no\.?|number|count|#) of {_COUNTED}|(?:{_COUNTED} )?count|{_COUNTED}|average|trailer"
    r"|.{1,40} (?:sub-?)?total|المجموع|الإجمالي",
    re.IGNORECASE,
)
OPENS_WITH_TOTAL = re.compile(rf"{_TOTAL}\b", re.IGNORECASE)
WORD = re.compile(r"[^\W\d_]{2}")
RULE = re.compile(r"[-=_*+|` ]{3,}|\s*page \d+(?: ?(?:of|/) ?\d+)?\s*", re.IGNORECASE)
FIGURE = re.compile(r"[^\d]{0,5}(\d[\d,.'’ ]{0,24}?)(?:[.,](\d\d?))?[^\d]{0,5}")


def is_labelled(cells: Sequence[str]) -> bool:
    first = next((cell for cell in cells if cell.strip()), "")
    return len(first) < 100 and bool(LABEL.fullmatch(first.strip(" :*")))


def is_rule(cells: Sequence[str]) -> bool:
    return bool(RULE.fullmatch("".join(cells)))


def is_footer(cells: Sequence[str], above: Sequence[Sequence[str]]) -> bool:
    """A total, with a label or by its arithmetic, or a note: words in the first cell and nothing beside them."""
    filled = {position: cell.strip() for position, cell in enumerate(cells) if cell.strip()}
    first = next(iter(filled.values()))
    if is_labelled(cells) or OPENS_WITH_TOTAL.match(first):
        return True
    if len(filled) == 1 and 0 in filled:
        return " " in first and bool(WORD.search(first)) and not re.search(r"\d{9}", first)
    if len(filled) == 2 and first.endswith(":"):  # as in "Prepared by:"
        return True
    sums = sum(_sums_up(cell, position, above) for position, cell in filled.items())
    return sums == len(filled) < len(cells) or sums == len(filled) - 1 > 1  # the latter after a record's type


def _sums_up(cell: str, position: int, above: Sequence[Sequence[str]]) -> bool:
    if (figure := _figure(cell)) is None:
        return False
    column = [row[position] for row in above if position < len(row) and row[position].strip()]
    return figure in (len(column), sum(filter(None, map(_figure, column))))


def _figure(cell: str) -> Decimal | None:
    found = FIGURE.fullmatch(cell.strip())
    return Decimal(re.sub(r"\D", "", found[1]) + f".{found[2] or 0}") if found else None
