"""Partial reversals, timeouts, refunds, voids, checks, tips and currencies; and the keys that a caller has."""

import json
from datetime import time, timedelta
from decimal import Decimal
from io import StringIO

import pytest
from django.core.management import call_command

from apps.core import clock
from apps.domains.search import search
from apps.domains.settlement.tools import get_settlement_timeline
from apps.estate import models as m
from apps.estate.facts.money.currency import priced
from apps.estate.facts.money.owed import owed_between
from tests.support.inquiries import call, investigate
from tests.support.traced_payments import DAY, pay

RRN, NOON = "000300000001", clock.at(DAY, time(12))
TYPES = 'pos_transaction.columns.payment_type = "kind"\npos_transaction.values.payment_type.refund = ["20"]'
TIPS = 'switch_dump_records.columns.tip_amount = "tip"'


def at_switch(amount, minutes=5, **values):
    row = {"s_tid": "10000001", "s_mid": "M1", "reference_no": RRN, "s_tid_stan": "000900", "total_amount": amount}
    return row | {"created_at": NOON + timedelta(minutes=minutes)} | values


def traced(**key):
    return investigate(kind="txn", **key or {"rrn": RRN})


def owed():
    return [(item.amount, item.currency) for item in owed_between(DAY, DAY)]


@pytest.mark.parametrize(
    ("reversed_", "cause", "left"),
    [(["23.34"], "not_in_mis", "76.66"), (["23.34"] * 2, "not_in_mis", "76.66"), (["40", "60"], "reversed", None)],
)
def test_a_partial_reversal_leaves_the_rest_to_pay(estate, reversed_, cause, left):
    pay(estate, upto="mis", core={"settlement_status": "reversed"})
    estate.add_all(m.Reversal, [at_switch(amount, status="COMPLETED") for amount in reversed_])
    report = traced()
    assert report.cause == f"txn.{cause}"
    assert ("nothing to pay out" in report.merchant_message) == (left is None)
    assert owed() == ([(Decimal(left), None)] if left else [])
    at_stake = investigate(kind="lookup.settlement", mid="M1", settlement_date=DAY).money_at_stake
    assert (at_stake and str(at_stake.amount)) == left


@pytest.mark.parametrize(("settled", "confidence"), [(80, "high"), (100, "medium")])
def test_what_is_left_after_a_partial_reversal_is_no_mismatch(estate, settled, confidence):
    pay(estate, dump={"amount": settled}, item={"gross_amount": settled})
    estate.add(m.Reversal, **at_switch(20, status="COMPLETED"))
    assert (traced().cause, traced().confidence) == ("txn.paid", confidence)


@pytest.mark.parametrize(
    ("code", "reversal", "cause"),
    [
        ("68", "MANUAL_REVIEW", "undetermined"),
        ("68", None, "undetermined"),
        ("91", "FAILED", "undetermined"),
        ("68", "COMPLETED", "txn.reversed"),
        ("51", None, "txn.declined"),
    ],
)
def test_a_cardholder_who_may_have_been_debited_is_not_called_declined(estate, code, reversal, cause):
    estate.add(m.FailedPayment, **at_switch(100, 0, response_code=code))
    if reversal:
        estate.add(m.Reversal, **at_switch(100, status=reversal))
    report = traced()
    assert report.cause == cause
    assert ("may have been debited" in report.headline) == bool(report.suggested_actions) == (cause == "undetermined")


@pytest.mark.parametrize(
    ("code", "cause"), [*((c, "not_synced") for c in ("Y1", "Y3", "87", "000")), ("05", "declined")]
)
def test_an_approval_in_the_dump_need_not_be_00(estate, code, cause):
    pay(estate, switch=None, core=None, upto="dump", dump={"response_code": code})
    assert traced().cause == f"txn.{cause}"


def test_a_refund_under_its_sales_rrn_is_told_apart_by_its_type(estate):
    with estate.mapped(TYPES):
        pay(estate, switch={"payment_type": "sale"})
        estate.add(m.ApprovedPayment, **at_switch(30, payment_type="20"))
        report = traced()
        assert (report.cause, report.confidence) == ("txn.paid", "high")
        assert any("refund" in claim.text for claim in report.context)
        assert traced(rrn=RRN, amount=30).headline.startswith("The refund")
        assert owed() == []


