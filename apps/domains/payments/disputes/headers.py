"""Which column holds which part of a payment's key, however the header spells it."""

import re
import unicodedata
from functools import lru_cache

from apps.estate.facts.tracing.keys import WHAT_FINDS_A_PAYMENT

NEEDED = f"The file needs a header row that names {WHAT_FINDS_A_PAYMENT}."

_NUMBER = "(?:id|no|nr|num|number|code)?"
_PAYMENT = "(?:orig|original)?(?:transaction|trans|tran|txn|trx|tx|payment|sale|purchase)"
_OF = f"(?:{_PAYMENT}|orig|original)?"
_CURRENCY = "(?:(?:in)?[a-z]{3})?"

# Matched against the header's letters alone. Of two columns for one field, the earlier pattern wins.
SPELLINGS = [
    (field, re.compile(pattern))
    for field, pattern in (
        ("rrn", f"{_OF}(?:rrn|(?:retrieval|retr|ret)ref(?:erence)?){_NUMBER}(?:rrn)?"),
        ("core_id", f"core(?:{_PAYMENT})?{_NUMBER}"),
        ("tid", f"(?:pos)?(?:tid|terminal|term){_NUMBER}(?:tid)?"),
        ("serial_number", f"(?:terminal|device)?(?:serial{_NUMBER}|sn)"),
        ("mid", f"(?:merchant)?mid{_NUMBER}|merchant(?:id|no|nr|num|number)"),
        ("auth_number", f"{_OF}(?:auth|authori[sz]ation|approval|appr){_NUMBER}"),
        ("stan", f"{_OF}(?:stan|(?:systems?)?trace(?:audit)?){_NUMBER}"),
        ("invoice_number", f"(?:invoice|inv){_NUMBER}"),
        ("date", f"{_PAYMENT}(?:date|day|dt|datetime|dateandtime|timestamp|at)|dateof{_PAYMENT}"),
        ("date", "(?:business)?(?:date|day)|datetime|dateandtime|timestamp"),
        ("date", f"{_PAYMENT}time|settlement(?:date|day)"),
        ("amount", f"(?:{_PAYMENT}|orig|original|gross|total)(?:amount|amt|value){_CURRENCY}"),
        ("amount", f"(?:amount|amt){_CURRENCY}|value|gross"),
        ("amount", f"(?:disputed?|chargeback)(?:amount|amt){_CURRENCY}"),
    )
]
PERHAPS_AN_RRN = re.compile(f"{_OF}ref(?:erence)?{_NUMBER}")  # or finance's own number for the case
LONGEST_NAME = 100


def columns_in(header: list[str]) -> dict[str, int]:
    names = [_letters(name[:LONGEST_NAME]) for name in header]
    columns: dict[str, int] = {}
    for field, spelling in SPELLINGS:
        for position, name in enumerate(names):
            if spelling.fullmatch(name):
                columns.setdefault(field, position)
    if not _finds_payments(columns) and (columns or not any(map(str.isdigit, "".join(header)))):
        for position, name in enumerate(names):
            if PERHAPS_AN_RRN.fullmatch(name):
                columns.setdefault("rrn", position)
    return columns


def is_header(cells: list[str]) -> bool:
    return _finds_payments(columns_in(cells))


def _finds_payments(columns: dict[str, int]) -> bool:
    has = columns.keys()
    on_a_terminal = has & {"auth_number", "stan", "invoice_number"} or has >= {"date", "amount"}
    return bool(has & {"rrn", "core_id"} or (has & {"tid", "serial_number", "mid"} and on_a_terminal))


@lru_cache(maxsize=256)
def _letters(name: str) -> str:
    """Without a remark in brackets, unless that is all there is, or it is the name itself: "Reference (RRN)"."""
    name = unicodedata.normalize("NFKD", name).casefold()
    if short := re.search(r"[(\[](rrn|tid|mid|stan)[)\]]", name):
        return short[1]
    return re.sub(r"[^a-z\d]", "", re.sub(r"(?<=.)[(\[].*", "", name, flags=re.DOTALL))
