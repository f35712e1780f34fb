"""What someone knows of a payment, which part of that finds it, and which of the payments found it means."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Any, NamedTuple

from apps.estate.facts.money.currency import currency_of, settlement_currency
from apps.estate.facts.settlement.days import days_touched
from apps.estate.facts.tracing.kinds import Kind
from apps.estate.facts.tracing.payments import Payment, day_of
from apps.estate.facts.tracing.rows import QR

WIDTHS = {"rrn": 12, "tid": 8, "mid": 15, "auth_number": 6, "stan": 6, "invoice_number": 6, "last_four": 4}
LABELS = {
    "core_id": "core transaction",
    "rrn": "RRN",
    "tid": "TID",
    "mid": "MID",
    "serial_number": "serial number",
    "auth_number": "auth code",
    "stan": "STAN",
    "invoice_number": "invoice",
    "cents": "amount",
    "start": "date",
    "reference": "reference",
    "last_four": "last four digits",
    "currency": "currency",
}
WHAT_FINDS_A_PAYMENT = (
    "an RRN, a core transaction id, an auth code, the acquirer's or the scheme's reference, the card's last four "
    "digits, an amount with a day or a shop, or a TID and a date with a STAN or an invoice"
)
ONLY_AT_THE_SWITCH = ("reference", "last_four")
REFERENCES = ("acquirer_reference", "scheme_reference")


class Key(NamedTuple):
    core_id: int | None = None
    rrn: str | None = None
    tid: str | None = None
    mid: str | None = None
    serial_number: str | None = None
    auth_number: str | None = None
    stan: str | None = None
    invoice_number: str | None = None
    cents: int | None = None
    start: datetime | None = None
    end: datetime | None = None
    reference: str | None = None  # the acquirer's or the scheme's
    last_four: str | None = None
    currency: str | None = None

    @property
    def names_terminals(self) -> bool:
        return bool(self.tid or self.serial_number or self.mid)

    @property
    def is_loose(self) -> bool:
        """It names nothing that is one payment's or one shop's own, so every terminal's rows are gone through."""
        return not (self.names_terminals or self.rrn or self.reference or self.core_id is not None)

    @property
    def lead(self) -> str | None:
        """The field to search by; the others choose among what it finds. None if the key is too little to go on."""
        if self.core_id is not None:
            return "core_id"
        if self.rrn:
            return "rrn"
        if self.reference:
            return "reference"
        for field in ("auth_number", "stan", "invoice_number") if self.names_terminals else ("auth_number",):
            if getattr(self, field):
                return field
        if self.cents is not None and (self.start or self.names_terminals):
            return "cents"
        if self.last_four:
            return "last_four"
        return "start" if self.start and self.names_terminals else None


def spellings(field: str, value: str) -> set[str]:
    """How the estate may hold what was typed: spreadsheets drop leading zeros, and people ignore case."""
    return {value, value.zfill(WIDTHS.get(field, 0))} if value.isdigit() else {value, value.upper(), value.lower()}


def canonical(value: str | int) -> str:
    return str(value).strip().upper().lstrip("0")


ANYWHERE = "*"  # in place of a TID
DETAILS = (
    "rrn",
    "reference",
    "auth_number",
    "stan",
    "invoice_number",
    "mid",
    "start",
    "cents",
    "last_four",
    "currency",
)
# These recur on a terminal all the time, so on another date they are another payment.
BOUND_TO_A_DATE = {"stan", "invoice_number", "cents", "last_four", "start"}


class Match(NamedTuple):
    payments: list[Payment]
    contradicted: tuple[str, ...] = ()  # the key's fields that fit none of them
    near_misses: tuple[Payment, ...] = ()  # on another terminal or date, where nothing fits


