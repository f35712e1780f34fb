"""Which column holds which part of a payment's key, however the header spells it."""

import re
import unicodedata
from functools import lru_cache

from apps.core.spreadsheets import Layout, totals
from apps.core.spreadsheets.dates import ZONE
from apps.domains.payments.disputes.cells import cleaned

KEYS = (
    "an RRN, an acquirer's or a scheme's reference, a core transaction id, a TID or a MID with an auth code, "
    "a TID or a MID and a date with a STAN, an invoice or an amount, or a date and an amount with an auth code "
    "or a card's last four digits"
)
NEEDED = f"The file needs a header row that names {KEYS}."

_NUMBER = "(?:id|no|nr|nbr|num|numb|number|code|cd)?"
_PAYMENT = "(?:orig|original|local)?(?:transaction|trans|tran|trn|txn|trxn|trx|tx|payment|sale|purchase)"
_OF = f"(?:{_PAYMENT}|orig|original)?"
_REFERENCE = f"ref(?:erence)?{_NUMBER}"
_MERCHANT = "(?:merchant|merch|mer|mrch|cardacceptor)"
_AMOUNT = "(?:amount|amnt|amt)"
_UNIT = "(?:(?:in)?(?:[a-z]{3}|minor(?:units?)?|cents|fils))?"
_CURRENCY = "(?:currency|curr|cur|ccy)(?:code|cd)?"
_DATE = "(?:date|day|dt|dte|datetime|dateandtime|timestamp)(?:local|utc|gmt|[dmy]{6,9})?"

# Matched against the header's letters alone. Of two columns for one field, the earlier pattern wins.
SPELLINGS = [
    (field, re.compile(pattern))
    for field, pattern in (
        (
            "rrn",
            f"(?:{_OF}|switch|host|bank)(?:rrn|(?:retrieval|retrival|retr|ret|rtrvl){_REFERENCE}){_NUMBER}(?:rrn)?",
        ),
        ("rrn", "(?:de|field|f)0?37|الرقمالمرجعي|رقمالمرجع"),
        ("core_id", f"core(?:{_PAYMENT})?{_NUMBER}"),
        ("reference", f"{_OF}(?:ar[nd]{_NUMBER}|(?:acquirers?|acquiring|acq){_REFERENCE}(?:arn|data)?)"),
        ("reference", f"(?:scheme|network)s?(?:{_REFERENCE}|{_PAYMENT}id)"),
        ("any_reference", f"{_OF}{_REFERENCE}"),  # an RRN, an acquirer's, or finance's own number for the case
        ("tid", f"(?:pos|cardacceptor)?(?:tid|terminal|term|trml){_NUMBER}(?:tid)?|posid|(?:de|field|f)0?41|رقمالجهاز"),
        ("serial_number", f"(?:terminal|device|pos)?(?:serial{_NUMBER}|sn)"),
        ("mid", f"(?:merchant)?mid{_NUMBER}|{_MERCHANT}(?=.){_NUMBER}(?:mid)?|(?:de|field|f)0?42|رقمالتاجر"),
        ("auth_number", f"{_OF}(?:auth|authori[sz]ation|approval|approve?|appr|apprv|apvl)(?:id)?{_NUMBER}"),
        ("auth_number", "appcode|(?:de|field|f)0?38|(?:رمز|رقم)(?:التفويض|الموافقة)"),
        ("stan", f"{_OF}(?:stan|(?:sys(?:tems?)?)?trace(?:audit)?){_NUMBER}(?:stan)?|(?:de|field|f)0?11"),
        ("invoice_number", f"(?:invoice|inv){_NUMBER}"),
        ("last_four", "(?:card|pan)?(?:last(?:4|four)(?:digits)?|ending(?:in)?)(?:ofcard)?"),
        ("last_four", "(?:masked)?(?:pan|card(?:no|num|number)?)(?:masked)?"),
        ("date", f"{_PAYMENT}(?:{_DATE}|at)|dateof{_PAYMENT}|تاريخ(?:العملية|المعاملة)"),
        ("date", f"(?:business|local|auth|authori[sz]ation)?{_DATE}|التاريخ"),
        ("time", f"(?:{_PAYMENT}|local|auth)?time(?:local|utc|gmt)?|الوقت"),
        ("settlement_date", "(?:settlement|settle)(?:date|day)"),
        ("zone", "(?:time)?zone(?:name|id)|timezone|tz|offset"),
        ("any_zone", "zone"),  # of the clock, or of the town
        ("amount", f"(?:{_PAYMENT}|orig|original|gross|total)(?:{_AMOUNT}|value){_UNIT}|{_AMOUNT}(?:of)?{_PAYMENT}"),
        ("amount", f"{_AMOUNT}(?:paid|charged|{_UNIT})|paid{_AMOUNT}|value|gross|المبلغ|مبلغالعملية"),
        ("amount", f"(?:domestic|local|source|src|auth|aed|sar|qar|kwd|bhd|omr|usd|eur|gbp|inr){_AMOUNT}{_UNIT}"),
        ("disputed_amount", f"(?:disputed?|chargeback|cb|cbk|claim(?:ed)?){_AMOUNT}{_UNIT}|{_AMOUNT}disputed"),
        ("currency", f"(?:{_PAYMENT}|orig|original){_CURRENCY}"),
        ("currency", f"{_CURRENCY}|العملة"),
    )
]
STANDS_IN_FOR = {"time": "date", "settlement_date": "date", "disputed_amount": "amount"}
IDENTIFIERS = ("rrn", "core_id", "reference", "any_reference", "tid", "serial_number", "mid", "auth_number")
LIKE_AN_IDENTIFIER = re.compile(r"(?=.*\d)[A-Za-z0-9-]{6,32}(?:\.0)?|\d[.,]\d+E\+\d\d")
LONGEST_NAME = 100


