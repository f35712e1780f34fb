"""The payments dataset puts the tracer's rules to whole columns at once, so the two must be held together."""

from collections import Counter
from datetime import timedelta
from decimal import Decimal
from random import Random

import pytest

from apps.estate import models as tables
from apps.estate.facts.money.payments import latest_payments
from apps.estate.facts.payments.attempts import attempts_by
from tests.support.estates import NOW
from tests.support.trading import add_fleet, ask, card, keys_of

TYPED = 'pos_transaction.columns.payment_type = "kind"'
LAGS = [timedelta(minutes=minutes) for minutes in (-1, 1, 2, 50, 300, 1500)]


def tangle(estate, random, types):
    """Under each RRN, a few attempts and reversals whose STANs, amounts and times may or may not agree."""
    rows = {tables.ApprovedPayment: [], tables.FailedPayment: [], tables.Reversal: []}
    for rrn in range(90):
        began = NOW - timedelta(days=3, minutes=random.randrange(5000))
        amounts, currency = [random.randrange(60, 900) for _ in range(2)], random.choice(["784", "840"])
        for place in range(random.randint(1, 3)):
            at = began + place * (random.choice(LAGS[1:4]) + timedelta(seconds=1))
            stan, kind = random.choice([f"{place:06}"] * 3 + [None]), random.choice(types)
            row = card(0, random.choice(amounts), at, rrn, s_tid_stan=stan, currency_code=currency)
            if random.random() < 0.3:
                rows[tables.FailedPayment].append(row | {"response_code": random.choice(["51", "68"])})
            else:
                typed = {"payment_type": kind} if any(types) else {}
                rows[tables.ApprovedPayment].append(row | typed | {"approval_code": f"{place:06}"})
        for _ in range(random.randrange(3)):
            stan = random.choice(["000000", "000001", "000900", None])
            row = card(0, random.choice([*amounts, 0, 25]), began + random.choice(LAGS), rrn, s_tid_stan=stan)
            rows[tables.Reversal].append(row | {"status": random.choice(["COMPLETED"] * 3 + ["FAILED"])})
    for model, some in rows.items():
        estate.add_all(model, some)


def add_the_rest(estate):
    tid, mid = keys_of(0)
    own = {"tid": tid, "merchant_mid": mid, "amount": 40}
    for minutes, status in enumerate(["pending"] * 4 + ["success", "declined"]):
        at = NOW - timedelta(minutes=minutes, seconds=minutes == 0)
        estate.add(tables.QrPayment, **own, rrn=f"8{minutes:011}", status=status, inserted_at=at)
    estate.add(tables.FailedPayment, **card(0, 0, NOW - LAGS[3], 900), response_code="85")
    at = NOW - timedelta(days=20)  # so the switch has purged them
    for rrn, status in ((901, "settled"), (902, "reversed"), (903, "reversed")):
        copied = {"source_type": "pos", "settlement_status": status, "transaction_at": at}
        estate.add(tables.CoreTransaction, **own, **copied, rrn=f"{rrn:012}")
    estate.add(tables.Reversal, **card(0, 15, at + LAGS[1], 903), status="COMPLETED")


@pytest.mark.parametrize("seed", range(4))
def test_the_dataset_the_pages_and_the_analysis_of_declines_agree(estate, settings, seed):
    settings.CURRENCY = "AED"
    is_typed, random = seed % 2, Random(seed)
    with estate.mapped(TYPED if is_typed else ""):
        add_fleet(estate, random)
        tangle(estate, random, [None, "sale", "completion", "void", "refund", "preauth"] if is_typed else [None])
        add_the_rest(estate)
        traced = latest_payments([keys_of(0)[0]], 1000)
        rows = ask("payments", fields=["rrn", "outcome", "amount", "sale", "kept_amount"]).rows
        failures = attempts_by("card").failures.count() + attempts_by("qr").failures.count()

    def outcome(one):
        """The dataset counts an attempt that got no answer among the declines, whatever became of it."""
        return "declined" if one.response_code in ("51", "68") else one.outcome

    assert Counter(
        (rrn, end, Decimal(amount), currency, Decimal(kept) * sale) for rrn, end, amount, sale, kept, currency in rows
    ) == Counter((one.rrn, outcome(one), one.amount, one.currency, one.sale) for one in traced)
    assert failures == sum(outcome(one) in ("declined", "stuck") for one in traced)
    assert {one.outcome for one in traced} == {"approved", "declined", "reversed", "unknown", "stuck", "pending"}
    assert any(0 < one.sale < one.amount for one in traced)