def test_without_a_type_a_refund_is_only_suspected(estate):
    pay(estate)
    estate.add(m.ApprovedPayment, **at_switch(30))
    assert "may be a refund" in traced().clarification
    assert traced(rrn=RRN, amount=30).confidence == "medium"
    assert "may be a refund" in owed_between(DAY, DAY)[0].doubt


@pytest.mark.parametrize(
    ("first", "then", "cause"), [("sale", "void", "txn.reversed"), ("preauth", None, "nothing_unusual")]
)
def test_a_voided_sale_and_a_preauthorisation_are_not_owed(estate, first, then, cause):
    with estate.mapped(TYPES):
        pay(estate, upto="file", core=None, switch={"payment_type": first})
        if then:
            estate.add(m.ApprovedPayment, **at_switch(100, payment_type=then))
        assert (traced().cause, owed()) == (cause, [])


@pytest.mark.parametrize(("table", "code"), [(m.ApprovedPayment, "00"), (m.FailedPayment, "85")])
def test_a_check_of_the_card_is_missing_from_nothing(estate, table, code):
    estate.add(m.DumpFile, dump_source="switch", settlement_date=DAY, status="parsed")
    estate.add(table, **at_switch(0, response_code=code))
    assert (traced().cause, traced().confidence, owed()) == ("nothing_unusual", "medium", [])


@pytest.mark.parametrize(("tip", "settled", "hop"), [(10, 110, None), (10, 100, "mis"), (5, 110, "dump")])
def test_a_recorded_tip_is_no_mismatch_unless_it_is_lost(estate, tip, settled, hop):
    with estate.mapped(TIPS):
        pay(estate, dump={"amount": 110, "tip_amount": tip}, item={"gross_amount": settled})
        assert (traced().culprit.get("hop"), traced().confidence) == (hop, "high")


@pytest.mark.parametrize(("presented", "confidence"), [(110, "medium"), (90, "high"), (1000, "high")])
def test_without_a_tip_column_a_little_more_may_be_a_tip(estate, presented, confidence):
    pay(estate, dump={"amount": presented})
    assert (traced().cause, traced().confidence) == ("txn.amount_mismatch", confidence)


@pytest.mark.parametrize("presented", ["100", "367.25"])
def test_a_foreign_sale_is_no_mismatch(estate, settings, presented):
    settings.CURRENCY, converted = "AED", {"amount": "367.25"}
    pay(
        estate,
        switch={"currency_code": "840"},
        dump={"amount": presented},
        core=converted,
        item={"gross_amount": "367.25"},
    )
    report = traced()
    assert report.cause == "txn.paid"
    assert "USD 100.00" in report.merchant_message
    pay(estate, rrn="000300000002", n=2, upto="switch", switch={"currency_code": "840"})
    assert owed() == [(100, "USD")]
    at_stake = traced(rrn="000300000002").money_at_stake
    assert (at_stake.amount, at_stake.currency) == (100, "USD")


def test_dinars_have_three_decimals(estate, settings):
    settings.CURRENCY = "KWD"
    pay(estate, switch={"total_amount": "22.416"}, dump={"amount": "22.424"})
    assert (traced().cause, traced().money_at_stake.text[:9]) == ("txn.amount_mismatch", "KWD 0.008")
    assert traced().money_at_stake.currency == "KWD"
    assert "has KWD 22.424, not KWD 22.416" in " ".join(claim.text for claim in traced().finding)
    assert [priced(5), priced(1500, "JPY"), priced(Decimal("1.5"), "USD")] == ["KWD 5.000", "JPY 1,500", "USD 1.50"]


def test_every_report_knows_that_a_hold_was_released(estate):
    estate.add(m.RiskHit, core_transaction_id=pay(estate, upto="mis")["core"]["id"], status="Released")
    statement = investigate(kind="lookup.settlement", mid="M1", settlement_date=DAY)
    for said in (traced().headline, statement.finding[-1].text, owed_between(DAY, DAY)[0].reason):
        assert "released" in said
        assert "no reason" not in said


