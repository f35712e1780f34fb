"""What someone knows of a payment, which part of that finds it, and which of the payments found it means."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Any, NamedTuple

from apps.estate.facts.settlement.days import days_touched
from apps.estate.facts.tracing.payments import Payment, day_of

WIDTHS = {"rrn": 12, "tid": 8, "mid": 15, "auth_number": 6, "stan": 6, "invoice_number": 6}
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
}
WHAT_FINDS_A_PAYMENT = (
    "an RRN, a core transaction id, a TID with an auth code, or a TID and a date with a STAN, an invoice or an amount"
)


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

    @property
    def lead(self) -> str | None:
        """The field to search by; the others choose among what it finds. None if the key is too little to go on."""
        if self.core_id is not None:
            return "core_id"
        if self.rrn:
            return "rrn"
        if not (self.tid or self.serial_number or self.mid):
            return None
        for field in ("auth_number", "stan", "invoice_number"):
            if getattr(self, field):
                return field
        if self.start:
            return "start" if self.cents is None else "cents"
        return None


def spellings(field: str, value: str) -> set[str]:
    """How the estate may hold what was typed: spreadsheets drop leading zeros, and people ignore case."""
    return {value, value.zfill(WIDTHS[field])} if value.isdigit() else {value, value.upper(), value.lower()}


def canonical(value: str | int) -> str:
    return str(value).upper().lstrip("0")


DETAILS = ("rrn", "auth_number", "stan", "invoice_number", "mid", "start", "cents")
# These recur on a terminal all the time, so on another date they are another payment.
BOUND_TO_A_DATE = {"stan", "invoice_number", "cents", "start"}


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
        fitting = found = self._led_by(lead, key, tids or ())
        if tids is not None and lead in ("rrn", "core_id"):
            fitting = [payment for payment in found if payment.known("tid") in (*tids, None)]
        if key.start and lead in BOUND_TO_A_DATE:
            fitting = [payment for payment in fitting if _fits(payment, key, "start")]
        if not fitting:
            return Match([], near_misses=() if lead == "start" else tuple(found))
        contradicted: tuple[str, ...] = ()
        for field in DETAILS:
            if field != lead and getattr(key, field) is not None:
                narrowed = [payment for payment in fitting if _fits(payment, key, field)]
                fitting, contradicted = narrowed or fitting, contradicted if narrowed else (*contradicted, field)
        if len(fitting) > 1 and key.start and key.end:
            fitting = [one for one in fitting if not one.first.at or key.start <= one.first.at < key.end] or fitting
        return Match(fitting, contradicted)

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
        else:
            entries = [(tid, "" if lead == "start" else canonical(value)) for tid in tids]
        return list(dict.fromkeys(payment for entry in entries for payment in index.get(entry, ())))


def _entries(payment: Payment, lead: str) -> Iterator[Any]:
    if lead == "core_id":
        return (row.id for row in payment.cores)
    if lead == "rrn":
        return (row.rrn for row in payment.rows)
    if lead == "start":
        return ((row.tid, "") for row in payment.rows)
    return ((row.tid, canonical(getattr(row, lead))) for row in payment.rows if getattr(row, lead) is not None)


def _fits(payment: Payment, key: Key, field: str) -> bool:
    """What the estate does not record cannot contradict, except that a decline has no auth code."""
    if field == "start" and key.start and key.end:
        first, last = days_touched(key.start, key.end)
        return any(day is None or first <= day <= last for day in (payment.day, *map(day_of, payment.declines)))
    recorded = {canonical(value) for row in payment.rows if (value := getattr(row, field)) is not None}
    if not recorded:
        return not (field == "auth_number" and payment.declined)
    return canonical(getattr(key, field)) in recorded
