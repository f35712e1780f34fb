"""Identifiers and amounts, recovered from what a spreadsheet made of them. Nothing lost is guessed."""

import re
import unicodedata
from decimal import Decimal

from apps.core.spreadsheets import plain_cell
from apps.estate.facts.tracing.keys import LABELS, WIDTHS

LONGEST_CELL = 100
LONGEST_IDENTIFIER = WIDTHS | {"core_id": 18, "serial_number": 32}
NOTHING = {"", "-", "--", "–", "—", "?", "n/a", "#n/a", "na", "nan", "null", "none", "unknown"}

SCIENTIFIC = re.compile(r"(\d)(?:[.,](\d+)E\+?|E\+)(\d{1,3})", re.IGNORECASE)
WHOLE_NUMBER = re.compile(r"(\d+|\d{1,3}(?:[,.'’ ]\d{2,3})*[,.'’ ]\d{3}|\d+(?:[ -]\d+)+)(?:[.,]0+)??")
AMOUNT = re.compile(r"\D*?(?P<whole>\d{1,3}(?:[,.'’ ]\d{2,3})*[,.'’ ]\d{3}|\d*)(?:[.,](?P<fraction>\d+))??\D*")
POWER_OF_TEN = re.compile(r"-?\d[.,]\d+E[+-]?0?\d", re.IGNORECASE)
THREE_DECIMALS_OR_THOUSANDS = re.compile(r"\D*\d{1,3}[.,]\d\d0\D*")


class BadCell(Exception):
    """Its message says what is wrong and how to mend it."""


def cleaned(cell: str) -> str:
    """In plain characters, and empty if the cell only says that it has nothing."""
    text = plain_cell(cell[: LONGEST_CELL * 10])
    if not text.isascii():
        visible = (one for one in unicodedata.normalize("NFKC", text) if unicodedata.category(one) != "Cf")
        text = "".join(str(unicodedata.decimal(one, one)) for one in visible).strip()
    return "" if text.lower() in NOTHING else text[:LONGEST_CELL]


def identifier(field: str, text: str) -> str:
    longest = LONGEST_IDENTIFIER[field]
    if text.isdigit() and text.isascii() and len(text) <= longest:
        return text
    text = text.removeprefix("#").strip()
    if scientific := SCIENTIFIC.fullmatch(text):
        text = scientific[1] + (scientific[2] or "")
        length = int(scientific[3]) + 1
        if len(text) < length or text[length:].strip("0"):
            raise BadCell(
                f"The {LABELS[field]} was rounded to scientific notation, and its last digits are lost. "
                "Export that column as text."
            )
        text = text[:length]
    elif field != "serial_number" and (number := WHOLE_NUMBER.fullmatch(text)):
        text = re.sub(r"\D", "", number[1])
    if len(text.lstrip("0")) > longest:
        raise BadCell(f"The {LABELS[field]} is longer than {longest} characters.")
    allowed = r"[0-9]+" if field == "core_id" else r"[\w./-]+" if field == "serial_number" else r"[A-Za-z0-9]+"
    if not re.fullmatch(allowed, text) or (field == "rrn" and text.isalpha()):
        raise BadCell(f"The {LABELS[field]} is not a number{'' if field == 'core_id' else ' or a code'}.")
    return text[-longest:]


def cents(text: str) -> int:
    """Without its sign or currency: a dispute is often listed as a debit."""
    if POWER_OF_TEN.fullmatch(text):
        return abs(round(Decimal(text.replace(",", ".")) * 100))
    found = None if text.startswith("#") else AMOUNT.fullmatch(text)  # "#DIV/0!" is no zero
    if not (found and (found["whole"] or found["fraction"])) or len(found["whole"]) > LONGEST_IDENTIFIER["mid"]:
        raise BadCell("The amount is not a number.")
    if THREE_DECIMALS_OR_THOUSANDS.fullmatch(text):
        raise BadCell("The amount's separator could mark thousands or decimals. Write it with two decimals.")
    whole = re.sub(r"\D", "", found["whole"])
    return round(Decimal(f"{whole or 0}.{found['fraction'] or 0}") * 100)
