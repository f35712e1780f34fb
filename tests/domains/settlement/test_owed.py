"""Money owed, against a trace of every payment and against SQL that shares no code with either."""

import json
from collections import Counter
from datetime import timedelta
from decimal import Decimal
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.db import connections

from apps.core import clock
from apps.domains.settlement.tools import get_fee_differences, get_money_owed, get_settlement_balance
from apps.estate import identity
from apps.estate import models as m
from apps.estate.facts.money import books
from apps.estate.facts.money.owed import owed_as_far_as_known, owed_between
from apps.estate.facts.money.payments import latest_payments
from apps.estate.facts.tracing.keys import Key
from apps.estate.facts.tracing.results import in_full
from apps.estate.facts.tracing.tracer import Tracer
from tests.support.estates import NOW
from tests.support.inquiries import call
from tests.support.ledgers import MIDS, lay_down
from tests.support.sweeping import change
from tests.support.traced_payments import DAY, pay

FINE = ("txn.paid", "txn.not_due", "txn.declined", "txn.reversed")
UNPAID_TOTALS = """
SELECT mid, net - COALESCE((
    SELECT SUM(payout_amount) FROM payout_items p JOIN payout_batches b ON b.id = p.payout_batch_id
    WHERE p.settlement_mis_id = mis AND p.merchant_mid = mid AND p.status = 'paid' AND b.status = 'confirmed'), 0)
FROM (SELECT settlement_mis_id mis, merchant_mid mid, SUM(net_amount) net FROM settlement_mis_items GROUP BY 1, 2) t
"""
IN_NO_MIS = """
SELECT merchant_mid, amount - COALESCE((
    SELECT SUM(total_amount) FROM pos_transaction_reversal r WHERE r.s_tid_stan = c.auth_number), 0)
FROM core_transactions c
WHERE id NOT IN (SELECT core_transaction_id FROM settlement_mis_items)
AND (transaction_at < %s OR risk_hold OR id IN (SELECT core_transaction_id FROM reconciliation_exceptions))
"""
NOT_IN_CORE = """
SELECT MIN(mid), MIN(amount) FROM (
    SELECT s_mid mid, total_amount amount, approval_code code FROM pos_transaction
    UNION ALL SELECT merchant_mid, amount, auth_number FROM cloud_transactions
    UNION ALL SELECT g.mid, d.amount, d.auth_number
    FROM (SELECT tid, amount, auth_number FROM switch_dump_records
          UNION ALL SELECT tid, amount, auth_number FROM qr_scheme_dump_records) d
    JOIN acquirer_terminal a ON a.tid = d.tid JOIN acquirer_merchant g ON g.id = a.acquirer_merchant_id
) seen WHERE code NOT IN (SELECT auth_number FROM core_transactions) GROUP BY code
"""


def rows_of(statement, *given):
    with connections["tms"].cursor() as cursor:
        cursor.execute(statement, given)
        return cursor.fetchall()


def by_sql():
    today = str(clock.at(clock.today()).replace(tzinfo=None))
    rows = [*rows_of(UNPAID_TOTALS), *rows_of(IN_NO_MIS, today), *rows_of(NOT_IN_CORE)]
    return Counter((mid, round(amount * 100)) for mid, amount in rows if round(amount * 100) > 0)


def by_tracing():
    seen = {*m.ApprovedPayment.objects.values_list("s_tid", "approval_code")}
    for model in (m.QrPayment, m.CoreTransaction, m.SwitchDumpRecord, m.QrDumpRecord):
        seen |= {*model.objects.values_list("tid", "auth_number")}
    payments, payouts = [], {}
    for trace in Tracer().trace([Key(tid=tid, auth_number=code) for tid, code in seen]):
        result, item = in_full(trace, True), trace.trail.item
        payout, bank = result.hops[-2:]
        if result.cause not in FINE and item:
            arrived = payout.amount if bank.state == "present" else 0
            payouts[item.mis_id, item.mid] = result.cause, None, payout.expected_amount - arrived
        elif result.cause not in FINE:
            payments.append((result.cause, result.payment.rrn, result.payment.due))
    return Counter(one for one in (*payments, *payouts.values()) if one[2] > 0)


