"""What each merchant was due for each MIS, and how much of it has arrived, is on its way or is overdue."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from typing import Literal, NamedTuple

from django.db.models import Count, Max

from apps.core import clock
from apps.estate import models
from apps.estate.facts.money.reading import amount_of, require, visible
from apps.estate.facts.tracing import findings as found
from apps.estate.facts.tracing import rows as tables
from apps.estate.facts.tracing.figures import told
from apps.estate.facts.tracing.findings import Cause, HopFinding
from apps.estate.facts.tracing.payouts import (
    PAYOUT_SENT_WITHIN,
    PayoutRules,
    Payouts,
    Settling,
    in_report,
    read_payouts,
)
from apps.estate.facts.tracing.reader import batches, in_cents
from apps.estate.facts.tracing.rows import Mis
from apps.estate.facts.tracing.tracer import Tracer
from apps.estate.facts.tracing.trails import furthest_items, net_totals
from apps.estate.facts.tracing.verdicts import verdict_on

PayoutState = Literal[
    "paid", "wrong_amount", "on_its_way", "unconfirmed", "failed", "missing", "not_approved", "unknown"
]
STATES: dict[Cause, PayoutState] = {
    Cause.PAID: "paid",
    Cause.NOTHING_UNUSUAL: "paid",
    Cause.NOT_DUE: "on_its_way",
    Cause.AMOUNT_MISMATCH: "wrong_amount",
    Cause.MIS_NOT_APPROVED: "not_approved",
    Cause.PAYOUT_MISSING: "missing",
    Cause.PAYOUT_FAILED: "failed",
    Cause.PAYOUT_UNCONFIRMED: "unconfirmed",
}
SUMMED = ("cents", "mdr_cents", "vat_cents", "net_cents")
MERCHANTS_AT_ONCE = 2000  # whose lines are held, where a whole MIS is unpaid


class MerchantPayout(NamedTuple):
    settlement_date: date
    mis_id: int
    mid: str
    payments: int
    gross: Decimal
    mdr: Decimal
    vat: Decimal
    net: Decimal
    sent: Decimal  # in items that have not failed
    paid: Decimal  # and confirmed by the bank
    owed: Decimal  # overdue
    not_due: Decimal
    state: PayoutState
    cause: Cause
    since: datetime | None  # when it fell overdue
    detail: str
    items: int  # that have not failed
    batch_id: int | None
    transmitted_at: datetime | None
    confirmed_at: datetime | None
    bank_reference: str | None
    failure_reason: str | None

    @property
    def excess(self) -> Decimal:
        """Sent beyond what was due."""
        return max(self.sent - max(self.net, Decimal()), Decimal())


@dataclass(slots=True)
class _Totals:
    payments: int = 0
    sums: list[int] = field(default_factory=lambda: [0] * len(SUMMED))


def payouts_between(first: date, last: date, mid: str | None = None) -> list[MerchantPayout]:
    """Raises SourceUnavailable unless the MIS and the payouts can all be read."""
    tracer = Tracer()
    payouts = list(payouts_of(tracer, first, last, visible(mid)))
    require(tracer.reader, tables.PAYOUTS, tables.BATCHES)
    return payouts


def payouts_on(days: Iterable[date]) -> Iterator[MerchantPayout]:
    """Those in question, of days that need not follow one another."""
    tracer = Tracer()
    for day in days:
        payouts = list(payouts_in_question(tracer, day, day, visible(), from_cache=True))
        require(tracer.reader, tables.PAYOUTS, tables.BATCHES)
        yield from payouts


def settled_days() -> list[date]:
    return sorted({mis.settlement_date for mis in reports_between(Tracer(), date.min, date.max)})


def payouts_version(since: date) -> object:
    """Cheap, and different whenever a payout item is added, a batch moves on, or one for a day since then changes."""
    recent = list(models.Mis.objects.filter(settlement_date__gte=since).order_by("id").values_list("id", "status"))
    items = models.PayoutItem.objects.filter(settlement_mis_id__in=[mis_id for mis_id, _ in recent])
    tallies = [
        list(rows.values_list("status").annotate(Count("id")).order_by("status"))
        for rows in (items, models.PayoutBatch.objects)
    ]
    return recent, tallies, models.PayoutItem.objects.aggregate(last=Max("id"))


def reports_between(tracer: Tracer, first: date, last: date) -> list[Mis]:
    """With the clock set back, a later MIS does not exist yet."""
    reports, now = tracer.calendar.reports.values(), clock.now()
    require(tracer.reader, tables.REPORTS)
    made = [mis for mis in reports if mis.settlement_date and not (mis.generated_at and mis.generated_at > now)]
    return sorted((mis for mis in made if first <= mis.settlement_date <= last), key=lambda mis: mis.settlement_date)


def payouts_of(tracer: Tracer, first: date, last: date, mids: Collection[str] | None) -> Iterator[MerchantPayout]:
    require(tracer.reader, tables.MIS_ITEMS, having=["net_cents"])
    for mis in reports_between(tracer, first, last):
        yield from _of_report(tracer, mis, mids)


def payouts_in_question(
    tracer: Tracer, first: date, last: date, mids: Collection[str] | None, *, from_cache: bool = False
) -> Iterator[MerchantPayout]:
    """As `payouts_of`, without most of those that were paid: once, in full, and confirmed by the bank."""
    reader = tracer.reader
    require(reader, tables.MIS_ITEMS, having=["net_cents"])
    for mis in reports_between(tracer, first, last):
        if mids is not None:
            yield from _of_report(tracer, mis, mids)
            continue
        nets = net_totals(reader, mis.id, None, is_one_of_many=from_cache)
        require(reader, tables.MIS_ITEMS)
        sent = reader.where(tables.PAYOUTS, in_report(mis.id, None)[0])
        sent_in = reader.having(tables.BATCHES, "id", {one.batch_id for one in sent})
        confirmed = {batch.id for batch in sent_in if batch.status == "confirmed"}
        attempts = Counter(one.mid for one in sent)
        arrived = {one.mid: one.cents for one in sent if one.status == "paid" and one.batch_id in confirmed}
        paid = {mid for mid, cents in arrived.items() if attempts[mid] == 1 and cents and cents == nets.get(mid)}
        others = (nets.keys() | attempts.keys()) - paid
        yield from _of_report(tracer, mis, others if len(others) < len(paid) and all(others) else None)


def _of_report(tracer: Tracer, mis: Mis, mids: Collection[str] | None) -> Iterator[MerchantPayout]:
    reader, rules = tracer.reader, PayoutRules(tracer.reader, tracer.calendar)
    sums = ", ".join(in_cents(f"SUM({{{name}}})") if reader.has(tables.MIS_ITEMS, name) else "0" for name in SUMMED)
    for theirs in in_report(mis.id, mids):
        rows = reader.select(tables.MIS_ITEMS, f"{{mid}}, COUNT(*), {sums}", theirs, "GROUP BY {mid}")
        require(reader, tables.MIS_ITEMS)
        totals = defaultdict(_Totals, {mid: _Totals(n, [one or 0 for one in some]) for mid, n, *some in rows})
        attempts = read_payouts(reader, theirs, {mid: total.sums[-1] for mid, total in totals.items()})
        _drop_relisted(tracer, mis, {mid: totals[mid] for mid, tried in attempts.items() if not tried.alive})
        for mid in sorted(attempts):
            if totals[mid].payments or attempts[mid].alive:
                yield _judged(rules, mis, mid, totals[mid], attempts[mid])


def _drop_relisted(tracer: Tracer, mis: Mis, unpaid: dict[str, _Totals]) -> None:
    """A payment that was never paid from this MIS, and is in a later one, is due there and not here."""
    if not unpaid or (mis.id == max(tracer.calendar.reports) and mis.status == "approved"):
        return
    for some in batches(sorted(unpaid), MERCHANTS_AT_ONCE):
        items = [item for theirs in in_report(mis.id, some) for item in tracer.reader.where(tables.MIS_ITEMS, theirs)]
        furthest = furthest_items({item.core_id for item in items}, tracer.reader, tracer.calendar)
        for item in items:
            if furthest.get(item.core_id, item).mis_id != mis.id:
                total, own = unpaid[item.mid], (getattr(item, name) or 0 for name in SUMMED)
                total.payments -= 1
                total.sums = [whole - part for whole, part in zip(total.sums, own, strict=True)]


def _judged(rules: PayoutRules, mis: Mis, mid: str, totals: _Totals, payouts: Payouts) -> MerchantPayout:
    gross, mdr, vat, net = totals.sums
    settling = Settling(mis=mis, payouts=payouts if payouts.net_cents == net else payouts.for_net(net))
    approval, payout = rules.approval(settling, mis), rules.payout(settling)
    bank = rules.bank(settling, payout)
    # Once the bank has confirmed it, a late approval keeps nothing from the merchant.
    verdict = verdict_on((payout, bank) if bank is found.CONFIRMED else (approval, payout, bank))
    sent, batch = payouts.sent_cents or 0, payouts.batch
    is_confirmed = bank is found.CONFIRMED
    paid = payouts.confirmed_cents if not is_confirmed else net if payouts.sent_cents is None else sent
    unpaid = max(0, net - paid)
    is_stalled = bank.cause or (batch and batch.status == "created" and rules.is_overdue(settling))
    if verdict.cause is Cause.AMOUNT_MISMATCH and not is_stalled:
        owed = max(0, net - sent)
    else:
        owed = unpaid if verdict.first_break else 0
    state = STATES.get(verdict.cause, "unknown")
    last = (payouts.standing or payouts.attempts or [None])[-1]
    return MerchantPayout(
        mis.settlement_date,
        mis.id,
        mid,
        totals.payments,
        gross=amount_of(gross),
        mdr=amount_of(mdr),
        vat=amount_of(vat),
        net=amount_of(net),
        sent=amount_of(sum(one.cents or 0 for one in payouts.alive)),
        paid=amount_of(paid),
        owed=amount_of(owed),
        not_due=amount_of(0 if state == "unknown" else unpaid - owed),
        state="not_approved" if verdict.deciding is found.APPROVAL_TO_COME else state,
        cause=verdict.cause,
        since=_overdue_since(verdict.deciding, settling, rules.approved_at(mis)) if verdict.first_break else None,
        detail=told(verdict.deciding, settling),
        items=len(payouts.alive),
        batch_id=batch.id if batch else None,
        transmitted_at=batch.transmitted_at if batch else None,
        confirmed_at=batch.confirmed_at if batch and is_confirmed else None,
        bank_reference=last.transfer_ref if last else None,
        failure_reason=last.failure if last and state == "failed" else None,
    )


def _overdue_since(broken: HopFinding, settling: Settling, approved_at: datetime) -> datetime:
    if broken is found.PAYOUT_UNSENT:
        return approved_at + PAYOUT_SENT_WITHIN
    batch = settling.payouts.batch
    due = {found.NOT_APPROVED: settling.mis_due, found.UNCONFIRMED: settling.bank_due}.get(broken)
    return due or (batch.transmitted_at if batch else None) or approved_at
