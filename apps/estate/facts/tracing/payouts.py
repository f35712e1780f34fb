"""One merchant's total in one MIS, and the rules for its approval, its payout and the bank's confirmation.

A trace, a merchant's statement and money owed all judge a payout here.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta

from apps.core import clock
from apps.estate.facts.tracing import findings as found
from apps.estate.facts.tracing import rows as tables
from apps.estate.facts.tracing.calendar import Calendar
from apps.estate.facts.tracing.findings import BANK, PAYOUT, HopFinding
from apps.estate.facts.tracing.reader import Condition, Reader, among, batches, joined
from apps.estate.facts.tracing.rows import Batch, Mis, Payout
from apps.estate.identity import KEYS_PER_QUERY

PAYOUT_SENT_WITHIN = timedelta(hours=24)  # of approval
BANK_CONFIRMS_WITHIN = timedelta(hours=24)


@dataclass(slots=True, frozen=True)
class Payouts:
    """What one merchant was owed for one MIS, and the attempts to pay it, oldest first."""

    net_cents: int | None = None
    attempts: tuple[Payout, ...] = ()
    alive: tuple[Payout, ...] = ()  # those that have not failed
    standing: tuple[Payout, ...] = ()  # those that count: the paid ones, or else those still under way
    batch: Batch | None = None  # of the last that counts, or else of the last attempt
    confirmed_cents: int = 0  # paid, in batches that the bank confirmed

    @classmethod
    def of(cls, net_cents: int | None, attempts: Iterable[Payout], sent_in: Mapping[int, Batch]) -> "Payouts":
        def batch_is(payout: Payout, status: str) -> bool:
            return payout.batch_id in sent_in and sent_in[payout.batch_id].status == status

        attempts = tuple(attempts)
        alive = tuple(one for one in attempts if one.status != "failed" and not batch_is(one, "rejected"))
        paid = tuple(one for one in alive if one.status == "paid")
        batch = sent_in.get((paid or alive or attempts)[-1].batch_id) if attempts else None
        confirmed = sum(one.cents or 0 for one in paid if batch_is(one, "confirmed"))
        return cls(net_cents, attempts, alive, paid or alive, batch, confirmed)

    def for_net(self, cents: int) -> "Payouts":
        return replace(self, net_cents=cents)

    @property
    def sent_cents(self) -> int | None:
        amounts = [payout.cents for payout in self.standing if payout.cents is not None]
        return sum(amounts) if amounts else None


@dataclass(slots=True, kw_only=True)
class Settling:
    """The part of a payment's way that it shares with the merchant's other payments in that MIS."""

    mis: Mis | None = None  # that has it, or that should have had it
    payouts: Payouts = Payouts()

    # What judging it adds.
    mis_day: date | None = None
    mis_due: datetime | None = None
    bank_due: datetime | None = None


def in_report(mis_id: int, mids: Collection[str] | None) -> list[Condition]:
    """Conditions that together select some merchants' rows of one MIS, or with None everyone's."""
    whole = among("mis_id", [mis_id])
    if mids is None:
        return [whole]
    return [joined("AND", [whole, among("mid", some)]) for some in batches(sorted(mids), KEYS_PER_QUERY)]


def read_payouts(reader: Reader, theirs: Condition, nets: Mapping[str, int | None]) -> dict[str, Payouts]:
    """By MID, for those who have a net total or a payout item."""
    attempts: dict[str, list[Payout]] = defaultdict(list)
    for payout in sorted(reader.where(tables.PAYOUTS, theirs)):
        attempts[payout.mid].append(payout)
    batch_ids = {payout.batch_id for payouts in attempts.values() for payout in payouts}
    sent_in = {batch.id: batch for batch in reader.having(tables.BATCHES, "id", batch_ids)}
    return {mid: Payouts.of(nets.get(mid), attempts.get(mid, ()), sent_in) for mid in nets.keys() | attempts.keys()}


class PayoutRules:
    def __init__(self, reader: Reader, calendar: Calendar) -> None:
        self._reader, self._calendar, self._now = reader, calendar, clock.now()

    def approval(self, settling: Settling, mis: Mis) -> HopFinding:
        settling.mis_day = mis.settlement_date
        if mis.status == "approved":
            return found.IN_MIS
        settling.mis_due = self._calendar.due(mis.settlement_date, "mis_approved")
        return found.NOT_APPROVED if self._now > settling.mis_due else found.APPROVAL_TO_COME

    def payout(self, settling: Settling) -> HopFinding:
        payouts = settling.payouts
        if not payouts.attempts:
            return self._unpaid(settling)
        if not payouts.standing:
            return found.PAYOUT_FAILED
        sent = payouts.sent_cents
        if sent is None or payouts.net_cents is None:
            return found.UNCOMPARED[PAYOUT]
        if sent != payouts.net_cents:
            return found.PAYOUT_DIFFERS
        if payouts.batch and payouts.batch.status == "created":
            return found.PAYOUT_UNSENT if self.is_overdue(settling) else found.PAYOUT_TO_COME
        return found.PAID_OUT

    def bank(self, settling: Settling, payout: HopFinding) -> HopFinding:
        standing, batch = settling.payouts.standing, settling.payouts.batch
        if not standing or (batch and batch.status == "created"):
            return found.after(payout, BANK)
        if batch and batch.status == "confirmed" and standing[-1].status == "paid":
            return found.CONFIRMED
        if batch is None or batch.transmitted_at is None:
            return found.UNREADABLE[BANK]
        settling.bank_due = batch.transmitted_at + BANK_CONFIRMS_WITHIN
        return found.UNCONFIRMED if self._now > settling.bank_due else found.CONFIRMATION_TO_COME

    def approved_at(self, mis: Mis) -> datetime:
        return mis.approved_at or self._calendar.due(mis.settlement_date, "mis_approved")

    def is_overdue(self, settling: Settling) -> bool:
        return settling.mis is not None and self._now - self.approved_at(settling.mis) > PAYOUT_SENT_WITHIN

    def _unpaid(self, settling: Settling) -> HopFinding:
        mis, net = settling.mis, settling.payouts.net_cents
        if mis and mis.status != "approved":
            return found.WAITING[PAYOUT]
        if mis is None or tables.PAYOUTS in self._reader.gaps:
            return found.UNREADABLE[PAYOUT]
        if net is not None and net <= 0:
            return found.NOTHING_TO_PAY
        passed_over = self.is_overdue(settling) or self._calendar.has_payout_run(mis.id)
        return found.PAYOUT_MISSING if passed_over else found.PAYOUT_TO_COME
