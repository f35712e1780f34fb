"""Approved payments on their way through the dump, the core ledger and the MIS to the bank."""

from collections import Counter
from typing import Any

from apps.estate import models as tables
from apps.simulator.recorder import Recorder
from apps.simulator.script import Fate, Payment, Script, Trouble
from apps.simulator.traffic.mornings import Morning
from apps.simulator.world.calendar import DAY, MINUTE
from apps.simulator.world.secrets import IBAN

SYNC_DELAY = 2 * MINUTE
VAT_PERCENT = 5
SLIP_CENTS = 90  # by which an amount differs, where it does
EXCEPTION_TYPES = {
    Fate.NOT_IN_DUMP: "missing_in_dump",
    Fate.NOT_SYNCED: "missing_in_core",
    Fate.DUMP_DIFFERS: "amount_mismatch",
    Fate.CORE_DIFFERS: "amount_mismatch",
    Fate.EXCEPTION_OPEN: "late_presentment",
    Fate.EXCEPTION_RESOLVED: "duplicate",
}
UNMATCHED = {Fate.REVERSED, Fate.NOT_IN_DUMP, Fate.NOT_SYNCED, Fate.DUMP_DIFFERS, Fate.CORE_DIFFERS}
LEFT_OUT_OF_MIS = UNMATCHED | {Fate.HELD, Fate.EXCEPTION_OPEN, Fate.NOT_IN_MIS}
PAYOUT_FATES = {Fate.PAYOUT_MISSING, Fate.PAYOUT_FAILS, Fate.PAYOUT_REPEATED, Fate.PAYOUT_DIFFERS}


