"""Identifiers, recovered from what a spreadsheet made of them. Nothing lost is guessed."""

import re
import unicodedata

from apps.core.spreadsheets import plain_cell
from apps.core.spreadsheets.cells import BadCell
from apps.estate.facts.tracing.keys import LABELS, WIDTHS

LONGEST_CELL = 100
LONGEST_IDENTIFIER = WIDTHS | {"core_id": 18, "serial_number": 32, "reference": 32}
NOTHING = {"", "-", "--", "–", "—", "?", "n/a", "#n/a", "na", "nan", "null", "none", "unknown"}
FREE_FORM = {"serial_number", "reference"}
NEVER_A_WORD = {"rrn", "reference", "stan"}

OWN_LABEL = re.compile(r"^(?:(?:rrn|arn|ref|tid|mid|stan|auth)[ :#]+|# *)", re.IGNORECASE)
SPACED_NUMBER = re.compile(r"([\d ]+)(?:\.0)?")
CARD_ENDING = re.compile(r"(\d{1,4})(?:\.0)?|(?:[\d -]{11,19}|.*[^\d.,+-][ -]?)(\d{4})")
SCIENTIFIC = re.compile(r"(\d)(?:[.,](\d+)E\+?|E\+)(\d{1,3})", re.IGNORECASE)
WHOLE_NUMBER = re.compile(r"(\d+|\d{1,3}(?:[,.'’ ]\d{2,3})*[,.'’ ]\d{3}|\d+(?:[ -]\d+)+)(?:[.,]0+)??")


def cleaned(cell: str) -> str:
    """In plain characters, and empty if the cell only says that it has nothing."""
    if cell.isdigit() and cell.isascii():
        return cell[:LONGEST_CELL]
    text = plain_cell(cell[: LONGEST_CELL * 10])
    if not text.isascii():
        visible = (one for one in unicodedata.normalize("NFKC", text) if unicodedata.category(one) != "Cf")
        text = "".join(str(unicodedata.decimal(one, one)) for one in visible).strip()
    return "" if text.lower() in NOTHING else text[:LONGEST_CELL]


def identifier(field: str, text: str) -> str:
    longest = LONGEST_IDENTIFIER[field]
    if text.isdigit() and text.isascii() and len(text) <= longest:
        return text
    if "***" in text:
        raise BadCell(f"The {LABELS[field]} looks like a card number, and is masked.")
    text = OWN_LABEL.sub("", text)
    if scientific := SCIENTIFIC.fullmatch(text):
        text = scientific[1] + (scientific[2] or "")
        length = int(scientific[3]) + 1
        if len(text) < length or text[length:].strip("0"):
            raise BadCell(
                f"The {LABELS[field]} was rounded to scientific notation, and its last digits are lost. "
                "Export that column as text."
            )
        text = text[:length]
    elif field not in FREE_FORM and (number := WHOLE_NUMBER.fullmatch(text)):
        text = re.sub(r"\D", "", number[1])
    elif field == "reference" and (number := SPACED_NUMBER.fullmatch(text)):
        text = number[1].replace(" ", "")
    if len(text.lstrip("0")) > longest:
        raise BadCell(f"The {LABELS[field]} is longer than {longest} characters.")
    allowed = r"[0-9]+" if field == "core_id" else r"[\w./-]+" if field in FREE_FORM else r"[A-Za-z0-9]+"
    if not re.fullmatch(allowed, text) or (field in NEVER_A_WORD and text.isalpha()):
        raise BadCell(f"The {LABELS[field]} is not a number{'' if field == 'core_id' else ' or a code'}.")
    return text[-longest:]


def last_four(text: str) -> str | None:
    """Of a card number however it is masked, or of the four alone, which a spreadsheet strips of leading zeros."""
    found = CARD_ENDING.fullmatch(text)
    return (found[1] or found[2]).zfill(4) if found else None
