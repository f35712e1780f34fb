import html
import re

import pytest
from django.db import connections
from django.test.utils import CaptureQueriesContext

from apps.core import jobs
from apps.estate import models as tables
from apps.investigations.models import Investigation
from apps.investigations.report import Status
from tests.support.cards import CARD
from tests.support.estates import NOW, reading
from tests.support.incidents import FindingFactory, IncidentFactory

TERMINAL, MERCHANT, PAYMENT = (
    "/estate/terminals/SN-000002",
    "/estate/merchants/M000002",
    "/estate/payments/000300000002",
)
ROLLOUT, DAY = "/estate/rollouts/1", "/estate/days/2031-03-10"
PAGES = [TERMINAL, MERCHANT, PAYMENT, ROLLOUT, DAY, "/estate/", "/estate/days"]
BUTTON = re.compile(r'name="scope" value="([^"]+)"><button[^>]* name="question" value="([^"]+)"')


@pytest.fixture(autouse=True)
def rollout(shops):
    package = shops.add(tables.Package, name="<b>Till</b>", version="9.1")
    upgrade = {"package_id": package["id"], "wave": 1, "pushed_time": NOW, "finish_time": NOW}
    shops.add(tables.DeviceUpgrade, **upgrade, serial_number="SN-000002", update_result="failed")


def test_pages_show_their_subject_as_text(operator):
    pages = {url: operator.get(url).text for url in PAGES}
    assert "&lt;b&gt;remark" in pages[TERMINAL]
    assert f'<a href="{MERCHANT}">Quay Books</a>' in pages[TERMINAL]
    assert f'href="{TERMINAL}"' in pages[MERCHANT]
    assert "98.00" in pages[MERCHANT]
    assert pages[PAYMENT].count('data-look="passed"') == 6
    assert "1 of 1" in pages[ROLLOUT]
    assert "&lt;b&gt;Till" in pages["/estate/"]
    assert "<b>" not in "".join(pages.values())


def test_another_merchants_subjects_do_not_exist(baker):
    assert [baker.get(url).status_code for url in (TERMINAL, MERCHANT, PAYMENT)] == [404] * 3
    assert baker.get("/estate/terminals/SN-000001").status_code == 200
    shared = "".join(baker.get(url).text for url in (ROLLOUT, DAY, "/estate/", "/estate/days"))
    assert [word for word in ("000002", "1 of 1") if word in shared] == []


@pytest.mark.parametrize(
    "path",
    [
        "terminals/none",
        "terminals/a%00",
        f"merchants/{'9' * 300}",
        "payments/x!",
        f"rollouts/{'9' * 30}",
        "days/0001-01-01",
        "days/soon",
    ],
)
def test_what_is_not_there_is_not_found(operator, path):
    assert operator.get(f"/estate/{path}").status_code == 404


def test_every_investigate_button_fills_in_a_scope_that_runs(operator):
    for url in PAGES[:5]:
        for scope, question in set(BUTTON.findall(operator.get(url).text)):
            operator.post("/agents/investigations", {"scope": scope, "question": html.unescape(question)})
        jobs.drain()
    reports = [investigation.report() for investigation in Investigation.objects.all()]
    assert len(reports) == 13
    assert [report.question for report in reports if report.status is Status.FAILED] == []
    assert sum(report.scope.serial_number == "SN-000002" for report in reports) == 5
    assert operator.post("/agents/investigations", {"scope": "forged", "question": "Why?"}).status_code == 400


def test_incidents_are_those_the_user_may_see(operator, baker):
    own = IncidentFactory(subject_type="terminal", subject_ref="SN-000001", mid="M000001")
    wider = IncidentFactory(subject_type="cohort", subject_ref="Old Port", mid="")
    FindingFactory(incident=wider, subject_type="terminal", subject_ref="SN-000001")
    elsewhere = IncidentFactory(subject_type="terminal", subject_ref="SN-000002", mid="M000002")
    for client, expected in ((operator, [own, wider]), (baker, [own])):
        page = client.get("/estate/terminals/SN-000001").text
        assert [one for one in (own, wider, elsewhere) if f'href="{one.path}"' in page] == expected


def test_a_missing_table_costs_only_its_own_part(operator, shops):
    shops.drop(tables.Push)
    page = operator.get(TERMINAL).text
    assert ("differs from what Tillwatch expects" in page, "This cannot be read just now" in page) == (True, True)
    assert "Old Port" in page


@pytest.mark.parametrize("aliases", [["mms"], ["tms"], ["tms", "jpos", "mms"]])
def test_a_source_that_is_down_is_named(operator, tmp_path, aliases):
    with reading(dict.fromkeys(aliases, f"sqlite:///{tmp_path}/gone.sqlite3")):
        responses = {url: operator.get(url) for url in PAGES}
        assert CARD not in operator.get(f"/estate/terminals/{CARD}").text
    assert {response.status_code for response in responses.values()} == {200}
    assert "database cannot be read" in responses[MERCHANT].text


def test_queries_do_not_grow_with_a_list(operator, shops):
    def queries():
        with CaptureQueriesContext(connections["tms"]) as tms, CaptureQueriesContext(connections["default"]) as own:
            operator.get(MERCHANT)
        return len(tms), len(own)

    queries()
    few = queries()
    shops.add_all(tables.Terminal, [{"serial_number": f"X{n}", "merchant_id": "M000002"} for n in range(30)])
    IncidentFactory.create_batch(5, mid="M000002")
    queries()  # new rows make a test estate forget its samples and checks
    assert queries() == few
