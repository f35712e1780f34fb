"""Money that is overdue to merchants, and what became of each merchant's total in each MIS."""

# ruff: noqa: S608

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import NamedTuple

from django.db.models import Q

from apps.core import clock
from apps.estate import models
from apps.estate.errors import SourceUnavailable
from apps.estate.facts.extracts.settlement import reports_within
from apps.estate.facts.extracts.shapes import (
    Builder,
    Computed,
    Daily,
    LooseEnds,
    Span,
    Watch,
    around,
    in_settlement_currency,
)
from apps.estate.facts.money.balance import days_and_overpayments
from apps.estate.facts.money.books import days_on_record
from apps.estate.facts.money.owed import Owed, owed_between, still_owed
from apps.estate.facts.money.payouts import payouts_between
from apps.estate.facts.money.transfers import PayoutDays
from apps.estate.facts.settlement.days import days_touched
from apps.estate.facts.tracing.payouts import BANK_CONFIRMS_WITHIN, PAYOUT_SENT_WITHIN

# The day itself and the night of its run, and then the payout's and the bank's time.
SETTLES_WITHIN = timedelta(days=2) + PAYOUT_SENT_WITHIN + BANK_CONFIRMS_WITHIN
RRN_LENGTH = 12
EVERY_PAYOUT = "payouts"
MOST_MERCHANTS_BY_NAME = 2000  # of more, it is quicker to read the whole MIS
_NEARBY = around(1, 2)


def _whole(model: type[models.EstateModel], time: str = "", reach: Callable[[Span], Span] = _NEARBY) -> Watch:
    return Watch(model, tuple(field.attname for field in model._meta.concrete_fields), time, reach)


def _and_later(model: type[models.EstateModel], time: str, reach: Callable[[Span], Span] = _NEARBY) -> Watch:
    return _whole(model, time, reach)._replace(settles=True)


_OF_PAYOUTS = (
    _and_later(models.MisItem, "settlement_mis_id", reports_within),
    _and_later(models.PayoutItem, "settlement_mis_id", reports_within),
    _and_later(models.Mis, "settlement_date"),
    _and_later(models.PayoutBatch, "inserted_at", around(0, 4)),
    _whole(models.Checkpoint, "settlement_date"),
)
_OF_PAYMENTS = (
    _whole(models.CoreTransaction, "transaction_at"),
    _whole(models.ApprovedPayment, "created_at"),
    _whole(models.FailedPayment, "created_at"),
    _whole(models.QrPayment, "inserted_at"),
    _and_later(models.Reversal, "created_at"),
    _and_later(models.SwitchDumpRecord, "settlement_date"),
    _and_later(models.QrDumpRecord, "settlement_date"),
    _whole(models.DumpFile, "settlement_date"),
    _and_later(models.RiskHit, "hit_at"),
    _and_later(models.ReconException, "settlement_date"),
)


def _first_day() -> date:
    return days[0] if (days := days_on_record()) else clock.today()


def _days(span: Span) -> tuple[date, date]:
    return days_touched(span.start or clock.at(_first_day()), span.end or clock.day_bounds(clock.today())[1])


def _is_in_flight(day: date) -> bool:
    """Approved or sent so lately, for its age, that time alone may yet make it overdue."""
    lately = clock.now() - SETTLES_WITHIN
    batches = Q(payout_batch__inserted_at__gt=lately) | Q(payout_batch__transmitted_at__gt=lately)
    reports = models.Mis.objects.filter(settlement_date=day)
    ids = list(reports.values_list("id", flat=True))
    payouts = models.PayoutItem.objects.filter(batches, settlement_mis_id__in=ids)
    return reports.filter(approved_at__gt=lately).exists() or payouts.exists()


class Item(NamedTuple):
    settlement_date: date
    mid: str | None
    amount: Decimal
    currency: str | None
    cause: str
    kind: str
    rrn: str | None
    tid: str | None
    since: datetime
    payments: int
    reason: str
    doubt: str


