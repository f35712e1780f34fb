"""An operator's, a supervisor's and an auditor's day, one after another, in a real browser on one server."""

import json
import sys

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from apps.agents.actions import approving
from apps.agents.actions.proposing import propose
from apps.agents.incidents import lifecycle
from apps.agents.models import Action, AuditEntry
from apps.core import jobs
from tests.support.actions import settle
from tests.support.advice import recommend
from tests.support.browser import browser_page, log_in
from tests.support.estates import NOW
from tests.support.incidents import IncidentFactory
from tests.support.processes import environment_of
from tests.support.servers import Server, free_port

pytestmark = pytest.mark.django_db(transaction=True)

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}


@pytest.fixture
def address(estate, gateway, settings, tmp_path, monkeypatch):
    """A web server with no workers: the test does their work, when it chooses."""
    names = ("SECRET_KEY", "TILLWATCH_HOME", "TMS_ACTIONS_URL", "TMS_ACTIONS_TOKEN")
    environment = environment_of(estate, **{name: str(getattr(settings, name)) for name in names})
    environment |= {"DJANGO_SETTINGS_MODULE": "tests.console.gated.settings", "GATE": "unset", "GATED_NOW": str(NOW)}
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")  # Playwright keeps an event loop in this thread
    command = [sys.executable, "-m", "daphne", "--port", port := free_port(), "config.asgi:application"]
    with Server(command, port, tmp_path / "web.log", environment) as server:
        yield f"http://127.0.0.1:{port}"
    assert "Traceback" not in server.log.read_text()


class Visitor:
    def __init__(self, page, address):
        self.page, self.address, self.faults = page, address, []

    def arrive(self, name, screen, scheme):
        self.page.goto("about:blank")  # a live page would complain of being logged out
        self.page.context.clear_cookies()
        self.page.set_viewport_size(screen)
        self.page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
        log_in(self.page, self.address, name, "secret", "/agents/")
        expect(self.page.locator(".loading")).to_have_count(0)
        self.inspect()

    def go(self, section):
        sections = self.page.get_by_role("navigation", name="Sections")
        if not sections.get_by_role("link", name=section).count():
            sections.get_by_text("More").click()
        self.follow(sections.get_by_role("link", name=section))

    def follow(self, link):
        with self.page.expect_navigation():
            link.click()
        self.inspect()

    def press(self, name, within=None):
        (within or self.page).get_by_role("button", name=name, exact=True).click()

    def sees(self, text, where="main"):
        expect(self.page.locator(where)).to_contain_text(text)

    def inspect(self):
        page = self.page
        if page.evaluate("() => document.documentElement.scrollWidth") > page.viewport_size["width"]:
            self.faults.append((page.url, "wider than the screen"))
        for found in Axe().run(page).response["violations"]:
            if found["impact"] in ("serious", "critical"):
                self.faults.append((page.url, found["id"], [node["html"][:200] for node in found["nodes"][:3]]))


def test_three_days(address, case, estate, gateway, make_user):
    for name, role in (("olive", "operator"), ("sam", "supervisor"), ("audrey", "auditor")):
        make_user(name, role, password="secret")
    colleague, advice = make_user("sue", "supervisor"), recommend(estate)
    with browser_page() as page:
        visitor = Visitor(page, address)
        an_operators_day(visitor, case, colleague)
        a_supervisors_night(visitor, case, colleague)
        an_auditors_day(visitor, case)
    advice.refresh_from_db()
    assert (advice.status, [effect.tool for effect in gateway.effects]) == ("agreed", ["quarantine_template"])
    assert visitor.faults == []


def test_a_comment_survives_an_ended_session(address, make_user):
    make_user(password="secret")
    incident = IncidentFactory()
    with browser_page() as page:
        page.route_web_socket("**/changes", lambda socket: None)  # the page learns of it only by sending
        log_in(page, address, "olive", "secret", incident.path)
        page.get_by_label("Your comment").fill("The mast is back.")
        Session.objects.all().delete()
        page.get_by_role("button", name="Comment").click()
        page.get_by_label("Username").fill("olive")
        page.get_by_label("Password").fill("secret")
        page.keyboard.press("Enter")
        expect(page.get_by_label("Your comment")).to_have_value("The mast is back.")
        page.get_by_role("button", name="Comment").click()
        expect(page.locator("#events")).to_contain_text("The mast is back.")


