import pytest

from apps.agents.incidents import lifecycle
from apps.investigations.models import Investigation
from apps.tools.models import ToolCall
from tests.support.cards import CARD, in_fours
from tests.support.estates import reading
from tests.support.incidents import FindingFactory, IncidentFactory
from tests.support.traced_payments import pay
from tests.support.users import logged_in

pytestmark = pytest.mark.usefixtures("shops")

PAGES = {
    "SN-000002": "/estate/terminals/SN-000002",
    " serial sn-000002 ": "/estate/terminals/SN-000002",
    "TID 10000002": "/estate/terminals/SN-000002",
    "M000002": "/estate/merchants/M000002",
    "books": "/estate/merchants/M000002",
    "rrn: 000300000002": "/estate/payments/000300000002",
}


def test_one_hit_goes_to_its_page_but_not_for_another_merchant(operator, baker):
    for typed, page in PAGES.items():
        assert operator.post("/search", {"q": typed}).url == page
        assert "Nothing that you may see" in baker.post("/search", {"q": typed}, follow=True).text
    assert operator.post("/search", {"q": "2031-03-10"}).url == "/estate/days/2031-03-10"
    assert not Investigation.objects.exists()


def test_several_hits_are_listed_as_text(operator):
    page = operator.post("/search", {"q": "quay"}, follow=True)
    assert page.redirect_chain == [("/search?q=quay", 302)]
    assert '<a href="/estate/merchants/M000001">Quay &lt;b&gt;Bakery&lt;/b&gt;</a>' in page.text
    assert "Quay Books" in page.text


def test_only_an_askers_post_starts_an_investigation(operator, make_user):
    question = {"q": "Why is SN-000001 offline?"}
    assert "Ask it as a question" in operator.get("/search", question).text
    assert "not start them" in logged_in(make_user("ada", "auditor")).post("/search", question, follow=True).text
    assert not Investigation.objects.exists()
    assert operator.post("/search", question).url.endswith(Investigation.objects.get().ref)


@pytest.mark.parametrize("typed", [CARD, in_fours(CARD, " "), f"why was {CARD} declined?", f"{CARD} {'x' * 2000}"])
def test_a_card_number_reaches_no_address_page_or_record(operator, typed, caplog):
    responses = [
        operator.post("/search", {"q": typed}, follow=True),
        operator.post("/agents/investigations/history/filter", {"q": typed}, follow=True),
        operator.post("/agents/investigations", {"question": typed, "subject": typed, "kind": "txn"}, follow=True),
    ]
    seen = [(response.redirect_chain, response.text) for response in responses]
    kept = [list(model.objects.values()) for model in (Investigation, ToolCall)]
    everything = f"{seen} {kept} {caplog.text}"
    assert CARD[-4:] in everything
    assert CARD not in everything.replace(" ", "").replace("+", "")


def test_a_source_that_is_down_is_named_rather_than_taken_for_no_hit(operator, tmp_path):
    with reading(dict.fromkeys(("tms", "jpos"), f"sqlite:///{tmp_path}/gone.sqlite3")):
        page = operator.get("/search", {"q": "SN-000001"}).text
    assert "The TMS database cannot be read." in page
    assert "can be read just now" in page


def test_a_payment_is_found_by_its_amount_and_day_or_a_code_with_letters(operator, baker, shops):
    sale = {"approval_code": "AB12", "total_amount": "30.38"}
    pay(shops, rrn="000300000009", tid="10000002", mid="M000002", n=9, upto="switch", switch=sale)
    for typed in ("AB12", "auth code ab12", "30.38 on 10 March", "AED 30.38 10/03/2031", "30.38 10 March Quay Books"):
        assert operator.post("/search", {"q": typed}).url.startswith("/estate/payments/000300000009?"), typed
        assert "000300000009" not in baker.post("/search", {"q": typed}).url


def test_a_merged_incidents_ref_leads_to_what_took_it_in(operator, make_user):
    part, whole = FindingFactory().incident, IncidentFactory()
    lifecycle.merge(part, whole, make_user("mo"))
    assert f'href="{whole.path}"' in operator.post("/search", {"q": part.ref.lower()}, follow=True).text
