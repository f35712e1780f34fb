"""A query's answer in a report, in Explore, in files and over the API."""

import json
import re
from datetime import timedelta
from decimal import Decimal
from html import unescape
from io import BytesIO
from urllib.parse import parse_qs, urlsplit

import pytest
from openpyxl import load_workbook

from apps.console.answers import address_of
from apps.core import clock
from apps.estate import models as tables
from apps.investigations import service
from apps.investigations.rendering.markdown import as_markdown
from apps.investigations.scope.subject import Scope
from apps.queries.datasets import all_datasets
from apps.queries.models import SavedQuery
from apps.queries.parts import parts_of
from apps.queries.query import Query
from tests.support.cards import CARD
from tests.support.estates import NOW
from tests.support.forms import fields_of
from tests.support.traced_payments import pay
from tests.support.users import logged_in, with_token

EXPLORE = "/agents/explore"
AURORA = {"field": "carrier", "values": ["Aurora"]}
BY_AREA = Query(dataset="terminals", measures=["count"], group_by=["area"])


@pytest.fixture
def olive(make_user):
    return make_user("olive")


def asked(response):
    return json.loads(parse_qs(urlsplit(response["Location"]).query)["q"][0])


def test_a_report_shows_its_table_a_chart_and_each_part_of_its_reading(fleet, olive):
    query = Query.model_validate(BY_AREA.model_dump() | {"filters": [AURORA]})
    report = service.run_now(service.open_investigation("Aurora by area", olive, scope=Scope.of_query(query)))
    client = logged_in(olive)
    page = client.get(f"/agents/investigations/{report.ref}").text
    hillside = len(fleet.where(area="Hillside", carrier="Aurora"))
    assert f">{hillside}</td>" in page
    assert 'class="chart"' in page
    assert f"| Hillside | {hillside} |" in as_markdown(report)
    without = unescape(re.search(r'href="([^"]+)" aria-label="Again, without “[^"]*Aurora', page)[1])
    assert client.get(without).context["query"] == BY_AREA


def test_a_chart_prints_money_as_money(estate, olive, settings):
    settings.CURRENCY = "GBP"
    for number, amount in enumerate(["69636.30", "5"]):
        pay(estate, f"00030000000{number}", mid=f"M{number}", upto="switch", switch={"total_amount": Decimal(amount)})
    query = Query(dataset="payments", measures=["sales"], group_by=["mid"])
    page = logged_in(olive).get(address_of(query)).text
    assert set(re.findall(r'class="reading"><strong>(.*?)<', page)) == {"GBP 69,636.30", "GBP 5.00"}


def test_files_hold_every_row_and_keep_text_as_text(fleet, olive):
    more = [
        {"serial_number": f"X{number:04}", "area": "=1+1", "status": "online", "heart": NOW} for number in range(200)
    ]
    fleet.estate.add_all(tables.Terminal, more)
    query = Query(dataset="terminals", fields=["serial_number", "area"])
    report = service.run_now(service.open_investigation("All", olive, scope=Scope.of_query(query)))
    client = logged_in(olive)
    page = client.get(f"/agents/investigations/{report.ref}").text
    assert "The first 500 of 560 rows" in page
    assert '<a href="/estate/terminals/SN00007">SN00007</a>' in page
    lines = client.get(f"/agents/investigations/{report.ref}/rows.csv").text.splitlines()
    assert (len(lines), lines[-1]) == (561, "X0199,'=1+1")
    rows = list(load_workbook(BytesIO(client.get(address_of(query, "explore-rows", "xlsx")).content)).active)
    assert (len(rows), rows[-1][1].value, rows[-1][1].data_type) == (561, "=1+1", "s")


def test_the_pickers_build_a_query_and_keep_what_they_cannot_show(fleet, olive):
    client = logged_in(olive)
    having = [{"field": "count", "op": "over", "values": [1]}]
    form = fields_of(client.get(address_of(Query.model_validate(BY_AREA.model_dump() | {"having": having}))), "pickers")
    form |= {"measures": "count", "group_by": "model", "field": "area", "op": "is_not", "values": "Hillside; Old Port"}
    assert asked(client.post(EXPLORE, form)) == {
        "dataset": "terminals",
        "filters": [{"field": "area", "op": "is_not", "values": ["Hillside", "Old Port"]}],
        "measures": ["count"],
        "group_by": ["model"],
        "having": having,
    }
    assert CARD not in client.post(EXPLORE, form | {"values": CARD})["Location"]
    assert "takes a value" in client.post(EXPLORE, form | {"values": ""}).text


def test_every_dataset_opens_as_a_count_and_as_a_list(fleet, olive):
    client = logged_in(olive)
    for name in all_datasets():
        for measures in ([], ["count"]):
            page = client.get(address_of(Query(dataset=name, measures=measures)))
            assert (name, page.status_code) == (name, 200)


@pytest.mark.parametrize(
    "text", ['{"dataset": "term', "[]", '{"dataset": "weather"}', '{"dataset": "terminals", "limit": 0}']
)
def test_a_damaged_address_says_so_and_still_offers_the_pickers(fleet, olive, text):
    page = logged_in(olive).get(EXPLORE, {"q": text})
    assert (page.status_code, bool(page.context["fault"]), "Look at" in page.text) == (422, True, True)


def test_a_saved_query_is_shared_and_its_dates_move_on(fleet, olive, make_user):
    day = {"start": "2031-03-19T00:00", "end": "2031-03-20T00:00"}
    form = {"q": json.dumps({"dataset": "drops", "measures": ["count"], "window": day}), "name": "Yesterday's drops"}
    client, colleague = logged_in(olive), logged_in(make_user("cole"))
    address = client.post(f"{EXPLORE}/saved", form)["Location"]
    assert colleague.get(address).status_code == 404
    assert client.post(f"{EXPLORE}/saved", form | {"is_shared": "on", "is_rolling": "on"})["Location"] == address
    assert "19 Mar 2031" in colleague.get(address).text
    assert colleague.post(f"{address}/delete").status_code == 404
    with clock.stopped_at(NOW + timedelta(days=3)):
        assert clock.local(SavedQuery.objects.get().query().window.start).isoformat().startswith("2031-03-22T00:00")


def test_taking_any_part_away_leaves_another_query_that_runs(fleet, olive):
    more = {"filters": [AURORA], "order": [{"by": "area"}], "limit": 2, "related": [{"dataset": "drops"}]}
    query = Query.model_validate(BY_AREA.model_dump() | more)
    parts = parts_of(query)[1:]
    assert len(parts) == 5
    for part in parts:
        assert part.without != query
        assert logged_in(olive).get(address_of(part.without)).status_code == 200


def test_the_api_runs_a_query_and_describes_the_datasets(fleet, olive):
    client = with_token(olive)
    answer = client.post("/api/v1/queries", BY_AREA.model_dump(mode="json"), content_type="application/json").json()
    assert (answer["row_count"], answer["rows"][0]) == (3, ["Hillside", 120])
    refusal = client.post(
        "/api/v1/queries", {"dataset": "terminals", "fields": ["colour"]}, content_type="application/json"
    )
    assert (refusal.status_code, "no field 'colour'" in refusal.text) == (422, True)
    assert {each["name"] for each in client.get("/api/v1/datasets").json()["items"]} == set(all_datasets())
