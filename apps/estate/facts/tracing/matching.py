"""Which of the payments found a key means."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from apps.estate.facts.settlement.days import days_touched
from apps.estate.facts.tracing.keys import Key, canonical, spellings
from apps.estate.facts.tracing.payments import Payment, day_of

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
