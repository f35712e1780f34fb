"""Money that is overdue to merchants, by the rules of a trace and with no limit on age."""

from collections.abc import Collection, Iterable, Iterator
from datetime import date, datetime
from decimal import Decimal
from typing import Literal, NamedTuple

from apps.core import clock
from apps.estate.errors import SourceUnavailable
from apps.estate.facts.money.books import Books, Stretch, Stuck, days_on_record
from apps.estate.facts.money.currency import currency_of, settlement_currency
from apps.estate.facts.money.payouts import MerchantPayout
from apps.estate.facts.money.reading import amount_of, visible
from apps.estate.facts.risk import CONFIRMED
from apps.estate.facts.tracing.amounts import due_cents
from apps.estate.facts.tracing.doubts import of_payment
from apps.estate.facts.tracing.figures import told
from apps.estate.facts.tracing.findings import Cause
from apps.estate.facts.tracing.hops import CORE_COPIED_WITHIN
from apps.estate.facts.tracing.narration import cleared


class Owed(NamedTuple):
    """A payment that is stuck before any MIS, before fees; or what has not arrived of a net total in one MIS."""

    settlement_date: date
    mid: str | None  # none for a payment that is in a dump alone, on a terminal with no one merchant
    amount: Decimal
    currency: str | None
    cause: str
    kind: Literal["payment", "payout"]
    rrn: str | None
    tid: str | None
    since: datetime
    payments: int
    reason: str
    doubt: str


def owed_between(first: date, last: date, mid: str | None = None) -> list[Owed]:
    """Raises SourceUnavailable unless every table that it rests on can be read."""
    owed, gaps = owed_as_far_as_known(first, last, mid)
    if gaps:
        raise SourceUnavailable(" ".join(gaps))
    return owed


def owed_as_far_as_known(
    first: date | None = None, last: date | None = None, mid: str | None = None
) -> tuple[list[Owed], list[str]]:
    """For all time, unless days are given. With it comes what could not be read: nothing is owed on its word."""
    books, (earliest, today) = Books(visible(mid), with_paid=False), days_on_record() or (date.max, date.min)
    stretches = books.stretches(max(earliest, first or earliest), min(today, last or today))
    return _owed_in(stretches), books.gaps


def still_owed(day: date, rrns: Collection[str], mids: Collection[str] | None) -> list[Owed]:
    """As `owed_between` for the whole estate, where only these payments and these merchants' payouts can be owed."""
    books = Books(None, with_paid=False)
    owed = _owed_in([books.revisited(day, rrns, mids)])
    if books.gaps:
        raise SourceUnavailable(" ".join(books.gaps))
    return owed


def _owed_in(stretches: Iterable[Stretch]) -> list[Owed]:
    return in_order(item for each in stretches for item in (*_payouts(each.payouts), *map(_payment, each.stuck)))


def in_order(owed: Iterable[Owed]) -> list[Owed]:
    return sorted(owed, key=lambda item: (item.settlement_date, item.mid or "", item.rrn or "", item.amount))


def _payouts(payouts: list[MerchantPayout]) -> Iterator[Owed]:
    for one in payouts:
        if one.owed and one.since:
            about = one.settlement_date, one.mid, one.owed, settlement_currency(), one.cause.value
            yield Owed(*about, "payout", None, None, one.since, one.payments, one.detail, "")


def _payment(stuck: Stuck) -> Owed:
    trail, payment = stuck.trail, stuck.trail.payment
    due, once = due_cents(payment), cleared(trail)
    is_fraud = any(hit.status == CONFIRMED for hit in trail.holding_hits)
    fraud = ["It was confirmed as fraud, so it may never be due to the merchant."] if is_fraud else []
    return Owed(
        settlement_date=stuck.day,
        mid=stuck.mid,
        amount=amount_of(payment.first.cents or 0 if due is None else due),
        currency=currency_of(payment.first.currency) if due is None else settlement_currency(),
        cause=stuck.verdict.cause.value,
        kind="payment",
        rrn=payment.known("rrn"),
        tid=payment.known("tid"),
        since=_broken_at(stuck),
        payments=1,
        reason=told(stuck.verdict.deciding, trail) + (f" Earlier, {once}." if once else ""),
        doubt=" ".join([*fraud, *of_payment(trail, stuck.verdict)]),
    )


def _broken_at(stuck: Stuck) -> datetime:
    """When its trail broke, as nearly as the rows say."""
    trail, made_at = stuck.trail, stuck.trail.payment.first.at
    moments = {
        Cause.NOT_IN_DUMP: [trail.dump_file.parsed_at if trail.dump_file else None],
        Cause.NOT_SYNCED: [made_at + CORE_COPIED_WITHIN if made_at else None],
        Cause.RISK_HOLD: [hit.at for hit in trail.holding_hits],
        Cause.NOT_IN_MIS: [trail.mis.generated_at if trail.mis else trail.mis_due],
    }.get(stuck.verdict.cause, [case.at for case in trail.open_cases])
    return min(filter(None, moments), default=made_at or clock.at(stuck.day))