class Settlement:
    def __init__(self, script: Script, out: Recorder) -> None:
        self.script, self.out, self.calendar = script, out, script.world.calendar
        self.random = script.world.random("settlement")
        self.to_pay_again: list[tuple[int, str, int]] = []

    def record_day(self, day: int, payments: list[Payment]) -> None:
        trouble = self.script.troubles.get(day, Trouble())
        morning = Morning(self.script.world, day, trouble, self.random)
        mis_id = self._record_mis(morning)
        dump_rows: Counter[str] = Counter()
        net: Counter[str] = Counter()
        for payment in payments:
            if payment.fate is Fate.SETTLES and self.random.random() < trouble.exception_share:
                payment.fate = Fate.EXCEPTION_RESOLVED
            is_matched = morning.recon.run.end <= self.calendar.now and payment.fate not in UNMATCHED
            in_mis = None if payment.fate in LEFT_OUT_OF_MIS else mis_id
            self._record_core(payment, morning, day, is_matched, in_mis)
            dump_id = self._record_dump(payment, morning, is_matched)
            dump_rows[_source(payment)] += dump_id is not None
            if payment.fate in EXCEPTION_TYPES:
                self._record_exception(payment, morning, dump_id)
            if in_mis:
                net[payment.terminal.merchant.mid] += self._record_item(payment, in_mis)
        morning.record(self.out, dump_rows)
        for payment in payments:
            payment.merchant_net_cents = net[payment.terminal.merchant.mid]
        if mis_id and morning.batched <= self.calendar.now:
            fates = {
                payment.terminal.merchant.mid: payment.fate for payment in payments if payment.fate in PAYOUT_FATES
            }
            self._record_payouts(morning, mis_id, net, fates)

    def _record_mis(self, morning: Morning) -> int | None:
        if morning.report.run.end > self.calendar.now:
            return None
        approved = self.calendar.if_past(morning.approved)
        return self.out.add(
            tables.Mis,
            settlement_date=morning.date,
            status="approved" if approved else "generated",
            generated_at=morning.report.run.end,
            approved_at=approved,
        )

    def _record_core(self, payment: Payment, morning: Morning, day: int, is_matched: bool, mis_id: int | None) -> None:
        if payment.fate is Fate.NOT_SYNCED or payment.at + SYNC_DELAY > self.calendar.now:
            return
        status = "settled" if mis_id else "matched" if is_matched else "unmatched"
        payment.core_id = self.out.add(
            tables.CoreTransaction,
            rrn=payment.rrn,
            tid=payment.terminal.tid,
            auth_number=payment.auth,
            stan=payment.stan,
            invoice_number=payment.invoice,
            batch_number=f"{day + 1:06}",
            merchant_mid=payment.terminal.merchant.mid,
            amount=payment.cents - SLIP_CENTS * (payment.fate is Fate.CORE_DIFFERS),
            source_type="qr" if payment.is_qr else "pos",
            source_ref_id=payment.source_id,
            settlement_status="reversed" if payment.fate is Fate.REVERSED else status,
            settlement_batch_id=mis_id,
            switch_settled_date=morning.date if is_matched else None,
            risk_hold=payment.fate is Fate.HELD,
            transaction_at=payment.at,
        )

    def _record_dump(self, payment: Payment, morning: Morning, is_matched: bool) -> int | None:
        if payment.fate in (Fate.REVERSED, Fate.NOT_IN_DUMP) or not morning.is_parsed(_source(payment)):
            return None
        own: dict[str, Any] = (
            {"scheme_reference_no": f"W{payment.rrn[2:]}"} if payment.is_qr else {"response_code": "00"}
        )
        return self.out.add(
            tables.QrDumpRecord if payment.is_qr else tables.SwitchDumpRecord,
            settlement_date=morning.date,
            rrn=payment.rrn,
            tid=payment.terminal.tid,
            auth_number=payment.auth,
            stan=payment.stan,
            amount=payment.cents - SLIP_CENTS * (payment.fate is Fate.DUMP_DIFFERS),
            match_status="matched" if is_matched else "unmatched",
            matched_at=morning.recon.run.end if is_matched else None,
            core_transaction_id=payment.core_id if is_matched else None,
            **own,
        )

    def _record_exception(self, payment: Payment, morning: Morning, dump_id: int | None) -> None:
        raised = morning.recon.run.start + self.random.randint(5 * MINUTE, 15 * MINUTE)
        if raised > self.calendar.now:
            return
        resolved = self.calendar.if_past(morning.recon.run.end) if payment.fate is Fate.EXCEPTION_RESOLVED else None
        self.out.add(
            tables.ReconException,
            core_transaction_id=payment.core_id,
            switch_dump_record_id=None if payment.is_qr else dump_id,
            qr_dump_record_id=dump_id if payment.is_qr else None,
            rrn=payment.rrn,
            tid=payment.terminal.tid,
            auth_number=payment.auth,
            merchant_mid=payment.terminal.merchant.mid,
            dump_source=_source(payment),
            settlement_date=morning.date,
            exception_type=EXCEPTION_TYPES[payment.fate],
            status="resolved" if resolved else self.random.choice(("open", "open", "hold")),
            sla_due_at=raised + 2 * DAY,
            inserted_at=raised,
            resolved_at=resolved,
        )

    def _record_item(self, payment: Payment, mis_id: int) -> int:
        """Returns its net amount."""
        gross = payment.cents - SLIP_CENTS * (payment.fate is Fate.MIS_DIFFERS)
        fee = (gross * payment.terminal.merchant.fee_basis_points + 5000) // 10_000
        vat = (fee * VAT_PERCENT + 50) // 100
        self.out.add(
            tables.MisItem,
            settlement_mis_id=mis_id,
            core_transaction_id=payment.core_id,
            merchant_mid=payment.terminal.merchant.mid,
            rrn=payment.rrn,
            tid=payment.terminal.tid,
            auth_number=payment.auth,
            gross_amount=gross,
            mdr_amount=fee,
            vat_amount=vat,
            net_amount=gross - fee - vat,
        )
        return gross - fee - vat

    def _record_payouts(self, morning: Morning, mis_id: int, net: Counter[str], fates: dict[str, Fate]) -> None:
        transmitted, confirmed = self.calendar.if_past(morning.transmitted), self.calendar.if_past(morning.confirmed)
        batch_id = self.out.add(
            tables.PayoutBatch,
            status="confirmed" if confirmed else "transmitted" if transmitted else "created",
            inserted_at=morning.batched,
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
                payout_amount=cents - SLIP_CENTS * (fate is Fate.PAYOUT_DIFFERS),
                status=status,
                bank_transfer_ref=f"TRF{self.random.getrandbits(36):09X}" if status == "paid" else None,
                failure_reason=f"Returned by the bank: account {IBAN} is dormant" if has_failed else None,
                beneficiary_iban=IBAN,
            )


def _source(payment: Payment) -> str:
    return "qr" if payment.is_qr else "switch"
