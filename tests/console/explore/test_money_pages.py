from datetime import timedelta

import pytest

from apps.estate import models as m
from tests.support.inquiries import investigate
from tests.support.traced_payments import DAY, pay

PERIOD = f"first={DAY - timedelta(days=60)}&last={DAY}"


@pytest.fixture(autouse=True)
def _money(shops):
    """The bakery's payout of 40 days earlier failed, and the bookshop was once paid twice."""
    card = {"currency_code": "784", "masked_card_no": "401288******0049", "acquirer_reference_no": "A7700001"}
    failed = {"status": "failed", "failure_reason": "<b>closed</b>"}
    pay(shops, rrn="000300000003", mid="M000001", n=3, day=DAY - timedelta(days=40), switch=card, payout=failed)
    books = {"rrn": "000300000004", "tid": "10000002", "mid": "M000002", "n": 4, "day": DAY - timedelta(days=1)}
    twice = pay(shops, **books, payout={"bank_transfer_ref": "FT55"}, item={"mdr_amount": 2})["payout"]
    shops.add(m.PayoutItem, **twice | {"id": 99, "bank_transfer_ref": "FT56"})
    shops.add_merchant("M000003", "Crème Crane")
    shops.add(m.Terminal, serial_number="SN-000003")
    shops.register("SN-000003", "00070003", shops.add_merchant("M000004"))


def test_what_is_owed_is_the_same_on_every_page_however_old(operator, baker):
    for client in (operator, baker):
        assert "AED 98.00 is overdue to 1 merchant" in (page := client.get("/agents/owed").text)
        assert "<b>" not in page
        assert "<dt>Owed to it</dt><dd>AED 98.00</dd>" in client.get("/estate/merchants/M000001").text
        assert [item["amount"] for item in client.get("/api/v1/owed").json()["items"]] == ["98.00"]
        assert "M000001,98.00,AED,txn.payout_failed" in client.get("/agents/owed.csv").text
    assert len(operator.get("/agents/owed.csv?cause=txn.risk_hold").text.splitlines()) == 1


def test_no_figure_or_file_rests_on_a_table_that_is_gone(operator, shops):
    shops.drop(m.PayoutItem)
    assert "<dd>Not known</dd>" in operator.get("/estate/merchants/M000001").text
    assert "cannot be told" in operator.get("/agents/owed").text
    assert {operator.get(url).status_code for url in ("/agents/owed.csv", "/api/v1/owed")} == {503}


def test_the_balance_shows_a_payout_made_twice(operator, baker):
    assert "AED 196.00 was sent in 2 payout items" in operator.get(f"/agents/owed/balance?{PERIOD}").text
    assert "196.00" not in baker.get(f"/agents/owed/balance?{PERIOD}").text
    assert operator.get("/agents/owed/balance?first=2020-01-01").status_code == 422


def test_a_question_finds_a_payout_made_twice_and_a_fee_beyond_the_contract(shops):
    twice = investigate("Was any payout made twice?")
    assert twice.headline.startswith("1 payout for")
    assert "was sent AED 196.00 in 2 payout items for 9 Mar 2031, against AED 98.00 due" in twice.finding[1].text
    assert investigate(kind="lookup.balance", mid="M000001").headline.startswith("No payout to MID M000001")

    unknown = investigate(kind="lookup.fees", mid="M000002")
    assert (unknown.confidence, "no known rates" in unknown.headline) == ("medium", True)
    shops.execute(m.MerchantMetadata, f"UPDATE {m.MerchantMetadata._meta.db_table} SET mdr_template_id = 7")
    shops.add(m.MdrRate, mdr_template_id=7, rate_pct="1.50")
    charged = investigate("Was any merchant overcharged?")
    assert charged.headline == "Fees differ from today's rates for 2 merchants: AED 2.50 too little was charged."
    assert charged.finding[1].text.startswith("MID M000001 paid AED 1.50 less in card fees on 1 payment")


def test_a_statement_has_payouts_and_what_is_held_back(operator, baker, shops):
    pay(shops, rrn="000300000005", tid="10000002", mid="M000002", n=5, upto="dump", core={"risk_hold": True})
    url = f"/estate/statements/M000002?{PERIOD}"
    assert '<a href="/estate/payouts/FT56">' in operator.get(url).text
    lines = operator.get(f"{url}&as=csv").text.splitlines()
    assert lines[1] == "2031-03-09,1,100.00,2.00,0.00,98.00,196.00,wrong_amount,FT56,AED,"
    assert lines[-1] == "2031-03-10,1,100.00,,,,,held_back,,AED,'000300000005"
    assert baker.get(url).status_code == 404


@pytest.mark.parametrize("url", ["/estate/merchants/M000001", "/estate/terminals/SN-000001"])
def test_a_shops_pages_list_its_payments(baker, url):
    page = baker.get(url).text
    assert page.index("/estate/payments/000300000001?tid=") < page.index("Card ending 0049")
    assert "000300000002" not in page


def test_search_takes_what_a_caller_has(operator, baker):
    payment = "/estate/payments/000300000003?tid=10000001&day=2031-01-29"
    pages = {
        "creme crane": "/estate/merchants/M000003",
        "70003": "/estate/terminals/SN-000003",
        "old port": "/estate/areas/Old%20Port",
        "31/12/2030": "/estate/days/2030-12-31",
        "ft55": "/estate/payouts/ft55",
        "A7700001": payment,
        "auth 000003": payment,
    }
    for typed, page in pages.items():
        assert operator.post("/search", {"q": typed}).url == page
        assert operator.get(page).status_code == 200
    assert "Nothing that you may see" in baker.post("/search", {"q": "FT55"}, follow=True).text