def test_a_dump_that_was_cut_short_proves_no_absence(estate):
    file = pay(estate, upto="file", file={"row_count": 40, "parsed_at": NOON})["file"]
    assert traced().cause == "txn.not_in_dump"
    estate.add(m.DumpFile, **file | {"id": 2, "row_count": 900, "status": "received", "parsed_at": None})
    assert traced().cause == "txn.not_due"
    assert call(get_settlement_timeline, settlement_date=DAY).dumps[0].ready_at is None


def test_the_deduction_is_given_in_its_parts(estate):
    pay(estate, switch={"currency_code": "784"}, item={"mdr_amount": "1.90", "vat_amount": "0.10"})
    assert "AED 100.00, less AED 1.90 MDR and AED 0.10 VAT, is AED 98.00 net." in traced().headline
    statement = investigate(kind="lookup.settlement", mid="M1", settlement_date=DAY)
    assert "AED 100.00 of sales, less AED 1.90 MDR and AED 0.10 VAT" in statement.headline


def test_a_payment_is_found_by_what_a_caller_has(any_estate):
    any_estate.register("S1", "10000001", any_estate.add_merchant("M1"))
    card = {"masked_card_no": "401288******0049", "acquirer_reference_no": "A77", "scheme_reference_no": "MC9"}
    pay(
        any_estate,
        switch=card | {"approval_code": "AB12  "},
        core={"auth_number": "AB12"},
        dump={"auth_number": "AB12"},
    )
    pay(any_estate, rrn="000300000002", tid="10000002", mid="M2", n=2, upto="file", switch={"masked_card_no": "4*1111"})
    day = {"settlement_date": DAY}
    for key in (
        {"amount": 100, "mid": "M1"} | day,
        {"amount": 100, "last_four": "0049"},
        {"last_four": "0049", "tid": "10000001"} | day,
        {"reference": "a77"},
        {"reference": "MC9"},
        {"auth_number": "ab12", "tid": "10000001"},
    ):
        assert (traced(**key).cause, traced(**key).confidence) == ("txn.paid", "high"), key
    assert len(traced(amount=100, **day).choices) == 2
    assert (traced(auth_number="AB12").cause, traced(auth_number="AB12").confidence) == ("txn.paid", "medium")
    for key in ({"amount": 100, "last_four": "2222"}, {"reference": "A78"}):  # its row may have been purged
        assert (traced(**key).cause, traced(**key).confidence) == ("txn.not_found", "medium")


def test_a_cards_last_digits_alone_give_the_candidates(estate, make_user):
    card = {"masked_card_no": "401288******0049"}
    pay(estate, switch=card)
    assert (traced(last_four="0049").cause, traced(last_four="0049").confidence) == ("txn.paid", "medium")
    pay(estate, rrn="000300000002", tid="10000002", mid="M2", n=2, upto="file", switch=card)
    assert [choice.question for choice in traced(last_four="0049").choices] == [
        f"Trace RRN 00030000000{n} on TID 1000000{n} on {DAY}" for n in (1, 2)
    ]
    limited = make_user(merchants=["M2"])
    assert traced(user=limited, last_four="0049").cause == "txn.not_in_dump"
    assert [hit.key for hit in search("card ending 0049", limited).hits] == ["000300000002"]


@pytest.mark.parametrize(
    "key",
    [
        ["--amount", "100", "--last-four", "0049"],
        ["--amount", "100.00", "--date", str(DAY)],
        ["--last-four", "0049"],
        ["--reference", "A77"],
        ["--bank-reference", "ft1"],
    ],
)
def test_the_command_takes_those_keys(estate, key):
    card = {"masked_card_no": "401288******0049", "acquirer_reference_no": "A77"}
    pay(estate, switch=card, payout={"bank_transfer_ref": "FT1"})
    call_command("trace", *key, "--json", stdout=(out := StringIO()))
    assert json.loads(out.getvalue())["cause"] == "txn.paid"
