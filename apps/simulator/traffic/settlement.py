"""Approved payments on their way through the dump, the core ledger and the MIS to the bank."""

from collections import Counter

from apps.estate import models as tables
from apps.simulator.recorder import Recorder
from apps.simulator.script import Disruption, Fate, Payment, Script
from apps.simulator.traffic import books
from apps.simulator.traffic.timetable import Timetable
from apps.simulator.world.calendar import MINUTE
from apps.simulator.world.secrets import IBAN

SYNC_DELAY = 2 * MINUTE
RETURNED_BY_BANK = f"Returned by the bank: account {IBAN} is dormant"
UNMATCHED = {Fate.REVERSED, Fate.NOT_IN_DUMP, Fate.NOT_SYNCED, Fate.DUMP_DIFFERS, Fate.CORE_DIFFERS}
LEFT_OUT_OF_MIS = UNMATCHED | {Fate.HELD, Fate.EXCEPTION_OPEN, Fate.NOT_IN_MIS}
PAYOUT_FATES = {Fate.PAYOUT_MISSING, Fate.PAYOUT_FAILS, Fate.PAYOUT_REPEATED, Fate.PAYOUT_DIFFERS}


class Settlement:
    def __init__(self, script: Script, out: Recorder) -> None:
        self.script, self.out, self.calendar = script, out, script.world.calendar
        self.random = script.world.random("settlement")
        self.to_pay_again: list[tuple[int, str, int]] = []

    def record_day(self, day: int, payments: list[Payment]) -> None:
        disruption = self.script.disruptions.get(day, Disruption())
        timetable = Timetable(self.script.world, day, disruption, self.random)
        mis_id = self._record_mis(timetable)
        dump_rows: Counter[str] = Counter()
        net: Counter[str] = Counter()
        for payment in payments:
            if payment.fate is Fate.SETTLES and self.random.random() < disruption.exception_share:
                payment.fate = Fate.EXCEPTION_RESOLVED
            matched_at = None if payment.fate in UNMATCHED else self.calendar.if_past(timetable.recon.run.end)
            in_mis = None if payment.fate in LEFT_OUT_OF_MIS else mis_id
            if self._is_synced(payment):
                books.add_core(self.out, payment, day, timetable.date if matched_at else None, in_mis)
            is_parsed = timetable.is_parsed(books.source_of(payment))
            dump_id = books.add_to_dump(self.out, payment, timetable.date, matched_at) if is_parsed else None
            dump_rows[books.source_of(payment)] += dump_id is not None
            if payment.fate in books.EXCEPTION_TYPES:
                self._record_exception(payment, timetable, dump_id)
            if in_mis:
                net[payment.terminal.merchant.mid] += books.add_to_mis(self.out, payment, in_mis)
        timetable.record(self.out, dump_rows)
        for payment in payments:
            payment.merchant_net_cents = net[payment.terminal.merchant.mid]
        if mis_id and timetable.batched <= self.calendar.now:
            fates = {
                payment.terminal.merchant.mid: payment.fate for payment in payments if payment.fate in PAYOUT_FATES
            }
            self._record_payouts(timetable, mis_id, net, fates)

    def _record_mis(self, timetable: Timetable) -> int | None:
        if timetable.report.run.end > self.calendar.now:
            return None
        approved = self.calendar.if_past(timetable.approved)
        return self.out.add(
            tables.Mis,
            settlement_date=timetable.date,
            status="approved" if approved else "generated",
            generated_at=timetable.report.run.end,
            approved_at=approved,
        )

    def record_unsettled_day(self, day: int, payments: list[Payment]) -> None:
        """As it stands before its settlement run begins."""
        for payment in filter(self._is_synced, payments):
            books.add_core(self.out, payment, day)

    def _is_synced(self, payment: Payment) -> bool:
        return payment.fate is not Fate.NOT_SYNCED and payment.at + SYNC_DELAY <= self.calendar.now

    def _record_exception(self, payment: Payment, timetable: Timetable, dump_id: int | None) -> None:
        raised = timetable.recon.run.start + self.random.randint(5 * MINUTE, 15 * MINUTE)
        if raised > self.calendar.now:
            return
        resolved = self.calendar.if_past(timetable.recon.run.end) if payment.fate is Fate.EXCEPTION_RESOLVED else None
        status = "resolved" if resolved else self.random.choice(("open", "open", "hold"))
        kind = books.EXCEPTION_TYPES[payment.fate]
        books.add_exception(self.out, payment, timetable.date, dump_id, kind, raised, status, resolved)

    def _record_payouts(self, timetable: Timetable, mis_id: int, net: Counter[str], fates: dict[str, Fate]) -> None:
        transmitted, confirmed = (
            self.calendar.if_past(timetable.transmitted),
            self.calendar.if_past(timetable.confirmed),
        )
        batch_id = self.out.add(
            tables.PayoutBatch,
            status="confirmed" if confirmed else "transmitted" if transmitted else "created",
            inserted_at=timetable.batched,
            transmitted_at=transmitted,
            confirmed_at=confirmed,
        )
        items = [*self.to_pay_again, *((mis_id, mid, cents) for mid, cents in net.items())]
        self.to_pay_again = []
        for item_mis_id, mid, cents in items:
            fate = fates.get(mid) if item_mis_id == mis_id else None
            if fate is Fate.PAYOUT_MISSING:
                continue
            has_failed = bool(confirmed) and fate in (Fate.PAYOUT_FAILS, Fate.PAYOUT_REPEATED)
            if has_failed and fate is Fate.PAYOUT_REPEATED:
                self.to_pay_again.append((item_mis_id, mid, cents))
            status = "failed" if has_failed else "paid" if confirmed else "pending"
            self.out.add(
                tables.PayoutItem,
                payout_batch_id=batch_id,
                settlement_mis_id=item_mis_id,
                merchant_mid=mid,
                payout_amount=cents - books.SLIP_CENTS * (fate is Fate.PAYOUT_DIFFERS),
                status=status,
                bank_transfer_ref=f"TRF{self.random.getrandbits(36):09X}" if status == "paid" else None,
                failure_reason=RETURNED_BY_BANK if has_failed else None,
                beneficiary_iban=IBAN,
            )
