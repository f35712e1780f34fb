"""Payments laid down hop by hop."""

from datetime import date, time, timedelta
from decimal import Decimal

from apps.core import clock
from apps.estate import models as m

DAY = date(2031, 3, 10)
ORDER = ("switch", "core", "file", "dump", "mis", "item", "batch", "payout")


def pay(estate, rrn="000300000001", tid="10000001", mid="M1", day=DAY, at=None, n=1, upto="payout", **changes):
    """A payment of 100.00, paid out. A hop's keyword changes that row, or with None leaves it out."""
    at, morning, amount = at or clock.at(day, time(12)), clock.at(day + timedelta(days=1), time(7)), Decimal(100)
    auth, stan, invoice, rows = f"{n:06}", f"{n + 100:06}", f"{n + 200:06}", {}
    keys = {"rrn": rrn, "tid": tid, "auth_number": auth}

    def add(hop, model, **values):
        if changes.get(hop, {}) is not None and ORDER.index(hop) <= ORDER.index(upto):
            rows[hop] = estate.add(model, **values | changes.get(hop, {}))
        return rows.get(hop, {}).get("id")

    card = {"s_tid": tid, "s_mid": mid, "reference_no": rrn, "s_tid_stan": stan, "s_tid_invoice_no": invoice}
    origin = add("switch", m.ApprovedPayment, **card, approval_code=auth, total_amount=amount, created_at=at)
    copied = {"merchant_mid": mid, "source_type": "pos", "source_ref_id": origin, "transaction_at": at}
    core = add("core", m.CoreTransaction, **keys, **copied, stan=stan, invoice_number=invoice, amount=amount)
    add("file", m.DumpFile, dump_source="switch", settlement_date=day, status="parsed")
    add("dump", m.SwitchDumpRecord, **keys, stan=stan, settlement_date=day, amount=amount, core_transaction_id=core)
    mis = add("mis", m.Mis, settlement_date=day, status="approved", generated_at=morning, approved_at=morning)
    owed = {"settlement_mis_id": mis, "merchant_mid": mid}
    add("item", m.MisItem, **owed, core_transaction_id=core, gross_amount=amount, net_amount=98)
    batch = add("batch", m.PayoutBatch, status="confirmed", transmitted_at=morning, confirmed_at=morning)
    add("payout", m.PayoutItem, **owed, payout_batch_id=batch, payout_amount=98, status="paid")
    return rows