def agrees(estate, seed, monkeypatch):
    lay_down(estate, seed)
    owed, gaps = owed_as_far_as_known()
    assert len(owed) > 15
    assert not gaps
    assert Counter((item.cause, item.rrn, item.amount) for item in owed) == by_tracing()
    assert Counter((item.mid, round(item.amount * 100)) for item in owed) == by_sql()

    week = {"first_date": clock.today() - timedelta(days=7), "last_date": clock.today()}
    balance = call(get_settlement_balance, **week)
    excess = Counter()
    for payout in balance.overpayments:
        assert payout.items == 2
        excess[payout.settlement_date] -= payout.excess
    assert {day.settlement_date: day.remainder for day in balance.days if day.remainder} == excess
    assert sum(day.owed for day in balance.days) == sum(one.amount for one in owed_between(*week.values()))

    monkeypatch.setattr(books, "PAYMENTS_AT_ONCE", 10)
    assert Counter(owed_between(*week.values())) == Counter(i for i in owed if i.settlement_date >= week["first_date"])
    assert call(get_settlement_balance, **week).days == balance.days


@pytest.mark.parametrize("seed", range(6))
def test_owed_agrees_with_every_trace_and_with_sql_and_the_days_balance(estate, seed, monkeypatch):
    agrees(estate, seed, monkeypatch)


def test_owed_agrees_on_mariadb(mariadb_estate, monkeypatch):
    agrees(mariadb_estate, 6, monkeypatch)


def test_plain_payments_are_not_traced(estate, monkeypatch):
    pay(estate)
    pay(estate, rrn="000300000002", n=2, day=clock.today(), at=NOW - timedelta(hours=1), upto="core")
    monkeypatch.setattr(Tracer, "_walked", lambda *_: pytest.fail("traced"))
    assert owed_as_far_as_known() == ([], [])


def test_a_user_sees_only_what_its_merchants_are_owed(estate, make_user):
    lay_down(estate, 1)
    own = [item for item in call(get_money_owed).items if item.mid == "M2"]
    user = make_user(merchants=["M2"])
    assert own
    assert call(get_money_owed, user).items == call(get_money_owed, user, last_date=clock.today()).items == own
    assert not call(get_money_owed, user, mid="M1").items


def test_sales_count_each_payment_once(estate):
    lay_down(estate, 3)
    attempts = latest_payments(identity.tids_of(MIDS), 1000)
    ((copied, undone),) = rows_of(
        "SELECT SUM(amount), (SELECT SUM(total_amount) FROM pos_transaction_reversal) FROM core_transactions"
    )
    assert round(sum(one.sale for one in attempts if one.core_id) * 100) == round((copied - undone) * 100)
    assert sum(one.outcome == "declined" for one in attempts) == m.FailedPayment.objects.count() > 0


def test_a_payment_listed_again_is_owed_only_where_it_got_furthest(estate):
    first = pay(estate, upto="item", mis={"status": "generated", "approved_at": None})
    assert [item.cause for item in owed_between(DAY, DAY)] == ["txn.mis_not_approved"]
    again = estate.add(m.Mis, **first["mis"] | {"id": 2, "status": "approved"})
    estate.add(m.MisItem, **first["item"] | {"id": 2, "settlement_mis_id": again["id"]})
    assert [(item.cause, item.amount) for item in owed_between(DAY, DAY)] == [("txn.payout_missing", 98)]


def owed_command(*arguments):
    call_command("owed", *arguments, stdout=(out := StringIO()), stderr=StringIO())
    return out.getvalue().splitlines()


