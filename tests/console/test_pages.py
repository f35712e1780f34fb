import csv

import pytest
from django.test import Client

from apps.estate import models as tables
from apps.investigations import service
from apps.investigations.models import Investigation, Rating
from tests.support.estates import reading
from tests.support.fleets import NOON
from tests.support.reports import SHOWN_PARTS, full_report, stored, work_off_queue
from tests.support.users import logged_in

HOME = "/agents/investigations"


@pytest.fixture
def browser(make_user):
    return logged_in(make_user())


def test_every_part_of_a_report_is_shown_as_text(browser):
    url = f"{HOME}/{stored(full_report('<b>{}</b>')).ref}"
    page, evidence, history = (browser.get(address) for address in (url, f"{url}/evidence/E1", HOME))

    for part in SHOWN_PARTS:
        assert f"&lt;b&gt;{part}&lt;/b&gt;" in page.text
    for expected in ("The evidence does not settle this", "1,234.50", "high impact", "<s>&lt;b&gt;refuted"):
        assert expected in page.text
    assert page.text.count("no evidence cited") == 1
    assert "<td>&lt;b&gt;cell&lt;/b&gt;</td>" in evidence.text
    assert "<b>" not in page.text + evidence.text + history.text
    assert "unsafe" not in page["Content-Security-Policy"]


def test_a_choice_is_one_click_and_follows_its_question(browser):
    choices = [{"label": "Old Port", "question": "Why is Old Port down?"}]
    asked = stored(full_report(status="needs_input", clarification="Which area?", choices=choices))
    assert 'name="question" value="Why is Old Port down?"' in browser.get(f"{HOME}/{asked.ref}").text

    answer = browser.post(HOME, {"question": choices[0]["question"], "parent": asked.ref})
    assert answer.url == f"{HOME}/{asked.follow_ups.get().ref}"


@pytest.mark.parametrize(
    ("question", "message"), [(" ", "is empty"), ("x" * 2001, "2,000 characters at most"), ("a\0b", "holds a NUL")]
)
def test_a_bad_question_is_explained_and_left_in_the_box(browser, question, message):
    response = browser.post(HOME, {"question": question})
    assert response.status_code == 422
    assert message in response.text
    assert f">{question.replace(chr(0), '')}</textarea>" in response.text
    assert not Investigation.objects.exists()


def test_an_estate_that_is_down_is_named(browser, outage, tmp_path):
    made = service.run_now(service.open_investigation(outage))
    with reading({"tms": f"sqlite:///{tmp_path}/gone.sqlite3"}):
        url = browser.post(HOME, {"question": outage}).url
        work_off_queue()
        download = browser.get(f"{HOME}/{made.ref}/affected.csv")
    assert download.status_code == 503
    for response in (browser.get(url), download):
        assert "The TMS database cannot be read." in response.text


def test_the_download_lifts_the_row_cap_and_keeps_scope_and_text(estate, make_user):
    estate.add_merchant("A1")
    serials = [f"=SN{number:03}" for number in range(520)]
    owners = dict.fromkeys(serials, "A1") | {"OTHER": "B2"}
    estate.add_all(tables.Terminal, [{"serial_number": serial, "merchant_id": mid} for serial, mid in owners.items()])
    estate.add_all(tables.StatusLog, [{"serial_number": s, "status": "offline", "logged_at": NOON} for s in owners])
    report = full_report(affected={"count": 520, "evidence_id": "E1", "field": "terminals"})
    report.evidence[0].tool = "get_outage_impact"
    report.evidence[0].params = {"start": "2031-03-18T11:00", "end": "2031-03-18T13:00"}
    investigation = stored(report, make_user("mo", merchants=["A1"]))

    response = logged_in(make_user()).get(f"{HOME}/{investigation.ref}/affected.csv")

    rows = csv.DictReader(response.content.decode("utf-8-sig").splitlines())
    assert sorted(row["serial_number"] for row in rows) == [f"'{serial}" for serial in serials]


def test_a_later_rating_replaces_the_earlier(browser):
    url = f"{HOME}/{stored(full_report()).ref}/rating"
    statuses = [browser.post(url, {"verdict": verdict}).status_code for verdict in ("useful", "wrong", "superb")]
    assert statuses == [302, 302, 400]
    assert Rating.objects.get().verdict == "wrong"


def test_history_is_paged_and_searched(browser, django_assert_max_num_queries):
    for number in range(25):
        service.open_investigation(f"Question {number}.")
    with django_assert_max_num_queries(8):
        first = browser.get(HOME).text
    assert ("Question 24." in first, "Question 4." in first) == (True, False)
    assert "Question 4." in browser.get(HOME, {"page": 2}).text
    assert browser.get(HOME, {"q": "question 13"}).text.count("Question ") == 1


@pytest.mark.parametrize("path", ["INV-9", "INV-" + "9" * 30, "nonsense", "INV-1/evidence/E" + "9" * 30])
def test_what_is_not_there_gets_a_page(browser, path):
    stored(full_report())
    response = browser.get(f"{HOME}/{path}")
    assert (response.status_code, "Nothing here" in response.text) == (404, True)


def test_faults_get_pages_without_tracebacks(make_user, monkeypatch):
    client = logged_in(make_user(), raise_request_exception=False, enforce_csrf_checks=True)
    assert "That form has expired" in client.post(HOME, {"question": "Why?"}).text
    assert "ALLOWED_HOSTS" in Client().get(HOME, headers={"Host": "elsewhere.example"}).text
    monkeypatch.setattr(service, "history", lambda *args, **kwargs: 1 / 0)
    page = client.get(HOME).text
    assert ("Something went wrong" in page, "ZeroDivision" in page) == (True, False)
