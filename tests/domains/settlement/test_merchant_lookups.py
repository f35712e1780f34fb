from datetime import date, timedelta

import pytest

from apps.core import clock
from apps.estate import models as tables
from apps.tools.lookups import find_merchants, resolve_identity
from tests.support.estates import NOW
from tests.support.inquiries import call, investigate

FIRST = date(2031, 3, 10)


def shop(estate):
    mcc = estate.add(tables.Mcc, code="5944", risk_tier="high")
    estate.add(
        tables.MccMdrRate,
        mcc_id=mcc["id"],
        card_type_id=estate.add(tables.CardType, name="Visa")["id"],
        rate_pct="1.85",
    )
    user = estate.add(tables.Merchant, name="Blue Heron Gems")
    estate.add(tables.MerchantMetadata, user_id=user["id"], merchant_refrence_number="M1", mcc_id=mcc["id"])
    for age, method, status in ((9, "licence", "rejected"), (5, "licence", "approved"), (5, "bank", "pending")):
        estate.add(tables.KycRequest, user_id=user["id"], method=method, status=status, created_at=NOW - timedelta(age))
    estate.add(tables.Terminal, serial_number="S1")
    estate.register("S1", "T1", estate.add(tables.AcquirerMerchant, mid="M1", name="BH GEMS"))


def sale(estate, day, **values):
    at = clock.at(FIRST + timedelta(day)) + timedelta(hours=12)
    return estate.add(
        tables.CoreTransaction, **{"merchant_mid": "M1", "amount": "100.10", "transaction_at": at} | values
    )


def settled(estate, day, *payouts, approved=True):
    morning = clock.at(FIRST + timedelta(day + 1))
    state = {"status": "approved", "approved_at": morning} if approved else {"status": "generated"}
    mis = estate.add(tables.Mis, settlement_date=FIRST + timedelta(day), **state)
    own = {"settlement_mis_id": mis["id"], "merchant_mid": "M1"}
    amounts = {"gross_amount": "100.10", "mdr_amount": "2.00", "vat_amount": "0.10", "net_amount": "98.00"}
    estate.add(tables.MisItem, core_transaction_id=sale(estate, day)["id"], **own, **amounts)
    for status, batch_status, amount in payouts:
        batch = estate.add(tables.PayoutBatch, status=batch_status, inserted_at=morning, transmitted_at=morning)
        estate.add(tables.PayoutItem, payout_batch_id=batch["id"], status=status, payout_amount=amount, **own)


def test_settlement_says_where_each_unpaid_amount_sits(any_estate):
    shop(any_estate)
    failed = ("failed", "confirmed", 98)
    settled(any_estate, 0, failed, ("paid", "confirmed", 98))
    settled(any_estate, 1, failed)
    settled(any_estate, 2)
    settled(any_estate, 3, ("pending", "transmitted", 98))
    settled(any_estate, 4, ("paid", "confirmed", "97.90"))
    settled(any_estate, 5, approved=False)
    sale(any_estate, 1, risk_hold=True)
    sale(any_estate, 1, settlement_status="reversed")
    sale(any_estate, 2)
    sale(any_estate, 6)
    any_estate.add(tables.ReconException, core_transaction_id=sale(any_estate, 2)["id"], status="open")
    report = investigate(kind="lookup.settlement", tid="T1", start=clock.at(FIRST), end=clock.at(FIRST + timedelta(7)))
    assert report.headline == (
        "MID M1 should have been paid 588.00 for 10 Mar 2031 to 16 Mar 2031, and was paid 195.90."
        " The figure due is 600.60 of sales, less 12.00 MDR and 0.60 VAT."
        " A further 300.30 gross is in no MIS."
    )
    result = report.evidence[1].result
    assert {gap["state"]: gap["amount"] for gap in result["gaps"]} == {
        "failed": "98.00",
        "missing": "98.00",
        "unconfirmed": "98.00",
        "wrong_amount": "0.10",
        "not_approved": "98.00",
    }
    assert [part["reason"] for part in result["left_out"]] == [
        "exception",
        "no_reason",
        "not_due",
        "reversed",
        "risk_hold",
    ]
    assert "its KYC is pending; its MCC, 5944, is in the high risk tier" in report.context[-1].text


def test_a_merchant_is_found_by_any_of_its_keys(any_estate):
    shop(any_estate)
    assert investigate(kind="lookup.kyc", serial_number="S1").headline == "KYC of Blue Heron Gems (MID M1) is pending."
    assert investigate(kind="lookup.mdr", tid="T1").headline == "Blue Heron Gems (MID M1) pays 1.85% on Visa."
    assert "with 1 terminal" in investigate(kind="lookup.merchant", mid="M1").headline
    assert [found.mid for found in call(find_merchants, name="gems heron").merchants] == ["M1"]


@pytest.mark.parametrize("kind", ["kyc", "mdr", "merchant", "settlement", "exceptions"])
def test_a_hidden_merchant_looks_like_an_unknown_one(estate, make_user, kind):
    shop(estate)
    report = investigate(kind=f"lookup.{kind}", mid="M1", user=make_user(merchants=["M2"]))
    assert report.status == "needs_input"
    assert "Heron" not in report.model_dump_json()


def test_a_hop_with_several_rows_is_not_guessed(estate):
    estate.add(tables.Terminal, serial_number="S1")
    estate.register("S1", "T1", estate.add_merchant("M1"))
    estate.register("S1", "T2", estate.add_merchant("M2"))
    hops = {hop.hop: hop.state for hop in call(resolve_identity, serial_number="S1").hops}
    assert hops == {"serial_number": "resolved", "tid": "unresolved", "mid": "unresolved", "mms_merchant": "unresolved"}
    assert investigate(kind="lookup.kyc", serial_number="S1").status == "needs_input"


def test_a_report_survives_without_the_mms(estate):
    settled(estate, 0, ("paid", "confirmed", 98))
    estate.drop(tables.MerchantMetadata)
    assert "paid in full" in investigate(kind="lookup.settlement", mid="M1", settlement_date=FIRST).headline


def test_exceptions_are_counted_as_open_overdue_and_clustered(any_estate):
    row = {"settlement_date": FIRST, "exception_type": "duplicate", "dump_source": "qr", "merchant_mid": "M1"}
    any_estate.add_all(tables.ReconException, [row | {"status": "open"}] * 3 + [row | {"status": "resolved"}])
    any_estate.add(tables.ReconException, **row, status="hold", sla_due_at=NOW + timedelta(1))
    report = investigate(kind="lookup.exceptions", settlement_date=FIRST)
    assert report.headline == "For 10 Mar 2031, 5 exceptions arose: 4 unresolved, 3 overdue."
    assert "A cluster: 5 duplicate in the qr dump" in report.finding[2].text
