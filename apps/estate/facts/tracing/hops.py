"""The rules for each hop. A table that cannot be read never counts as a row that is absent."""

from datetime import datetime, timedelta
from typing import Any

from apps.core import clock
from apps.estate.facts.payments.attempts import stuck_before
from apps.estate.facts.tracing import findings as found
from apps.estate.facts.tracing import rows as tables
from apps.estate.facts.tracing.amounts import due_cents, is_explained, reversed_cents, tip_cents
from apps.estate.facts.tracing.calendar import Calendar
from apps.estate.facts.tracing.findings import CORE, DUMP, MIS, PAYOUT, SWITCH, Hop, HopFinding, State
from apps.estate.facts.tracing.kinds import COMPLETED, Kind, is_unanswered
from apps.estate.facts.tracing.payments import Payment
from apps.estate.facts.tracing.payouts import PayoutRules
from apps.estate.facts.tracing.reader import Reader
from apps.estate.facts.tracing.rows import CARD, Source
from apps.estate.facts.tracing.trails import Trail

CORE_COPIED_WITHIN = timedelta(minutes=15)


def cents_before(trail: Trail, hop: Hop) -> int | None:
    """The amount at the nearest earlier hop that has one. The MIS must also have any tip that was presented."""
    if hop is MIS and tip_cents(trail.payment):
        return due_cents(trail.payment)
    if hop is MIS and trail.core and trail.core.cents is not None:
        return trail.core.cents
    if hop is not DUMP and trail.dump and trail.dump.cents is not None:
        return trail.dump.cents
    return origin.cents if (origin := trail.payment.origin) else None


class Walker:
    def __init__(self, reader: Reader, calendar: Calendar) -> None:
        self._reader, self._calendar, self._now = reader, calendar, clock.now()
        self._rules = PayoutRules(reader, calendar)

    def walk(self, trail: Trail) -> None:
        switch = self._switch(trail)
        dump, core = self._dump(trail, switch), self._core(trail, switch)
        mis = self._listed(trail) if trail.item else self._unlisted(trail, switch, dump, core)
        payout = self._rules.payout(trail) if trail.item else found.after(mis, PAYOUT)
        trail.findings = switch, dump, core, mis, payout, self._rules.bank(trail, payout)

    def _lacks(self, *sources: Source[Any]) -> bool:
        return bool(self._reader.gaps) and any(source in self._reader.gaps for source in sources)

    def _is_older(self, moment: datetime | None, age: timedelta) -> bool:
        return moment is None or self._now - moment > age

    def _switch(self, trail: Trail) -> HopFinding:
        payment, first = trail.payment, trail.payment.first
        if payment.declined:
            return refusal_of(payment)
        if trail.is_reversed:
            return found.VOIDED if payment.voids else found.REVERSED
        if first.status == "pending" and payment.origin:
            return found.QR_STUCK if not first.at or first.at <= stuck_before() else found.QR_POLLING
        if payment.kind not in (Kind.SALE, Kind.REFUND) and not trail.item:
            return found.MOVES_NO_MONEY
        if reversed_cents(payment):
            return found.PARTLY_REVERSED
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
            return found.after(switch, DUMP)
        if day is None or self._lacks(tables.DUMPS[channel]):
            return found.UNREADABLE[DUMP]
        trail.dump_file = self._calendar.dump_file(day, channel)
        if trail.dump_file and trail.dump_file.is_whole:
            return found.NOT_IN_DUMP
        trail.dump_due = self._calendar.due(day, "recon")
        if self._now <= trail.dump_due:
            return found.DUMP_TO_COME
        return found.UNREADABLE[DUMP] if self._lacks(tables.DUMP_FILES) else found.DUMP_OVERDUE

    def _core(self, trail: Trail, switch: HopFinding) -> HopFinding:
        if trail.core:
            return _compared(trail, CORE, trail.core.cents, found.CORE_DIFFERS) or found.IN_CORE
        if switch.cause or switch.state is State.PENDING:
            return found.after(switch, CORE)
        if self._lacks(tables.CORE):
            return found.UNREADABLE[CORE]
        return found.NOT_SYNCED if self._is_older(trail.payment.first.at, CORE_COPIED_WITHIN) else found.SYNCING

    def _listed(self, trail: Trail) -> HopFinding:
        if not (trail.item and trail.mis):
            return found.UNREADABLE[MIS]
        approval = self._rules.approval(trail, trail.mis)
        amounts = _compared(trail, MIS, trail.item.cents, found.MIS_DIFFERS)
        return amounts if amounts and (approval is found.IN_MIS or amounts is found.MIS_DIFFERS) else approval

    def _unlisted(self, trail: Trail, switch: HopFinding, dump: HopFinding, core: HopFinding) -> HopFinding:
        if switch.cause:
            return found.after(switch, MIS)
        if trail.core is None:
            return found.after(core, MIS)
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


def refusal_of(payment: Payment) -> HopFinding:
    """For an attempt that failed. A switch sends a reversal only where it cannot be sure that nothing was debited."""
    is_undone = any(row.status == COMPLETED for row in payment.reversals)
    if is_unanswered(payment.first):
        return found.REVERSED if is_undone else found.UNANSWERED
    return found.UNANSWERED if payment.reversals and not is_undone else found.DECLINED


def _compared(trail: Trail, hop: Hop, cents: int | None, differs: HopFinding) -> HopFinding | None:
    if cents is None:
        return found.UNCOMPARED[hop]
    before = cents_before(trail, hop)
    if before is None:  # nothing earlier is left, or nothing earlier has an amount
        return found.UNCOMPARED[hop] if trail.payment.origin else None
    return None if before == cents or is_explained(trail.payment, before, cents, is_final=hop is MIS) else differs
