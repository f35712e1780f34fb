"""A random estate of payments, each with a fate, settled day by day."""

import random
from collections import defaultdict
from datetime import time, timedelta
from decimal import Decimal

from apps.core import clock
from apps.estate import models as m
from tests.support.estates import NOW

PAYMENT_FATES = ["plain"] * 12 + [
    *("purged", "declined", "reversed", "part_reversed", "not_in_dump", "not_synced", "dump_only", "mismatch"),
    *("held", "released", "excepted", "left_out", "late", "same_rrn"),
]
PAYOUT_FATES = ["paid"] * 5 + ["failed", "made_good", "missing", "unconfirmed", "rejected", "short", "twice"]
MIDS, DAYS, HOUR = ("M1", "M2", "M3"), 7, timedelta(hours=1)


def lay_down(estate, seed, payments_a_day=14):
    """Today has no dump yet, and yesterday's MIS is not approved."""
    rng, rows, lines = random.Random(seed), defaultdict(list), defaultdict(list)

    def add(model, **values):
        rows[model].append({"id": len(rows[model]) + 1} | values)
        return len(rows[model])

    for number, mid in enumerate(MIDS):
        estate.register(f"S{number}", f"1000000{number}", estate.add_merchant(mid))
    days = [clock.today() - timedelta(days=back) for back in (400, *range(DAYS - 2, -1, -1))]
    for place, day in enumerate(days):
        for _ in range(payments_a_day):
            _payment(rng, add, day, days[place + 1 :], lines, sum(map(len, rows.values())))
        if day != clock.today():
            _run(rng, add, day, lines[day])
    for model, some in rows.items():
        names = {name for row in some for name in row}
        estate.add_all(model, [dict.fromkeys(names) | row for row in some])


def _payment(rng, add, day, later, lines, number):
    fate, shop, is_qr = rng.choice(PAYMENT_FATES), rng.randrange(len(MIDS)), rng.random() < 0.25
    mid, tid, amount = MIDS[shop], f"1000000{shop}", Decimal(rng.randrange(500, 90000)) / 100
    rrn, auth = f"{300000000000 + (7 if fate == 'same_rrn' else number + 10)}", f"{number:06}"
    at = min(clock.at(day) + timedelta(seconds=rng.choice([0, 86399, rng.randrange(86400)])), NOW - HOUR)
    keys, is_past = {"rrn": rrn, "tid": tid, "auth_number": auth}, bool(later)
    card = {"s_tid": tid, "s_mid": mid, "reference_no": rrn, "s_tid_stan": auth, "created_at": at}
    if fate == "declined":
        add(m.FailedPayment, **card, total_amount=amount, response_code="51")
        return
    is_qr, origin, core = is_qr and "reversed" not in fate, None, None
    if fate in ("purged", "dump_only"):
        pass
    elif is_qr:
        origin = add(m.QrPayment, **keys, merchant_mid=mid, amount=amount, status="success", inserted_at=at)
    else:
        origin = add(m.ApprovedPayment, **card, approval_code=auth, total_amount=amount)
    if "reversed" in fate:
        add(m.Reversal, **card, status="COMPLETED", total_amount=amount if fate == "reversed" else 1)
    if fate not in ("not_synced", "dump_only"):
        copied = {"source_type": "qr" if is_qr else "pos", "source_ref_id": origin, "transaction_at": at}
        state = {"risk_hold": fate == "held", "settlement_status": "matched"}
        core = add(m.CoreTransaction, **keys, **copied, **state, merchant_mid=mid, amount=amount)
    presented = later[0] if fate == "late" and len(later) > 1 else day
    due = amount - (fate == "part_reversed")
    if is_past and fate not in ("not_in_dump", "reversed"):
        dumped = {"settlement_date": presented, "amount": due + 7 * (fate == "mismatch"), "core_transaction_id": core}
        add(m.QrDumpRecord if is_qr else m.SwitchDumpRecord, **keys, **dumped)
    if fate in ("held", "released"):
        decided = {"status": "Hold", "decided_at": None} if fate == "held" else {"status": "Released", "decided_at": at}
        add(m.RiskHit, core_transaction_id=core, merchant_mid=mid, hit_at=at, **decided)
    if fate == "excepted":
        add(m.ReconException, **keys, core_transaction_id=core, settlement_date=day, status="open", inserted_at=at)
    if fate in ("plain", "purged", "late", "same_rrn") or (fate == "part_reversed" and rng.random() < 0.5):
        lines[presented].append((core, mid, due))


def _run(rng, add, day, lines):
    morning, nets = clock.at(day + timedelta(days=1), time(7)), defaultdict(Decimal)
    is_approved = day != clock.today() - timedelta(days=1)
    for source in ("switch", "qr"):
        add(m.DumpFile, dump_source=source, settlement_date=day, status="parsed", parsed_at=morning - 4 * HOUR)
    state = {"status": "approved", "approved_at": morning} if is_approved else {"status": "generated"}
    mis = add(m.Mis, settlement_date=day, generated_at=morning, **state)
    for core, mid, gross in lines:
        mdr = round(gross / 50, 2)
        amounts = {"gross_amount": gross, "mdr_amount": mdr, "vat_amount": (vat := round(mdr / 20, 2))}
        add(
            m.MisItem,
            settlement_mis_id=mis,
            core_transaction_id=core,
            merchant_mid=mid,
            **amounts,
            net_amount=gross - mdr - vat,
        )
        nets[mid] += gross - mdr - vat
    for mid, net in nets.items() if is_approved else ():
        tries = {
            "paid": [("confirmed", "paid", net)],
            "failed": [("confirmed", "failed", net)],
            "made_good": [("confirmed", "failed", net), ("confirmed", "paid", net)],
            "missing": [],
            "unconfirmed": [("transmitted", "pending", net)],
            "rejected": [("rejected", "pending", net)],
            "short": [("confirmed", "paid", net - 1)],
            "twice": [("confirmed", "paid", net)] * 2,
        }[rng.choice(PAYOUT_FATES)]
        for batch_status, status, amount in tries:
            batch = add(m.PayoutBatch, status=batch_status, inserted_at=morning, transmitted_at=morning)
            own = {"settlement_mis_id": mis, "merchant_mid": mid, "payout_batch_id": batch}
            add(m.PayoutItem, **own, status=status, payout_amount=amount)