def columns_in(header: list[str]) -> dict[str, int]:
    columns: dict[str, int] = {}
    for _, position, field in sorted(_spelled(header)):
        columns.setdefault(field, position)
    for field, wanted in STANDS_IN_FOR.items():
        if field in columns and wanted not in columns:
            columns[wanted] = columns[field]
    if columns.get("time") == columns.get("date"):
        columns.pop("time", None)
    return columns


def unused_twins(header: list[str]) -> list[int]:
    """The columns that name a key as an earlier one does, as when two tables stand side by side."""
    used = columns_in(header)
    return [position for _, position, field in _spelled(header) if field in IDENTIFIERS and used[field] != position]


def is_header(cells: list[str]) -> bool:
    has = columns_in(cells).keys()
    is_dated = has >= {"date", "amount"}
    if has & {"rrn", "core_id", "reference"} or (is_dated and has & {"auth_number", "last_four"}):
        return True
    if has & {"tid", "serial_number", "mid"} and (is_dated or has & {"auth_number", "stan", "invoice_number"}):
        return True
    # "Reference" beside a number is a line of a letterhead.
    return "any_reference" in has and (len(has) > 1 or not any(map(str.isdigit, "".join(cells))))


def is_record(header: list[str], cells: list[str]) -> bool:
    positions = (position for _, position, field in _spelled(header) if field in IDENTIFIERS and position < len(cells))
    texts = [cleaned(cells[position]) for position in positions]
    return any(map(LIKE_AN_IDENTIFIER.fullmatch, texts)) and not totals.is_labelled(texts)


LAYOUT = Layout(is_header, is_record)


def _spelled(header: list[str]) -> list[tuple[int, int, str]]:
    meanings = (_meaning(name[:LONGEST_NAME]) if name else None for name in header)
    return [(meaning[0], position, meaning[1]) for position, meaning in enumerate(meanings) if meaning]


def _meaning(name: str) -> tuple[int, str] | None:
    """The rank of the spelling that fits, and its field."""
    # No name has a long number, and a cell that has may hold a card's, which the cache must not keep.
    return None if sum(map(str.isdigit, name)) > 6 else _meaning_of_words(name)


@lru_cache(maxsize=1024)
def _meaning_of_words(name: str) -> tuple[int, str] | None:
    letters = _letters(name)
    return next(((rank, field) for rank, (field, one) in enumerate(SPELLINGS) if one.fullmatch(letters)), None)


def _letters(name: str) -> str:
    """Without a zone or a remark in brackets, unless that is all there is, or is the name itself: "Reference (RRN)"."""
    name = unicodedata.normalize("NFKD", ZONE.sub("", name)).casefold()
    if short := re.search(r"[(\[](rrn|arn|tid|mid|stan)[)\]]", name):
        return short[1]
    name = re.sub(r"(?<=.)[(\[].*", "", name, flags=re.DOTALL)
    return re.sub(r"[^a-z\d]", "", name) or re.sub(r"[\W_]", "", name)  # in two languages, the English counts
