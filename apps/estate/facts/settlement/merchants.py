"""What a merchant was owed and what it was paid, and where any difference sits."""

from collections import defaultdict
from datetime import date, datetime
from decimal import Decimal
from typing import Literal

from django.db.models import Exists, OuterRef
from pydantic import Field

from apps.core import clock
from apps.estate.facts.money.currency import priced, settlement_currency
from apps.estate.facts.money.payouts import PayoutState, payouts_between, reports_between
from apps.estate.facts.money.reading import require
from apps.estate.facts.settlement.days import Amount, Days
from apps.estate.facts.settlement.exceptions import count_open_without_payment
from apps.estate.facts.shapes import Result, Row
from apps.estate.facts.tracing import narration
from apps.estate.facts.tracing.amounts import due_cents, reversed_cents
from apps.estate.facts.tracing.figures import as_amount
from apps.estate.facts.tracing.keys import Key
from apps.estate.facts.tracing.kinds import Kind
from apps.estate.facts.tracing.reader import Reader
from apps.estate.facts.tracing.rows import CORE, RECON_CASES
from apps.estate.facts.tracing.tracer import Tracer
from apps.estate.facts.tracing.trails import Trail, with_obstacles
from apps.estate.models import CoreTransaction, Mis, MisItem

Absence = Literal["risk_hold", "exception", "not_due", "no_reason", "reversed", "other_date", "no_sale"]


class MerchantDays(Days):
    mid: str = Field(min_length=1)


class Totals(Row):
    payments: int
    gross: Amount
    mdr: Amount
    vat: Amount
    net: Amount
    paid: Amount


class SettledDay(Totals):
    settlement_date: date
    state: PayoutState
    failure_reason: str | None = None
    bank_reference: str | None = None
    confirmed_at: datetime | None = None
    overdue: Amount = Decimal()


class Gap(Row):
    state: PayoutState
    amount: Amount = Field(description="net less paid; below zero if overpaid")
    settlement_dates: list[date]


class LeftOut(Row):
    reason: Absence
    payments: int
    gross: Amount
    cleared: int = Field(default=0, description="of them, those whose hold was released or exception resolved")


class SettlementSummary(Totals, Result):
    mid: str
    outstanding: Amount = Field(description="net less paid")
    gaps: list[Gap]
    left_out: list[LeftOut] = Field(description="payments of these dates that are in none of their reports")
    exceptions_without_payment: int = Field(description="unresolved, for payments that never reached the core")
    days: list[SettledDay]
    currency: str | None = None

    def summary(self) -> str:
        return f"{priced(self.net)} net was due to MID {self.mid}, and {priced(self.paid)} was paid."


def get_merchant_settlement_summary(args: MerchantDays) -> SettlementSummary:
    """What a merchant should have been paid for some settlement dates, gross to net, and what the bank confirmed.

    `gaps` says where unpaid net amounts sit, and `left_out` which payments reached no settlement report, and why.
    """
    reports = [mis.id for mis in reports_between(Tracer(), *args.dates)]
    days = [SettledDay(**one._asdict(), overdue=one.owed) for one in payouts_between(*args.dates, args.mid)]
    days.sort(key=lambda day: (day.settlement_date, day.net))
    totals = Totals.model_validate({name: sum(getattr(day, name) for day in days) for name in Totals.model_fields})
    unpaid: dict[PayoutState, list[SettledDay]] = defaultdict(list)
    for day in days:
        if day.state != "paid":
            unpaid[day.state].append(day)
    return SettlementSummary(
        **dict(totals),
        mid=args.mid,
        outstanding=totals.net - totals.paid,
        gaps=[
            Gap(
                state=state,
                amount=sum((day.net - day.paid for day in some), Decimal()),
                settlement_dates=[day.settlement_date for day in some],
            )
            for state, some in unpaid.items()
        ],
        left_out=_left_out(args, reports),
        exceptions_without_payment=count_open_without_payment(args.mid, args.dates),
        days=days,
        currency=settlement_currency(),
    )


def _left_out(args: MerchantDays, reports: list[int]) -> list[LeftOut]:
    start, end = clock.at(args.first_date), min(clock.day_bounds(args.last_date)[1], clock.now())
    latest_report = Mis.objects.filter(generated_at__lte=clock.now()).order_by("-settlement_date")
    reported_through = latest_report.values_list("settlement_date", flat=True).first()
    items = MisItem.unscoped.filter(core_transaction_id=OuterRef("id"), settlement_mis__generated_at__lte=clock.now())
    payments = CoreTransaction.objects.filter(merchant_mid=args.mid, transaction_at__gte=start, transaction_at__lt=end)
    absent = payments.filter(~Exists(items.filter(settlement_mis_id__in=reports))).annotate(listed=Exists(items))
    rows = list(absent.values_list("id", "amount", "transaction_at", "listed"))
    trails = _trails([core_id for core_id, *_, is_listed in rows if not is_listed])
    cleared = {core_id for core_id, trail in trails.items() if narration.cleared(trail)}
    due_before = clock.day_bounds(reported_through)[1] if reported_through else start
    found: dict[Absence, dict[int, Decimal]] = defaultdict(dict)
    for core_id, amount, at, is_listed in rows:
        otherwise: Absence = "other_date" if is_listed else "not_due" if at >= due_before else "no_reason"
        trail = trails.get(core_id)
        is_cut = trail and reversed_cents(trail.payment)
        left = as_amount(due_cents(trail.payment)) if trail and is_cut else None
        found[(_obstacle(trail) if trail else None) or otherwise][core_id] = left or amount
    return [
        LeftOut(reason=why, payments=len(some), gross=sum(some.values(), Decimal()), cleared=len(some.keys() & cleared))
        for why, some in sorted(found.items())
    ]


def _trails(core_ids: list[int]) -> dict[int, Trail]:
    reader = Reader()
    trails = with_obstacles([Key(core_id=core_id) for core_id in core_ids], reader)
    require(reader, CORE, RECON_CASES)
    found = {core.id: trail for trail in trails for core in trail.payment.cores}
    return {core_id: found[core_id] for core_id in core_ids if core_id in found}


def _obstacle(trail: Trail) -> Absence | None:
    """What keeps a payment out of the MIS, as a trace of it would say."""
    if trail.is_reversed:
        return "reversed"
    if trail.payment.kind is not Kind.SALE:
        return "no_sale"
    return "risk_hold" if trail.is_held else "exception" if trail.open_cases else None
