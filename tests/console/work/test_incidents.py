import csv
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.agents.actions.proposing import propose
from apps.agents.incidents import lifecycle
from apps.agents.models import Incident
from apps.console import revisions
from tests.support.incidents import FindingFactory, IncidentFactory
from tests.support.users import logged_in

FEED = "/agents/incidents"
CHANGES = ("acknowledge", "assign", "comment", "resolve", "investigate", "merge", "unmerge", "split")
HTMX = {"HX-Request": "true"}


def listed(browser, **query):
    return [int(pk) for pk in re.findall(r'<li><a href="/agents/incidents/INC-(\d+)', browser.get(FEED, query).text)]


def test_the_feed_puts_the_gravest_first_and_leaves_merged_ones_out(make_user):
    user = make_user()
    grave, mine = IncidentFactory(severity="critical").pk, IncidentFactory(assignee=user, config=True).pk
    over, _ = IncidentFactory(status="resolved").pk, IncidentFactory(status="merged")
    FindingFactory(incident=Incident.objects.get(pk=grave), subject_ref="ONE-OF-MANY")
    browser = logged_in(user)
    assert listed(browser) == [grave, mine]
    assert listed(browser, status="all") == [over, mine, grave]
    assert listed(browser, status="resolved") == [over]
    assert listed(browser, mine="on") == listed(browser, agent="A2") == listed(browser, text=f"INC-{mine}") == [mine]
    assert listed(browser, severity="critical") == listed(browser, text="ONE-OF-MANY") == [grave]
    assert listed(browser, page="9" * 30) == [grave, mine]
    assert "Select a valid choice" in browser.get(FEED, {"status": "merged"}).text
    assert "Null characters" in browser.get(FEED, {"text": "a\0"}).text


def test_pages_make_as_many_queries_however_much_there_is(case, make_user):
    supervisor = make_user(role="supervisor")
    browser = logged_in(supervisor)

    def add(count):
        for _ in range(count):
            IncidentFactory(status="merged", merged_into=case.incident, parent=case.incident)
            lifecycle.comment(case.incident, supervisor, "Seen.")
            lifecycle.assign(IncidentFactory(severity="high"), supervisor, supervisor)
            serial = case.push.serial_numbers[Incident.objects.count()]
            propose(case.decision, "start_remote_log_session", {"serial_number": serial})

    def queries():
        counts = {}
        for url in ("/agents/", FEED, case.incident.path, "/agents/approvals", "/agents/decisions", "/agents/audit"):
            with CaptureQueriesContext(connection) as made:
                assert browser.get(url).status_code == 200
            counts[url] = len(made)
        return counts

    add(1)
    few = queries()
    add(10)
    assert queries() == few


def test_text_stays_text_on_every_page(case, make_user):
    supervisor = make_user(role="supervisor")
    browser = logged_in(supervisor)
    browser.post(f"{case.incident.path}/comment", {"text": "<b>comment</b> on INC-1, card 4111 1111 1111 1111"})
    shown = {
        "/agents/": ["title", "template"],
        FEED: ["title"],
        case.incident.path: ["title", "comment", "headline", "finding", "reasoning", "template"],
        "/agents/approvals": ["title", "rationale", "headline", "finding", "reasoning", "template"],
        "/agents/decisions": ["title", "reasoning"],
        f"/agents/decisions/{case.decision.ref}": ["title", "reasoning", "finding", "template"],
    }
    for url, parts in shown.items():
        page = browser.get(url).text
        for part in parts:
            assert (f"&lt;b&gt;{part}&lt;/b&gt;" in page, f"<b>{part}" in page) == (True, False), (url, part)
        assert "4111 1111" not in page
    assert 'on <a href="/agents/incidents/INC-1">INC-1</a>,' in browser.get(case.incident.path).text


def test_the_download_has_every_finding_as_text(make_user):
    incident = IncidentFactory()
    for number in range(40):
        FindingFactory(incident=incident, subject_ref=f"=SN{number:02}")
    rows = logged_in(make_user()).get(f"{incident.path}/findings.csv").content.decode("utf-8-sig").splitlines()
    assert [row["subject_ref"] for row in csv.DictReader(rows)] == [f"'=SN{number:02}" for number in range(40)]


@pytest.mark.parametrize(
    ("account", "refusal"),
    [({"role": "auditor"}, 403), ({"merchants": ["B2"]}, 404), ({"role": None}, 403)],
)
def test_those_who_may_not_are_offered_nothing_and_change_nothing(make_user, account, refusal):
    incident, other = FindingFactory(incident__mid="A1").incident, IncidentFactory()
    browser = logged_in(make_user(**account))
    assert not [name for name in CHANGES if f"/{name}" in browser.get(incident.path).text]
    form = {"text": "Words.", "into": other.ref, "finding": incident.findings.get().pk}
    assert {browser.post(f"{incident.path}/{name}", form).status_code for name in CHANGES} == {refusal}
    assert not incident.events.exists()


def test_a_merchants_user_sees_nothing_of_staff_or_other_merchants(make_user):
    staff, merchant = make_user("staffer"), make_user("mo", merchants=["A1"])
    wider = IncidentFactory(summary="others' outage", status="resolved")
    incident = IncidentFactory(mid="A1", parent=wider)
    before = revisions.of_work(merchant)
    lifecycle.comment(wider, staff, "others' problem")
    assert revisions.of_work(merchant) == before
    lifecycle.assign(incident, staff, staff)
    lifecycle.comment(incident, staff, "others' problem")
    browser = logged_in(merchant)
    pages = "".join(browser.get(url).text for url in ("/agents/", f"{FEED}?status=all", incident.path))
    assert not [word for word in ("others", "staffer", f"{wider.ref}<", "/merge") if word in pages]
    assert "/resolve" in pages


@pytest.mark.parametrize(
    ("name", "form", "message"),
    [
        ("comment", {"text": " "}, "The text is empty"),
        ("resolve", {"text": "x" * 4001}, "may have 4,000 characters"),
        ("assign", {"assignee": "nobody-at-all"}, "cannot go to that user"),
        ("merge", {"into": "<b>"}, "There is no such incident"),
        ("split", {"finding": ["x", "9" * 30]}, "Tick the findings"),
        ("split", {"condition": "terminal.offline"}, "and leaves some"),
        ("unmerge", {}, "is not part of an open incident"),
    ],
)
def test_a_refusal_is_explained_with_or_without_htmx(make_user, name, form, message):
    browser, url = logged_in(make_user()), f"{FindingFactory().incident.path}/{name}"
    plain, in_place = browser.post(url, form), browser.post(url, form, headers=HTMX)
    assert (plain.status_code, browser.get(url).status_code) == (409, 405)
    assert (message in plain.text, message in in_place.text, "HX-Trigger" in in_place) == (True, True, False)


def test_findings_split_by_condition_and_a_merge_is_undone(estate, make_user):
    browser, incident = logged_in(make_user()), FindingFactory().incident
    stray = FindingFactory(incident=incident, condition="terminal.clock_skew", subject_ref="STRAY")
    part = browser.post(f"{incident.path}/split", {"condition": stray.condition}).url
    assert "STRAY" in browser.get(part).text
    assert browser.post(f"{part}/merge", {"into": incident.ref.lower()}).url == incident.path
    assert "Undo the merge" in browser.get(part).text
    browser.post(f"{part}/unmerge")
    stray.refresh_from_db()
    assert (stray.incident.path, stray.incident.status) == (part, "open")
