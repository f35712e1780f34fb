"""The rules for each hop. A table that cannot be read never counts as a row that is absent."""

from datetime import datetime, timedelta
from typing import Any

from apps.core import clock
from apps.estate.facts.tracing import findings as found
from apps.estate.facts.tracing import rows as tables
from apps.estate.facts.tracing.calendar import Calendar
from apps.estate.facts.tracing.findings import BANK, CORE, DUMP, MIS, PAYOUT, SWITCH, Hop, HopFinding, State
from apps.estate.facts.tracing.reader import Reader
from apps.estate.facts.tracing.rows import CARD, Source
from apps.estate.facts.tracing.trails import Trail

WALLET_POLLED_FOR = timedelta(minutes=2)
CORE_COPIED_WITHIN = timedelta(minutes=15)
PAYOUT_SENT_WITHIN = timedelta(hours=24)  # of approval
BANK_CONFIRMS_WITHIN = timedelta(hours=24)


def cents_before(trail: Trail, hop: Hop) -> int | None:
    """The amount at the nearest earlier hop that has one."""
    if hop is MIS and trail.core and trail.core.cents is not None:
        return trail.core.cents
    if hop is not DUMP and trail.dump and trail.dump.cents is not None:
        return trail.dump.cents
    return origin.cents if (origin := trail.payment.origin) else None