def _items(owed: Iterable[Owed]) -> Iterator[Item]:
    return (Item(*(getattr(item, name) for name in Item._fields)) for item in owed)


def _owed(span: Span) -> Iterator[Item]:
    return _items(owed_between(*_days(span)))


def _unpaid(day: date, items: Sequence[Item], earlier: Collection[str]) -> set[str] | None:
    """Each payment and merchant that the day has owed, since the row that closed one may be taken back."""
    rrns = {item.rrn or "" for item in items if item.kind == "payment"}
    if not all(0 < len(rrn) <= RRN_LENGTH for rrn in rrns):  # a longer one might be a card number, and is not kept
        return None
    mids = {item.mid or "" for item in items if item.kind == "payout"}
    is_of_all = "" in mids or _is_in_flight(day)
    ends = {*(f"rrn {rrn}" for rrn in rrns), *(f"mid {mid}" for mid in mids), *earlier} - {EVERY_PAYOUT}
    return ends | {EVERY_PAYOUT} if is_of_all else ends


def _still_owed(day: date, ends: Collection[str]) -> Iterator[Item]:
    rrns, mids = ({end[4:] for end in ends if end.startswith(kind)} for kind in ("rrn ", "mid "))
    is_of_all = EVERY_PAYOUT in ends or len(mids) > MOST_MERCHANTS_BY_NAME
    return _items(still_owed(day, rrns, None if is_of_all else mids))


OWED = Computed(
    "owed",
    Item,
    _owed,
    (*_OF_PAYMENTS, *_OF_PAYOUTS),
    daily=Daily(
        _first_day, SETTLES_WITHIN, lambda day, rows: bool(rows) or _is_in_flight(day), LooseEnds(_unpaid, _still_owed)
    ),
)


def owed(sql: Builder, span: Span) -> str:
    return f"SELECT *, epoch({sql.bind(clock.now())} - since) / 86400 AS age FROM {sql.table(OWED, span)}"


class Sum(NamedTuple):
    """One of a day's sums; or, with a MID, what was sent to that merchant beyond its due."""

    settlement_date: date
    name: str
    amount: Decimal
    mid: str | None = None


def _sums(span: Span) -> Iterator[Sum]:
    first, last = _days(span)
    days, overpaid, gaps = days_and_overpayments(PayoutDays(first_date=first, last_date=last))
    if gaps:
        raise SourceUnavailable(" ".join(gaps))
    yield from (Sum(day.settlement_date, *part) for day in days for part in day if isinstance(part[1], Decimal))
    yield from (Sum(one.settlement_date, "excess", one.excess, one.mid) for one in overpaid)


def _is_unsettled(day: date, sums: Sequence[Sum]) -> bool:
    return any(one.amount for one in sums if one.name in ("owed", "not_due", "remainder")) or _is_in_flight(day)


BALANCES = Computed("balances", Sum, _sums, OWED.watches, daily=Daily(_first_day, SETTLES_WITHIN, _is_unsettled))


class Statement(NamedTuple):
    settlement_date: date
    mid: str
    state: str
    payments: int
    gross: Decimal
    mdr: Decimal
    vat: Decimal
    net: Decimal
    sent: Decimal
    paid: Decimal
    owed: Decimal
    batch_id: int | None


def _statements(span: Span) -> Iterator[Statement]:
    return (Statement(*(getattr(one, name) for name in Statement._fields)) for one in payouts_between(*_days(span)))


_STATEMENTS = Computed(
    "statements",
    Statement,
    _statements,
    _OF_PAYOUTS,
    daily=Daily(_first_day, SETTLES_WITHIN, lambda _, rows: any(row.state != "paid" for row in rows)),
)


def statements(sql: Builder, span: Span) -> str:
    return f"SELECT *, net - paid AS unpaid, {in_settlement_currency(sql)} FROM {sql.table(_STATEMENTS, span)}"
