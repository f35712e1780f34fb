"""What a merchant was owed and what it was paid, and where any difference sits."""

from collections import defaultdict
from datetime import date, datetime
from decimal import Decimal
from typing import Literal

from django.db.models import Count, Exists, OuterRef, Sum
from pydantic import Field

from apps.core import clock, wording
from apps.estate.errors import SourceUnavailable
from apps.estate.facts.reading import fetch
from apps.estate.facts.settlement.days import Amount, Days, by_now
from apps.estate.facts.settlement.exceptions import count_open_without_payment
from apps.estate.facts.shapes import Result, Row
from apps.estate.facts.tracing.keys import Key
from apps.estate.facts.tracing.payouts import BANK_CONFIRMS_WITHIN, PAYOUT_SENT_WITHIN
from apps.estate.facts.tracing.reader import Reader
from apps.estate.facts.tracing.rows import CORE, RECON_CASES
from apps.estate.facts.tracing.trails import with_obstacles
from apps.estate.models import CoreTransaction, Mis, MisItem, PayoutItem

PayoutState = Literal["paid", "wrong_amount", "on_its_way", "unconfirmed", "failed", "missing", "not_approved"]
Absence = Literal["risk_hold", "exception", "not_due", "no_reason", "reversed", "other_date"]


class MerchantDays(Days):
    mid: str = Field(min_length=1)


class _Report(Row):
    id: int
    settlement_date: date
    generated_at: datetime
    approved_at: datetime | None


class _Payout(Row):
    settlement_mis_id: int
    payout_amount: Decimal
    status: str
    failure_reason: str | None = None
    batch_status: str = Field(validation_alias="payout_batch__status")
    batch_made_at: datetime = Field(validation_alias="payout_batch__inserted_at")
    transmitted_at: datetime | None = Field(validation_alias="payout_batch__transmitted_at")

    @property
    def has_failed(self) -> bool:
        return self.status == "failed" or self.batch_status == "rejected"

    @property
    def has_arrived(self) -> bool:
        return self.status == "paid" and self.batch_status == "confirmed"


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


class Gap(Row):
    state: PayoutState
    amount: Amount = Field(description="net less paid; below zero if overpaid")
    settlement_dates: list[date]


class LeftOut(Row):
    reason: Absence
    payments: int
    gross: Amount


class SettlementSummary(Totals, Result):
    mid: str
    outstanding: Amount = Field(description="net less paid")
    gaps: list[Gap]
    left_out: list[LeftOut] = Field(description="payments of these dates that are in none of their reports")
    exceptions_without_payment: int = Field(description="unresolved, for payments that never reached the core")
    days: list[SettledDay]

    def summary(self) -> str:
        return f"{wording.money(self.net)} net was due to MID {self.mid}, and {wording.money(self.paid)} was paid."


def get_merchant_settlement_summary(args: MerchantDays) -> SettlementSummary:
    """What a merchant should have been paid for some settlement dates, gross to net, and what the bank confirmed.

    `gaps` says where unpaid net amounts sit, and `left_out` which payments reached no settlement report, and why.
    """
    made = Mis.objects.filter(settlement_date__range=args.dates, generated_at__lte=clock.now())
    reports = {report.id: report for report in fetch(made.order_by("settlement_date", "id"), _Report)}
    days = _settled_days(args.mid, reports)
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
    )


def _settled_days(mid: str, reports: dict[int, _Report]) -> list[SettledDay]:
    own = {"settlement_mis_id__in": list(reports), "merchant_mid": mid}
    sums = {name: Sum(f"{name}_amount") for name in ("gross", "mdr", "vat", "net")}
    items = MisItem.objects.filter(**own).values("settlement_mis_id").annotate(payments=Count("id"), **sums).order_by()
    payouts = fetch(PayoutItem.objects.filter(**own).order_by("id"), _Payout)
    days = []
    for row in items:
        report = reports[row["settlement_mis_id"]]
        tries = [payout for payout in payouts if payout.settlement_mis_id == report.id and by_now(payout.batch_made_at)]
        totals = Totals.model_validate({**row, "paid": sum(one.payout_amount for one in tries if one.has_arrived)})
        state = _state(report, totals, tries)
        reason = tries[-1].failure_reason if state == "failed" else None
        days.append(
            SettledDay(**dict(totals), settlement_date=report.settlement_date, state=state, failure_reason=reason)
        )
    return sorted(days, key=lambda day: (day.settlement_date, day.net))


def _state(report: _Report, totals: Totals, tries: list[_Payout]) -> PayoutState:
    now = clock.now()
    if totals.paid == totals.net:
        return "paid"
    if under_way := [payout for payout in tries if not payout.has_failed and not payout.has_arrived]:
        sent_at = under_way[-1].transmitted_at or under_way[-1].batch_made_at
        return "unconfirmed" if now - sent_at > BANK_CONFIRMS_WITHIN else "on_its_way"
    if tries:
        return "wrong_amount" if totals.paid else "failed"
    if not (approved_at := by_now(report.approved_at)):
        return "not_approved"
    batched = PayoutItem.unscoped.filter(settlement_mis_id=report.id, payout_batch__inserted_at__lte=now)
    return "missing" if now - approved_at > PAYOUT_SENT_WITHIN or batched.exists() else "on_its_way"


def _left_out(args: MerchantDays, reports: dict[int, _Report]) -> list[LeftOut]:
    start, end = clock.at(args.first_date), min(clock.day_bounds(args.last_date)[1], clock.now())
    latest_report = Mis.objects.filter(generated_at__lte=clock.now()).order_by("-settlement_date")
    reported_through = latest_report.values_list("settlement_date", flat=True).first()
    items = MisItem.unscoped.filter(core_transaction_id=OuterRef("id"), settlement_mis__generated_at__lte=clock.now())
    payments = CoreTransaction.objects.filter(merchant_mid=args.mid, transaction_at__gte=start, transaction_at__lt=end)
    absent = payments.filter(~Exists(items.filter(settlement_mis_id__in=list(reports)))).annotate(listed=Exists(items))
    rows = list(absent.values_list("id", "amount", "transaction_at", "listed"))
    obstacles = _obstacles([core_id for core_id, *_, is_listed in rows if not is_listed])
    due_before = clock.day_bounds(reported_through)[1] if reported_through else start
    found: dict[Absence, list[Decimal]] = defaultdict(list)
    for core_id, amount, at, is_listed in rows:
        otherwise: Absence = "other_date" if is_listed else "not_due" if at >= due_before else "no_reason"
        found[obstacles.get(core_id, otherwise)].append(amount)
    return [LeftOut(reason=why, payments=len(found[why]), gross=sum(found[why], Decimal())) for why in sorted(found)]


def _obstacles(core_ids: list[int]) -> dict[int, Absence]:
    """What keeps each payment out of the MIS, as a trace of it would say."""
    reader, found = Reader(), dict[int, Absence]()
    for trail in with_obstacles([Key(core_id=core_id) for core_id in core_ids], reader):
        if trail.is_reversed or trail.is_held or trail.open_cases:
            why: Absence = "reversed" if trail.is_reversed else "risk_hold" if trail.is_held else "exception"
            found |= {core.id: why for core in trail.payment.cores}
    if gap := reader.gaps.get(CORE) or reader.gaps.get(RECON_CASES):
        raise SourceUnavailable(gap)
    return {core_id: found[core_id] for core_id in core_ids if core_id in found}