class Walker:
    def __init__(self, reader: Reader, calendar: Calendar) -> None:
        self._reader, self._calendar, self._now = reader, calendar, clock.now()

    def walk(self, trail: Trail) -> None:
        switch = self._switch(trail)
        dump, core = self._dump(trail, switch), self._core(trail, switch)
        mis = self._listed(trail) if trail.item else self._unlisted(trail, switch, dump, core)
        payout = self._payout(trail, mis)
        trail.findings = switch, dump, core, mis, payout, self._bank(trail, payout)

    def _lacks(self, *sources: Source[Any]) -> bool:
        return bool(self._reader.gaps) and any(source in self._reader.gaps for source in sources)

    def _is_older(self, moment: datetime | None, age: timedelta) -> bool:
        return moment is None or self._now - moment > age

    def _switch(self, trail: Trail) -> HopFinding:
        payment, first = trail.payment, trail.payment.first
        if payment.declined:
            return found.DECLINED
        if trail.is_reversed:
            return found.REVERSED
        if first.status == "pending" and payment.origin:
            return found.QR_STUCK if self._is_older(first.at, WALLET_POLLED_FOR) else found.QR_POLLING
        if first.channel == CARD and self._lacks(tables.REVERSALS):
            return found.PERHAPS_REVERSED
        if payment.origin:
            return found.APPROVED
        return found.UNREADABLE[SWITCH] if self._lacks(tables.ORIGINS[first.channel]) else found.PURGED

    def _dump(self, trail: Trail, switch: HopFinding) -> HopFinding:
        day, channel = trail.payment.day, trail.payment.first.channel
        if trail.dump:
            return _compared(trail, DUMP, trail.dump.cents, found.DUMP_DIFFERS) or found.IN_DUMP
        if switch.cause or switch.state is State.PENDING:
            return _after(switch, DUMP)
        if day is None or self._lacks(tables.DUMPS[channel]):
            return found.UNREADABLE[DUMP]
        trail.dump_file = self._calendar.dump_file(day, channel)
        if trail.dump_file and trail.dump_file.status == "parsed":
            return found.NOT_IN_DUMP
        trail.dump_due = self._calendar.due(day, "recon")
        if self._now <= trail.dump_due:
            return found.DUMP_TO_COME
        return found.UNREADABLE[DUMP] if self._lacks(tables.DUMP_FILES) else found.DUMP_OVERDUE

    def _core(self, trail: Trail, switch: HopFinding) -> HopFinding:
        if trail.core:
            return _compared(trail, CORE, trail.core.cents, found.CORE_DIFFERS) or found.IN_CORE
        if switch.cause or switch.state is State.PENDING:
            return _after(switch, CORE)
        if self._lacks(tables.CORE):
            return found.UNREADABLE[CORE]
        return found.NOT_SYNCED if self._is_older(trail.payment.first.at, CORE_COPIED_WITHIN) else found.SYNCING

    def _listed(self, trail: Trail) -> HopFinding:
        if not (trail.item and trail.mis):
            return found.UNREADABLE[MIS]
        trail.mis_day = trail.mis.settlement_date
        amounts = _compared(trail, MIS, trail.item.cents, found.MIS_DIFFERS)
        if trail.mis.status == "approved" or amounts is found.MIS_DIFFERS:
            return amounts or found.IN_MIS
        trail.mis_due = self._calendar.due(trail.mis_day, "mis_approved")
        return found.NOT_APPROVED if self._now > trail.mis_due else found.APPROVAL_TO_COME

    def _unlisted(self, trail: Trail, switch: HopFinding, dump: HopFinding, core: HopFinding) -> HopFinding:
        if switch.cause:
            return found.UNREACHED[MIS]
        if trail.core is None:
            return _after(core, MIS)
        if self._lacks(tables.MIS_ITEMS):
            return found.UNREADABLE[MIS]
        if trail.is_held:
            return found.HELD
        if trail.open_cases:
            return found.EXCEPTED
        return self._by_schedule(trail, dump)

    def _by_schedule(self, trail: Trail, dump: HopFinding) -> HopFinding:
        """Nothing holds it back, so it belongs in its dump's MIS, or in the first one after it was cleared."""
        day = trail.dump.settlement_date if trail.dump else trail.payment.day
        if dump is found.DUMP_OVERDUE:
            return found.WAITING[MIS]
        if day is None:
            return found.UNREADABLE[MIS]
        cleared = [hit.decided_at for hit in trail.hits] + [case.resolved_at for case in trail.cases]
        last_cleared = max(filter(None, cleared), default=None)
        trail.mis_day = day = self._calendar.first_run_after(last_cleared, day) if last_cleared else day
        trail.mis, trail.mis_due = self._calendar.report_for(day), self._calendar.due(day, "mis_generated")
        if trail.mis is None and self._now <= trail.mis_due:
            return found.MIS_TO_COME
        if self._lacks(tables.REPORTS):
            return found.UNREADABLE[MIS]
        if self._lacks(tables.RECON_CASES) or (self._lacks(tables.HITS) and not self._reader.has(tables.CORE, "held")):
            return found.LEFT_OUT_UNEXPLAINED
        return found.LEFT_OUT if trail.mis else found.MIS_OVERDUE

    def _payout(self, trail: Trail, mis: HopFinding) -> HopFinding:
        payouts = trail.payouts
        if trail.item is None:
            return _after(mis, PAYOUT)
        if not payouts.attempts:
            return self._unpaid(trail)
        if not payouts.standing:
            return found.PAYOUT_FAILED
        sent = payouts.sent_cents
        if sent is None or payouts.net_cents is None:
            return found.UNCOMPARED[PAYOUT]
        if sent != payouts.net_cents:
            return found.PAYOUT_DIFFERS
        if payouts.batch and payouts.batch.status == "created":
            return found.PAYOUT_UNSENT if self._is_payout_overdue(trail) else found.PAYOUT_TO_COME
        return found.PAID_OUT

    def _unpaid(self, trail: Trail) -> HopFinding:
        if trail.mis and trail.mis.status != "approved":
            return found.WAITING[PAYOUT]
        if trail.mis is None or self._lacks(tables.PAYOUTS):
            return found.UNREADABLE[PAYOUT]
        passed_over = self._is_payout_overdue(trail) or self._calendar.has_payout_run(trail.mis.id)
        return found.PAYOUT_MISSING if passed_over else found.PAYOUT_TO_COME

    def _is_payout_overdue(self, trail: Trail) -> bool:
        if trail.mis is None:
            return False
        approved_at = trail.mis.approved_at or self._calendar.due(trail.mis.settlement_date, "mis_approved")
        return self._is_older(approved_at, PAYOUT_SENT_WITHIN)

    def _bank(self, trail: Trail, payout: HopFinding) -> HopFinding:
        standing, batch = trail.payouts.standing, trail.payouts.batch
        if not standing or (batch and batch.status == "created"):
            return _after(payout, BANK)
        if batch and batch.status == "confirmed" and standing[-1].status == "paid":
            return found.CONFIRMED
        if batch is None or batch.transmitted_at is None:
            return found.UNREADABLE[BANK]
        trail.bank_due = batch.transmitted_at + BANK_CONFIRMS_WITHIN
        return found.UNCONFIRMED if self._now > trail.bank_due else found.CONFIRMATION_TO_COME


def _compared(trail: Trail, hop: Hop, cents: int | None, differs: HopFinding) -> HopFinding | None:
    if cents is None:
        return found.UNCOMPARED[hop]
    before = cents_before(trail, hop)
    if before is None:  # nothing earlier is left, or nothing earlier has an amount
        return found.UNCOMPARED[hop] if trail.payment.origin else None
    return None if before == cents else differs


def _after(earlier: HopFinding, hop: Hop) -> HopFinding:
    """A hop with no row of its own shares the fate of the hop that it waits for."""
    if earlier.state is State.UNRESOLVED:
        return found.UNREADABLE[hop]
    return found.WAITING[hop] if earlier.state is State.PENDING else found.UNREACHED[hop]
