from datetime import date, time, timedelta

import pytest

from apps.core import clock
from apps.domains.payments.tools import get_switch_transaction, trace_transaction
from apps.estate import models as m
from tests.support.estates import NOW
from tests.support.inquiries import call, investigate, verdicts
from tests.support.traced_payments import DAY, pay

RRN, TID = "000300000001", "10000001"
YESTERDAY, TODAY, MINUTE = date(2031, 3, 19), date(2031, 3, 20), timedelta(minutes=1)
UNCONFIRMED = {"batch": {"status": "transmitted", "confirmed_at": None}, "payout": {"status": "pending"}}


def outcome(user=None, **key):
    trace = call(trace_transaction, user, **key or {"rrn": RRN})
    return (trace.cause.removeprefix("txn."), trace.first_break) if trace.cause else trace.status


def on(day):
    return dict(zip(("start", "end"), clock.day_bounds(day), strict=True))


def at_switch(minutes, **values):
    moment = clock.at(DAY, time(12)) + minutes * MINUTE
    return {"s_tid": TID, "s_mid": "M1", "reference_no": RRN, "total_amount": 100, "created_at": moment} | values


@pytest.mark.parametrize(
    ("planted", "cause", "hop"),
    [
        ({}, "paid", None),
        ({"switch": None}, "paid", None),
        ({"dump": {"rrn": None, "core_transaction_id": None}}, "paid", None),
        ({"dump": {"settlement_date": DAY + timedelta(days=5), "core_transaction_id": None}}, "paid", None),
        ({"upto": "file"}, "not_in_dump", "dump"),
        ({"upto": "file", "file": {"status": "failed"}}, "not_due", None),
        ({"upto": "file", "file": {"dump_source": "qr"}}, "not_due", None),
        ({"upto": "mis", "core": None}, "not_synced", "core"),
        ({"upto": "mis", "core": None, "switch": None}, "not_synced", "core"),
        ({"upto": "switch", "day": TODAY, "at": NOW - 3 * MINUTE}, "not_due", None),
        ({"upto": "switch", "day": TODAY, "at": NOW - 90 * MINUTE}, "not_synced", "core"),
        ({"dump": {"amount": 101}}, "amount_mismatch", "dump"),
        ({"core": {"amount": 101}}, "amount_mismatch", "core"),
        ({"item": {"gross_amount": 101}}, "amount_mismatch", "mis"),
        ({"payout": {"payout_amount": 97}}, "amount_mismatch", "payout"),
        ({"upto": "mis", "core": {"risk_hold": True}}, "risk_hold", "mis"),
        ({"upto": "mis"}, "not_in_mis", "mis"),
        ({"upto": "item", "mis": {"status": "generated"}}, "mis_not_approved", "mis"),
        ({"upto": "item"}, "payout_missing", "payout"),
        ({"upto": "item", "day": YESTERDAY}, "not_due", None),
        ({"payout": {"status": "failed"}}, "payout_failed", "payout"),
        ({"batch": {"status": "rejected"}, "payout": {"status": "pending"}}, "payout_failed", "payout"),
        (UNCONFIRMED, "payout_unconfirmed", "bank"),
        (UNCONFIRMED | {"day": YESTERDAY}, "not_due", None),
    ],
)
def test_a_report_names_the_first_break(estate, planted, cause, hop):
    pay(estate, **planted)
    report = investigate(kind="txn", rrn=RRN)
    assert (report.cause, report.culprit.get("hop")) == (f"txn.{cause}", hop)
    assert sorted(verdicts(report).values()) == ["refuted"] * 15 + ["supported"]
    assert "risk" not in report.merchant_message


def test_every_key_finds_a_purged_payment_and_not_its_twins(any_estate):
    core = pay(any_estate, switch=None)["core"]
    pay(any_estate, tid="10000002", n=2, dump={"amount": 5})
    pay(any_estate, day=DAY + timedelta(days=1), n=3, upto="file")
    assert outcome() == outcome(rrn=RRN, tid=TID) == "ambiguous"
    for key in ({"rrn": "300000001"}, {"stan": "101"}, {"invoice_number": "201"}, {"amount": 100}):
        assert outcome(tid=TID, **key, **on(DAY)) == ("paid", None)
    assert outcome(core_id=core["id"]) == outcome(tid=TID, auth_number="1") == ("paid", None)
    assert outcome(rrn=RRN, amount=5) == ("amount_mismatch", "dump")
    assert outcome(tid=TID, auth_number="3") == ("not_in_dump", "dump")
    assert outcome(tid=TID, stan="101", **on(DAY + timedelta(days=1))) == ("not_found", None)
    causes = {
        choice.question: investigate(choice.question).cause for choice in investigate(kind="txn", rrn=RRN).choices
    }
    assert causes == {
        f"Trace RRN {RRN} on TID {TID} on 2031-03-10": "txn.paid",
        f"Trace RRN {RRN} on TID 10000002 on 2031-03-10": "txn.amount_mismatch",
        f"Trace RRN {RRN} on TID {TID} on 2031-03-11": "txn.not_in_dump",
    }


