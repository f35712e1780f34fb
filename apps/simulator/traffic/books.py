"""A payment's row in each of settlement's books."""

from datetime import date
from typing import Any

from apps.estate import models as tables
from apps.simulator.recorder import Recorder
from apps.simulator.script import Fate, Payment
from apps.simulator.world.calendar import DAY

VAT_PERCENT = 5
SLIP_CENTS = 90  # by which an amount differs, where it does
EXCEPTION_DUE_AFTER = 2 * DAY
EXCEPTION_TYPES = {
    Fate.NOT_IN_DUMP: "missing_in_dump",
    Fate.NOT_SYNCED: "missing_in_core",
    Fate.DUMP_DIFFERS: "amount_mismatch",
    Fate.CORE_DIFFERS: "amount_mismatch",
    Fate.EXCEPTION_OPEN: "late_presentment",
    Fate.EXCEPTION_RESOLVED: "duplicate",
}


def source_of(payment: Payment) -> str:
    return "qr" if payment.is_qr else "switch"


def dump_table(payment: Payment) -> type[tables.EstateModel]:
    return tables.QrDumpRecord if payment.is_qr else tables.SwitchDumpRecord


def add_core(
    out: Recorder, payment: Payment, day: int, matched_for: date | None = None, mis_id: int | None = None
) -> None:
    status = "settled" if mis_id else "matched" if matched_for else "unmatched"
    payment.core_id = out.add(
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
        switch_settled_date=matched_for,
        risk_hold=payment.fate is Fate.HELD,
        transaction_at=payment.at,
    )


def add_to_dump(out: Recorder, payment: Payment, settlement_date: date, matched_at: int | None = None) -> int | None:
    """None if the dump leaves it out."""
    if payment.fate in (Fate.REVERSED, Fate.NOT_IN_DUMP):
        return None
    own: dict[str, Any] = {"scheme_reference_no": f"W{payment.rrn[2:]}"} if payment.is_qr else {"response_code": "00"}
    return out.add(
        dump_table(payment),
        settlement_date=settlement_date,
        rrn=payment.rrn,
        tid=payment.terminal.tid,
        auth_number=payment.auth,
        stan=payment.stan,
        amount=payment.cents - SLIP_CENTS * (payment.fate is Fate.DUMP_DIFFERS),
        match_status="matched" if matched_at else "unmatched",
        matched_at=matched_at,
        core_transaction_id=payment.core_id if matched_at else None,
        **own,
    )


def add_exception(
    out: Recorder,
    payment: Payment,
    settlement_date: date,
    dump_id: int | None,
    kind: str,
    raised: int,
    status: str = "open",
    resolved: int | None = None,
) -> int:
    return out.add(
        tables.ReconException,
        core_transaction_id=payment.core_id,
        switch_dump_record_id=None if payment.is_qr else dump_id,
        qr_dump_record_id=dump_id if payment.is_qr else None,
        rrn=payment.rrn,
        tid=payment.terminal.tid,
        auth_number=payment.auth,
        merchant_mid=payment.terminal.merchant.mid,
        dump_source=source_of(payment),
        settlement_date=settlement_date,
        exception_type=kind,
        status=status,
        sla_due_at=raised + EXCEPTION_DUE_AFTER,
        inserted_at=raised,
        resolved_at=resolved,
    )


def add_to_mis(out: Recorder, payment: Payment, mis_id: int) -> int:
    """Returns its net amount."""
    gross = payment.cents - SLIP_CENTS * (payment.fate is Fate.MIS_DIFFERS)
    fee = (gross * payment.terminal.merchant.fee_basis_points + 5000) // 10_000
    vat = (fee * VAT_PERCENT + 50) // 100
    out.add(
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