def an_operators_day(olive, case, colleague):
    page = olive.page
    olive.arrive("olive", DESKTOP, "light")
    olive.sees("30 of 30 terminals")
    olive.sees("No worker is taking jobs")
    olive.go("Incidents")
    search = page.get_by_label("Search incidents")
    search.fill("newcomer")
    olive.sees("No incident fits")
    newcomer = IncidentFactory(summary="A newcomer")
    olive.sees("A newcomer")
    expect(search).to_be_focused()
    search.fill("SN00007")
    olive.follow(page.get_by_role("link", name="<b>title</b>"))

    page.get_by_label("Your comment").fill("Half a thought")
    page.get_by_role("checkbox").first.check()
    page.get_by_text("Resolve", exact=True).click()
    page.get_by_label("How was it resolved?").fill("Not yet")
    case.incident.findings.filter(subject_ref="SN00001").update(cleared_at=NOW)
    lifecycle.comment(case.incident, colleague, "I am on it too.")
    olive.sees("I am on it too.")
    olive.press("Acknowledge")
    olive.sees("Acknowledged", "#head")
    expect(page.locator("#resolution")).to_have_value("Not yet")
    expect(page.get_by_role("checkbox").first).to_be_checked()
    page.get_by_role("link", name="Next").click()
    olive.sees("16 to 30 of 30")
    page.get_by_role("checkbox").first.check()
    page.get_by_role("link", name="Previous").click()
    olive.sees("1 to 15 of 30")
    expect(page.get_by_role("checkbox", checked=True)).to_have_count(1)
    with page.expect_navigation():
        olive.press("Split off")
    olive.sees("with 2 findings")
    page.goto(olive.address + case.incident.path)
    expect(page.get_by_label("Your comment")).to_have_value("Half a thought")
    olive.press("Comment")
    olive.sees("Half a thought", "#events")
    page.reload()
    expect(page.get_by_label("Your comment")).to_have_value("")

    page.get_by_text("Assign", exact=True).click()
    olive.press("Assign it")
    olive.sees("assigned to olive", "#head")
    olive.press("Investigate")
    olive.sees("Testing the possible causes")
    jobs.drain()
    expect(page.get_by_text("Testing the possible causes")).to_have_count(0)

    page.goto(olive.address + newcomer.path)
    page.get_by_text("Resolve", exact=True).click()
    page.get_by_label("How was it resolved?").fill("Plugged in again.")
    olive.inspect()
    olive.press("Resolve it")
    olive.sees("Resolved just now. Plugged in again.")
    expect(page.get_by_text("Merge", exact=True)).to_have_count(0)


def a_supervisors_night(sam, case, colleague):
    page = sam.page
    sam.arrive("sam", PHONE, "dark")
    sam.go("Approvals 2 waiting")
    push, quarantine = (page.locator(f"#{action.ref}") for action in (case.push, case.quarantine))
    push.get_by_text("Evidence, devices and the gate's reasons").click()
    push.get_by_role("link", name="E1").click()
    sam.sees("<b>cell</b>", "dialog")
    page.keyboard.press("Escape")

    push.get_by_role("textbox").fill("Wait for the canary")
    approving.reject(case.push, colleague)
    late = propose(case.decision, "start_remote_log_session", {"serial_number": "SN00003"})
    expect(push).to_contain_text("rejected by sue")
    expect(push.get_by_role("textbox")).to_have_value("Wait for the canary")
    expect(push.get_by_role("button")).to_have_count(0)
    sam.press("Reject", page.locator(f"#{late.ref}"))
    sam.sees("rejected by you", f"#{late.ref}")

    quarantine.get_by_role("textbox").fill("Agreed with the vendor.")
    sam.press("Approve", quarantine)
    expect(quarantine).to_contain_text("approved by you")
    assert settle(case.quarantine).note == "Agreed with the vendor."
    sam.follow(quarantine.get_by_role("button", name="Propose a rollback"))
    sam.sees("another supervisor must approve it")

    sam.go("Risk queue")
    sam.press("Agree")
    sam.sees("No recommendation is waiting.")
    sam.go("Admin")
    sam.follow(page.get_by_role("button", name="Stop all agents"))
    sam.follow(page.get_by_role("link", name="Config compliance (A2)"))
    page.goto(f"{sam.address}/agents/")
    sam.sees("The kill switch for all agents is on.")


def an_auditors_day(audrey, case):
    page = audrey.page
    audrey.arrive("audrey", DESKTOP, "dark")
    audrey.go("Decisions")
    audrey.follow(page.get_by_role("link", name=case.decision.ref))
    audrey.follow(page.get_by_role("link", name=case.incident.ref))
    expect(page.locator("#work").get_by_role("button")).to_have_count(0)

    page.emulate_media(color_scheme="light")
    audrey.go("Audit")
    audrey.press("Verify the chain")
    audrey.sees("The chain is intact")
    with page.expect_download() as download:
        audrey.press("Download JSON Lines")
    records = [json.loads(line) for line in download.value.path().read_text().splitlines()]
    assert sum(record["source"] == "chain" for record in records) == AuditEntry.objects.count() > Action.objects.count()
    assert ("policy.switch", "sam") in {(record["kind"], record["actor"]) for record in records}
    audrey.follow(page.get_by_role("link", name="Supervisors' edits"))
