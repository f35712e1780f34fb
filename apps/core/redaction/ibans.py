"""Bank account numbers, which leave as their first four and last four characters."""

import re
from functools import cache

from apps.core.redaction.marks import IsSpared, masked
from apps.core.redaction.shapes import ascii_of, classes

_GAP = r"[\s.-]"
_CLASSES = classes(d="[0-9]", a="[A-Za-z]")
_START = re.compile(rf"[A-Za-z]{{2}}[0-9]{{2}}(?=(?:{_GAP}?[A-Za-z0-9]){{11}})")


def mask_ibans(text: str, is_spared: IsSpared) -> str:
    if b"aadd" not in ascii_of(text).translate(_CLASSES):
        return text
    pieces, done = [], 0
    for start in _START.finditer(text):
        shape = _shape(start[0][:2].upper())
        found = shape.match(text, start.start()) if shape and start.start() >= done else None
        if found and _is_iban(found) and not is_spared(found[0]):
            pieces += [text[done : found.start()], masked(re.sub(_GAP, "", found[0]), 4)]
            done = found.end()
    return "".join([*pieces, text[done:]])


def mask_iban_field(value: str) -> str:
    compact = re.sub(_GAP, "", value)
    return masked(compact, 4) if sum(map(str.isdecimal, compact)) > 8 else value


@cache
def _shape(country: str) -> re.Pattern[str] | None:
    from stdnum import numdb

    layout = numdb.get("iban").info(country)[0][1].get("bban", "")
    length = sum(map(int, re.findall(r"\d+", layout)))
    return re.compile(rf".{{4}}(?:{_GAP}?[A-Za-z0-9]){{{length}}}") if length else None


def _is_iban(found: re.Match[str]) -> bool:
    """Its check digits hold, or it is a mistyped one: a word of its own that other check digits would make valid."""
    from stdnum import iban

    number = re.sub(_GAP, "", found[0])
    before, after = found.string[max(0, found.start() - 1) : found.start()], found.string[found.end() : found.end() + 1]
    if before.isalnum() and after.isalnum() and not number.isupper():
        return False  # inside a digest
    if number.isupper() and not before.isalnum() and not after.isalnum():
        number = number[:2] + iban.calc_check_digits(number) + number[4:]
    return bool(iban.is_valid(number, check_country=False))