def test_the_command_lists_items_until_the_money_arrives(estate):
    payout = pay(estate, payout={"status": "failed"}, switch={"currency_code": "784"})["payout"]
    pay(estate, rrn="000300000002", n=2, day=DAY - timedelta(days=300), upto="mis")
    names = "mid", "amount", "currency", "cause", "settlement_date", "rrn"
    assert [[json.loads(line)[name] for name in names] for line in owed_command("--json")] == [
        ["M1", "100.00", "AED", "txn.not_in_mis", "2030-05-14", "000300000002"],
        ["M1", "98.00", "AED", "txn.payout_failed", "2031-03-10", None],
    ]
    assert owed_command()[0] == "AED 198.00 is overdue to 1 merchant, in 2 items."
    change(estate, m.PayoutItem, payout, status="paid")
    assert len(owed_command("--csv")) == 2


@pytest.mark.parametrize("spoil", ["DROP TABLE payout_items", "UPDATE payout_items SET status = 'settled'"])
def test_nothing_is_owed_on_the_word_of_a_source_that_cannot_be_trusted(estate, spoil):
    pay(estate)
    estate.execute(m.PayoutItem, spoil)
    with pytest.raises(CommandError, match="payout_items"):
        call_command("owed", "--json", stdout=(out := StringIO()))
    assert not out.getvalue()


def test_risk_hits_are_needed_only_for_a_payment_that_they_may_explain(estate):
    pay(estate, payout={"status": "failed"})
    pay(estate, rrn="000300000002", n=2, day=DAY + timedelta(days=1), upto="mis", core={"risk_hold": True})
    estate.drop(m.RiskHit)
    estate.drop(m.ReconException)
    assert {item.cause for item in owed_between(DAY, clock.today())} == {"txn.payout_failed", "txn.risk_hold"}
    pay(estate, rrn="000300000003", n=3, day=DAY + timedelta(days=2), upto="mis")
    assert call(get_money_owed).told == "At least 198.00"


def test_confirmed_fraud_is_totalled_apart(estate):
    estate.add(m.RiskHit, core_transaction_id=pay(estate, upto="mis")["core"]["id"], status="Confirmed")
    assert call(get_money_owed).summary().endswith("Of that, 100.00 is in doubt.")


@pytest.mark.parametrize(
    ("fees", "excess", "may_be_old"),
    [
        (["2.00", "1.50", "2.00"], None, None),
        (["2.00", "2.50", "2.00"], Decimal("0.50"), False),
        (["2.50", "2.50", "2.50", "2.00"], Decimal("1.50"), True),
        (["2.00", "2.50", "2.50", "2.50"], Decimal("1.50"), False),
    ],
)
def test_a_fee_is_judged_by_todays_rates_which_may_not_be_that_days(estate, fees, excess, may_be_old):
    estate.add(m.MerchantMetadata, merchant_refrence_number="M1", mdr_template_id=1)
    estate.add_all(m.MdrRate, [{"mdr_template_id": 1, "rate_pct": rate} for rate in ("2.00", "1.50")])
    for n, fee in enumerate(fees):
        pay(estate, rrn=f"00030000000{n}", n=n, day=DAY + timedelta(days=n), item={"mdr_amount": fee})
    found = call(get_fee_differences, first_date=DAY, last_date=clock.today()).differences
    assert [(one.excess, one.may_be_old_rate) for one in found] == ([(excess, may_be_old)] if excess else [])


def test_qr_fees_are_held_to_the_contract_and_vat_to_the_usual_rate(estate):
    estate.add(m.MerchantMetadata, merchant_refrence_number="M1", mdr_template_id=1)
    estate.add(m.MdrRate, mdr_template_id=1, rate_pct="2.00")
    lines = [("pos", "2.00", "0.10"), ("qr", "2.00", "0.10"), ("qr", "3.00", "0.15"), ("pos", "2.00", "0.30")]
    for n, (channel, fee, vat) in enumerate(lines):
        pay(estate, rrn=f"00030000000{n}", core={"source_type": channel}, item={"mdr_amount": fee, "vat_amount": vat})
    found = call(get_fee_differences, first_date=DAY, last_date=DAY)
    assert [(one.charge, str(one.excess), one.contract_pcts) for one in found.differences] == [
        ("qr", "1.00", [2]),
        ("vat", "0.20", [5]),
    ]
