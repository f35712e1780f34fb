"""Accounts for every payment of some settlement days: what is owed for it, and whether each day adds up."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

from django.db.models import Min

from apps.core import clock
from apps.estate import identity, mapping
from apps.estate.facts.money.payouts import MerchantPayout, payouts_in_question, payouts_of, reports_between
from apps.estate.facts.money.plain_payments import PlainPayments
from apps.estate.facts.money.reading import ONE_DAY, columns, made_on, require
from apps.estate.facts.tracing import rows as tables
from apps.estate.facts.tracing.amounts import due_cents, reversed_cents
from apps.estate.facts.tracing.findings import Cause
from apps.estate.facts.tracing.kinds import Kind
from apps.estate.facts.tracing.payments import Payment
from apps.estate.facts.tracing.payouts import in_report
from apps.estate.facts.tracing.rows import Source
from apps.estate.facts.tracing.tracer import Tracer
from apps.estate.facts.tracing.trails import Trail, furthest_items
from apps.estate.facts.tracing.verdicts import Verdict, verdict_on
from apps.estate.models import AcquirerTerminal, CoreTransaction, Mis

PAYMENTS_AT_ONCE = 150_000  # about; a day is never split
STUCK = {
    Cause.NOT_IN_DUMP,
    Cause.NOT_SYNCED,
    Cause.AMOUNT_MISMATCH,
    Cause.RISK_HOLD,
    Cause.RECON_EXCEPTION,
    Cause.NOT_IN_MIS,
}
# These only give the reason why a payment is in no MIS, so their lack matters only where that decides its cause.
REASONS = (tables.HITS, tables.RECON_CASES)
OF_QR = (tables.CLOUD, tables.QR_DUMP)


@dataclass(frozen=True)
class Stuck:
    """A sale that broke off before any MIS."""

    day: date
    mid: str | None
    trail: Trail
    verdict: Verdict


@dataclass
class Stretch:
    """Consecutive days. `sums` has, for each, the cents approved, reversed, not_due, owed and carried_forward."""

    first: date
    last: date
    payouts: list[MerchantPayout]
    stuck: list[Stuck] = field(default_factory=list)
    sums: dict[date, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))


def days_on_record() -> tuple[date, date] | None:
    """From the first payment or MIS up to today."""
    tracer = Tracer()
    require(tracer.reader, tables.CORE, having=["at"])
    days = [Mis.unscoped.aggregate(first=Min("settlement_date"))["first"]]
    days.append(_day_of(CoreTransaction.unscoped.aggregate(first=Min("transaction_at"))["first"]))
    for source in tables.ORIGINS.values():
        days += [_day_of(row.at) for row in tracer.reader.where(source, tail="ORDER BY {at} LIMIT 1")]
    days += [
        row.settlement_date for row in tracer.reader.where(tables.CARD_DUMP, tail="ORDER BY {settlement_date} LIMIT 1")
    ]
    first = min(filter(None, days), default=None)
    return (first, clock.today()) if first and first <= clock.today() else None


def _day_of(moment: datetime | None) -> date | None:
    return clock.local(moment).date() if moment else None


class Books:
    """Make one inside the caller's clock. Look at `gaps` after reading: with any, what is owed is only a floor."""

    def __init__(self, mids: Collection[str] | None, *, with_paid: bool = True) -> None:
        self._tracer, self._mids, self._with_paid = Tracer(), mids, with_paid
        self._is_any_unexplained = False

    @property
    def gaps(self) -> list[str]:
        return sorted({self._tracer.reader.gaps[source] for source in self._lacking()})

    def _lacking(self) -> list[Source[Any]]:
        """Without the estate's own deadlines the usual ones hold, and an estate that takes no QR lacks nothing."""
        unused = [source for source in OF_QR if (given := mapping.of(source.model)) and given.unused is True]
        harmless = (tables.DEADLINES, *unused, *(() if self._is_any_unexplained else REASONS))
        return [source for source in self._tracer.reader.gaps if source not in harmless]

    def stretches(self, first: date, last: date) -> Iterator[Stretch]:
        last, reader = min(last, clock.today()), self._tracer.reader
        require(reader, tables.CORE, having=["at", "cents"])
        while first <= last:
            ahead = made_on(first, last, self._mids)
            beyond = reader.where(tables.CORE, ahead, f"ORDER BY {{at}} LIMIT 1 OFFSET {PAYMENTS_AT_ONCE}")
            until = max(first, (_day_of(beyond[0].at) or first) - ONE_DAY) if beyond else last
            yield self._stretch(first, until, is_large=bool(beyond) and until == first)
            first = until + ONE_DAY

    def revisited(self, day: date, rrns: Collection[str], mids: Collection[str] | None) -> Stretch:
        """Only these payments, and these merchants' payouts, so its sums are not the day's."""
        payouts = payouts_in_question(self._tracer, day, day, mids) if mids is None or mids else ()
        return self._entered(Stretch(day, day, list(payouts)), self._tracer.follow({}, rrns))

    def brought_forward(self, stretch: Stretch) -> Counter[date]:
        """The cents in each day's MIS for payments of other days."""
        reader, calendar, brought = self._tracer.reader, self._tracer.calendar, Counter[date]()
        for mis in reports_between(self._tracer, stretch.first, stretch.last):
            listed = {
                core_id
                for theirs in in_report(mis.id, self._mids)
                for (core_id,) in columns(reader, tables.MIS_ITEMS, "core_id", theirs)
            }
            own = made_on(mis.settlement_date, mis.settlement_date, self._mids)
            listed -= {core_id for (core_id,) in columns(reader, tables.CORE, "id", own)}
            others = {core.id for core in reader.having(tables.CORE, "id", listed)}
            items = furthest_items(others, reader, calendar).values()
            brought[mis.settlement_date] += sum(item.cents or 0 for item in items if item.mis_id == mis.id)
        return brought

    def _stretch(self, first: date, last: date, *, is_large: bool) -> Stretch:
        payouts = (payouts_of if self._with_paid else payouts_in_question)(self._tracer, first, last, self._mids)
        stretch = Stretch(first, last, list(payouts))
        plain = PlainPayments(self._tracer, first, last, self._mids, is_large)
        trails = self._tracer.follow(plain.to_trace)
        traced = {core.id for trail in trails for core in trail.payment.cores}
        for total in plain.totals(without=traced):
            stretch.sums[total.day]["approved"] += total.cents
            self._place(stretch.sums[total.day], *total)
        return self._entered(stretch, trails)

    def _entered(self, stretch: Stretch, trails: list[Trail]) -> Stretch:
        if (unsound := self._tracer.reader.unsound) and set(self._lacking()) - set(REASONS):
            raise unsound  # a break that was found may be only the result of one that could not be seen
        holders = _holders(
            {tid for trail in trails if not trail.payment.known("mid") and (tid := trail.payment.first.tid)}
        )
        for trail in trails:
            payment = trail.payment
            mid = payment.known("mid") or holders.get(payment.first.tid)
            day = (_day_of(payment.cores[0].at) if payment.cores else None) or payment.day
            is_made = not (payment.first.at and payment.first.at > clock.now())
            if day and stretch.first <= day <= stretch.last and is_made and (self._mids is None or mid in self._mids):
                self._enter(stretch, Stuck(day, mid, trail, verdict_on(trail.findings)))
        return stretch

    def _enter(self, stretch: Stretch, entry: Stuck) -> None:
        trail, verdict, sums = entry.trail, entry.verdict, stretch.sums[entry.day]
        payment = trail.payment
        if not _was_approved(payment):
            return
        if payment.kind is not Kind.SALE:  # it counts once an MIS has it, with the sign that it has there
            if trail.item:
                sums["approved"] += trail.item.cents or 0
                self._place(sums, entry.day, trail.item.mis_id, 0, trail.item.cents or 0)
            return
        due = due_cents(payment) or 0
        undone = due if trail.is_reversed else reversed_cents(payment) or 0
        sums["approved"] += due if trail.is_reversed else due + undone
        sums["reversed"] += undone
        if trail.item:
            self._place(sums, entry.day, trail.item.mis_id, due, trail.item.cents or 0)
        elif verdict.cause is Cause.NOT_DUE:
            sums["not_due"] += due
        elif verdict.cause in STUCK and Cause.REVERSED not in verdict.untested:
            sums["owed"] += due
            stretch.stuck.append(entry)
        elif verdict.cause is Cause.UNDETERMINED:
            self._is_any_unexplained = True

    def _place(self, sums: Counter[str], day: date, mis_id: int | None, cents: int, listed_cents: int) -> None:
        """What is in the day's own MIS is accounted for by its payouts."""
        mis = self._tracer.calendar.reports.get(mis_id) if mis_id is not None else None
        if mis_id is None or (mis and mis.generated_at and mis.generated_at > clock.now()):
            sums["not_due"] += cents
        elif mis and mis.settlement_date != day:
            sums["carried_forward"] += listed_cents


def _was_approved(payment: Payment) -> bool:
    is_unconfirmed = payment.origin is not None and payment.first.status == "pending"
    return not (payment.declined or is_unconfirmed or payment.first.seen is tables.Seen.REVERSAL)


def _holders(tids: Collection[str]) -> dict[str | None, str]:
    """A dump names no merchant, so a payment that is there alone goes by its terminal, if only one merchant has it."""
    pairs = set(identity.having(AcquirerTerminal.unscoped.values_list("tid", "acquirer_merchant__mid"), "tid", tids))
    holders = Counter(tid for tid, _ in pairs)
    return {tid: mid for tid, mid in pairs if holders[tid] == 1}