class Matcher:
    def __init__(self, payments: list[Payment]) -> None:
        self._payments = payments
        self._indexes: dict[str, dict[Any, list[Payment]]] = {}

    def match(self, key: Key, tids: Collection[str] | None) -> Match:
        """The lead and the terminal must fit. The rest only narrow: a dispute often has its own date or amount."""
        lead = str(key.lead)
        fitting = found = self._led_by(lead, key, (ANYWHERE,) if tids is None else tids)
        if tids is not None and lead in ("rrn", "core_id", "reference"):
            fitting = [payment for payment in found if payment.known("tid") in (*tids, None)]
        if key.start and lead in BOUND_TO_A_DATE:
            fitting = [payment for payment in fitting if _fits(payment, key, "start")]
        if key.is_loose:  # among everyone's payments, one that fits in part is a stranger's
            fitting = [one for one in fitting if all(_fits(one, key, field) for field in _given(key))]
        if not fitting:
            return Match([], near_misses=() if lead == "start" or key.is_loose else tuple(found))
        contradicted: tuple[str, ...] = ()
        for field in _given(key):
            if field != lead:
                narrowed = [payment for payment in fitting if _fits(payment, key, field)]
                fitting, contradicted = narrowed or fitting, contradicted if narrowed else (*contradicted, field)
        if len(fitting) > 1 and key.start and key.end:
            fitting = [one for one in fitting if not one.first.at or key.start <= one.first.at < key.end] or fitting
        return Match(_sales_first(fitting), contradicted)

    def _led_by(self, lead: str, key: Key, tids: Collection[str]) -> list[Payment]:
        if lead not in self._indexes:
            self._indexes[lead] = defaultdict(list)
            for payment in self._payments:
                for entry in set(_entries(payment, lead)):
                    self._indexes[lead][entry].append(payment)
        value, index = getattr(key, lead), self._indexes[lead]
        entries: Collection[Any]
        if lead == "core_id":
            entries = [value]
        elif lead == "rrn":
            entries = spellings(lead, value)
        elif lead == "reference":
            entries = [canonical(value)]
        else:
            entries = [(tid, "" if lead == "start" else canonical(value)) for tid in tids]
        return list(dict.fromkeys(payment for entry in entries for payment in index.get(entry, ())))


def _given(key: Key) -> list[str]:
    return [field for field in DETAILS if getattr(key, field) is not None]


def _sales_first(payments: list[Payment]) -> list[Payment]:
    """A key that fits a sale, and its refund, void or pre-authorisation, means the sale."""
    sales = {one for one in payments if one.kind is Kind.SALE and not one.declined} if len(payments) > 1 else set()
    return [one for one in payments if one.kind is Kind.SALE or sales.isdisjoint(one.namesakes)]


def _recorded(payment: Payment, field: str) -> set[str]:
    values = (getattr(row, name) for row in payment.rows for name in (REFERENCES if field == "reference" else [field]))
    return {canonical(value) for value in values if value is not None}


def _entries(payment: Payment, lead: str) -> Iterator[Any]:
    if lead == "core_id":
        return (row.id for row in payment.cores)
    if lead == "rrn":
        return (row.rrn for row in payment.rows)
    if lead == "start":
        return ((row.tid, "") for row in payment.rows)
    if lead == "reference":
        return iter(_recorded(payment, lead))
    tids = {ANYWHERE, *(row.tid for row in payment.rows)}
    return ((tid, value) for value in _recorded(payment, lead) for tid in tids)


def _fits(payment: Payment, key: Key, field: str) -> bool:
    """What the estate does not record cannot contradict, except that a decline has no auth code, nor QR a card."""
    if field == "start" and key.start and key.end:
        first, last = days_touched(key.start, key.end)
        return any(day is None or first <= day <= last for day in (payment.day, *map(day_of, payment.declines)))
    if field == "currency":
        return not payment.first.currency or key.currency in (
            currency_of(payment.first.currency),
            settlement_currency(),
        )
    if not (recorded := _recorded(payment, field)):
        return not (
            (field == "auth_number" and payment.declined) or (field == "last_four" and payment.first.channel == QR)
        )
    return canonical(getattr(key, field)) in recorded
