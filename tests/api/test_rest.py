import pytest
from django.test import Client

from apps.investigations import service
from tests.support.reports import full_report, stored, work_off_queue
from tests.support.users import logged_in, with_token

URL = "/api/v1/investigations"
JSON = "application/json"


@pytest.fixture
def api(make_user):
    return with_token(make_user("bot", role="integration"))


def test_a_question_is_queued_and_then_answered(api, estate):
    started = api.post(URL, {"question": "Why did terminal 70010000000404 go offline?"}, JSON)
    assert (started.status_code, started["Location"]) == (202, f"{URL}/{started.json()['ref']}")
    assert api.get(started["Location"]).json()["status"] == "running"
    work_off_queue()
    report = api.get(started["Location"]).json()
    assert (report["status"], "70010000000404" in report["clarification"]) == ("needs_input", True)


def test_a_report_is_the_same_as_on_the_command_line(api):
    investigation = stored(full_report(scope={"start": "2031-03-20T09:00:00.123456Z", "amount": "1.50"}))
    assert api.get(f"{URL}/{investigation.ref}").json() == investigation.report().model_dump(mode="json")


def test_the_list_is_paged_and_filtered(api):
    refs = [service.open_investigation(f"Question {number}").ref for number in range(5)]
    page = api.get(URL, {"limit": 2, "offset": 1}).json()
    assert (page["count"], [item["ref"] for item in page["items"]]) == (5, [refs[3], refs[2]])
    assert api.get(URL, {"q": "question 4", "status": "running"}).json()["count"] == 1
    assert api.get(URL, {"status": "failed"}).json() == {"items": [], "count": 0}


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "words"),
    [
        ("POST", "", '{"question": ""}', 422, "is empty"),
        ("POST", "", r'{"question": "a\ud800"}', 422, "not UTF-8"),
        ("POST", "", '{"question": 5}', 422, "question: Input should be a valid string"),
        ("POST", "", '{"question": "Why?", "as_of": "0001-01-01T00:00:00Z"}', 422, "as_of"),
        ("POST", "", '{"question": "Why?", "parent": "INV-77"}', 404, "does not exist"),
        ("POST", "", "[]", 422, "body"),
        ("POST", "", "{", 400, "Cannot parse"),
        pytest.param("POST", "", "[" * 100_000, 400, "Cannot parse", id="deep"),
        pytest.param("POST", "", " " * 3_000_000, 413, "too large", id="huge"),
        ("GET", "?limit=0", "", 422, "limit"),
        ("GET", "/INV-77", "", 404, "does not exist"),
        ("GET", "/INV-77/more", "", 404, "no such call"),
        ("DELETE", "", "", 405, "GET"),
    ],
)
def test_every_failure_has_one_shape(api, method, path, body, status, words):
    response = api.generic(method, URL + path, body, JSON)
    assert response.status_code == status
    assert response.json()["error"].keys() == {"code", "message"}
    assert words in response.json()["error"]["message"]


def test_a_session_needs_its_csrf_token_and_nobody_needs_a_login(make_user):
    asking = (URL, {"question": "Why?"}, JSON)
    assert Client(enforce_csrf_checks=True).post(*asking).status_code == 401
    session = logged_in(make_user(), enforce_csrf_checks=True)
    assert session.post(*asking).status_code == 403
    session.get("/api/v1/docs")
    assert session.post(*asking, headers={"X-CSRFToken": session.cookies["csrftoken"].value}).status_code == 202


def test_one_user_cannot_fill_the_queue(api):
    statuses = [api.post(URL, {"question": "Why?"}, JSON).status_code for _ in range(21)]
    assert statuses == [202] * 20 + [429]