@pytest.mark.parametrize("declined_rrn", [RRN, "000300000009"])
def test_a_decline_and_its_retry_are_one_payment(estate, declined_rrn):
    estate.add(m.FailedPayment, **at_switch(-2, reference_no=declined_rrn, s_tid_invoice_no="000201"))
    assert outcome(rrn=declined_rrn) == ("declined", "switch")
    pay(estate)
    assert outcome(rrn=declined_rrn) == outcome(tid=TID, invoice_number="201", **on(DAY)) == ("paid", None)
    assert len(call(get_switch_transaction, tid=TID, invoice_number="201").failed) == 1


@pytest.mark.parametrize(
    ("minutes", "reversal", "cause"),
    [
        (1, {}, "reversed"),
        (1, {"status": "FAILED"}, "paid"),
        (1, {"status": "MANUAL_REVIEW"}, "paid"),
        (1, {"s_tid": "10000002"}, "paid"),
        (-3000, {}, "paid"),
    ],
)
def test_only_its_own_completed_reversal_undoes_a_payment(estate, minutes, reversal, cause):
    pay(estate)
    estate.add(m.Reversal, **at_switch(minutes, **{"status": "COMPLETED"} | reversal))
    assert outcome()[0] == cause


@pytest.mark.parametrize(
    ("status", "age", "cause"), [("pending", 1, "not_due"), ("pending", 3, "qr_stuck"), ("declined", 1, "declined")]
)
def test_qr_payments(estate, status, age, cause):
    estate.add(m.QrPayment, rrn=RRN, tid=TID, merchant_mid="M1", status=status, inserted_at=NOW - age * MINUTE)
    assert outcome()[0] == cause


@pytest.mark.parametrize(
    ("model", "status", "cause"),
    [
        (m.RiskHit, "Confirmed", "risk_hold"),
        (m.RiskHit, "Released", "not_in_mis"),
        (m.ReconException, "hold", "recon_exception"),
        (m.ReconException, "resolved", "not_in_mis"),
    ],
)
def test_why_a_payment_is_in_no_mis(estate, model, status, cause):
    estate.add(model, core_transaction_id=pay(estate, upto="mis")["core"]["id"], status=status)
    assert outcome() == (cause, "mis")


def test_a_later_item_makes_a_failed_payout_good(estate):
    estate.add(m.PayoutItem, **pay(estate, payout={"status": "failed"})["payout"] | {"id": 9, "status": "paid"})
    assert outcome() == ("paid", None)


def test_the_estates_own_deadline_decides(estate):
    pay(estate, day=YESTERDAY, upto="item", mis={"status": "generated"})
    assert outcome() == ("mis_not_approved", "mis")
    estate.add(m.Checkpoint, settlement_date=YESTERDAY, checkpoint="mis_approved", due_at=NOW + MINUTE)
    assert outcome() == ("not_due", None)


def test_a_missing_table_is_untested_and_an_earlier_break_stands(estate):
    pay(estate)
    pay(estate, rrn="000300000002", n=2, dump={"amount": 5})
    estate.drop(m.PayoutItem)
    report = investigate(kind="txn", rrn=RRN)
    assert (report.cause, verdicts(report)["txn.payout_missing"]) == ("undetermined", "untested")
    assert outcome(rrn="000300000002") == ("amount_mismatch", "dump")


def test_another_merchants_payment_is_not_found(estate, make_user):
    pay(estate)
    theirs = pay(estate, tid="10000002", mid="M2", n=2)
    user = make_user(merchants=["M1"])
    assert outcome(user) == ("paid", None)
    assert outcome(user, core_id=theirs["core"]["id"]) == ("not_found", None)
