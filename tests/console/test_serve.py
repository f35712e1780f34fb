"""Real `serve` processes, and a real browser."""

import os
import signal
import socket
from contextlib import contextmanager

import httpx
import pytest
from django.core.management import CommandError, call_command
from playwright.sync_api import expect

from apps.accounts.tokens import issue_token
from apps.core.models import Job
from apps.investigations import service
from apps.investigations.models import Investigation, Rating
from tests.support.browser import browser_page, log_in
from tests.support.estates import NOW
from tests.support.processes import MANAGE, descendants, environment_of, is_daphne, living_processes
from tests.support.servers import Server, free_port, is_listening, wait_until

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def gate(tmp_path):
    (tmp_path / "gate").touch()
    return tmp_path / "gate"


@pytest.fixture
def serve(estate, gate, tmp_path):
    @contextmanager
    def serving(**more):
        port = free_port()
        gated = {"DJANGO_SETTINGS_MODULE": "tests.console.gated.settings", "GATE": str(gate), "GATED_NOW": str(NOW)}
        environment = environment_of(estate, **gated, **more)
        with Server([*MANAGE, "serve", "--port", port], port, tmp_path / "serve.log", environment) as server:
            server.url = f"http://127.0.0.1:{port}"
            yield server

    return serving


def held_at_the_gate(investigation):
    """The worker's pid."""
    wait_until(lambda: "refuted" in str(Investigation.objects.get(pk=investigation.pk).body), "a first verdict")
    return int(Job.objects.get().holder.rpartition(":")[2])


def finished(investigation):
    rows = Investigation.objects.filter(pk=investigation.pk).exclude(status="running")
    return wait_until(rows.first, "the report").report()


def test_an_operator_asks_watches_and_opens_evidence(serve, gate, outage, make_user, tmp_path):
    make_user("olive", password="secret")
    with serve() as server, browser_page() as page:
        frames = []
        page.on("websocket", lambda opened: opened.on("framereceived", lambda frame: frames.append(frame)))
        log_in(page, server.url, "olive", "secret")
        page.get_by_label("Your question").fill(outage)
        page.keyboard.press("Enter")

        for _ in ("as it arrives", "after a reload"):
            expect(page.locator("[data-verdict=refuted] s")).to_have_count(1)
            expect(page.locator("[data-verdict=pending]").first).to_be_visible()
            page.screenshot(path=tmp_path / "running.png")
            page.reload()
        page.get_by_role("link", name="E1").first.click()
        drawer = page.get_by_role("dialog")
        expect(drawer.get_by_role("columnheader", name="Serial number")).to_be_visible()

        gate.unlink()
        expect(page.locator("#report")).to_have_attribute("data-status", "complete")
        assert any("Candidate causes" in frame for frame in frames)
        expect(drawer).to_be_visible()
        page.keyboard.press("Escape")
        expect(page.locator(".headline")).to_contain_text("template 1")
        expect(page.locator("[data-verdict=pending]")).to_have_count(0)

        page.get_by_role("button", name="Useful").click()
        expect(page.get_by_role("button", name="Useful")).to_have_attribute("aria-pressed", "true")
        with page.expect_download() as download:
            page.get_by_text("Download the list").click()
        assert len(download.value.path().read_text().splitlines()) == 1 + 44

        page.set_viewport_size({"width": 360, "height": 740})
        assert page.evaluate("() => document.documentElement.scrollWidth") == 360
        page.get_by_role("link", name="Investigations").first.click()
        page.get_by_role("searchbox").press_sequentially("nowhere")
        expect(page.get_by_text("No report fits that.")).to_be_visible()
        expect(page.locator(".toast")).to_be_hidden()
        page.get_by_text("More", exact=True).click()
        page.get_by_role("link", name="API").click()
        expect(page.get_by_text("Start Investigation")).to_be_visible()
    assert Rating.objects.get().verdict == "useful"
    assert "Traceback" not in server.log.read_text()


def test_work_survives_the_death_of_a_busy_worker_an_idle_one_and_the_web(serve, gate, outage, make_user):
    user = make_user()
    with serve(WORKERS="1", JOB_LEASE_SECONDS="4") as server:
        first = service.start_investigation(outage, user)
        worker = held_at_the_gate(first)
        assert worker in descendants(server.process.pid)
        os.kill(worker, signal.SIGKILL)
        gate.unlink()
        report = finished(first)
        assert report.cause == "offline.bad_config"
        assert [entry.id for entry in report.evidence] == [f"E{n + 1}" for n in range(report.tool_call_count)]

        gate.touch()
        second = service.start_investigation(outage, user)
        worker = held_at_the_gate(second)
        gate.unlink()
        finished(second)
        served = httpx.get(f"{server.url}/healthz", trust_env=False)  # by when the worker waits on its queue again
        [web] = filter(is_daphne, descendants(server.process.pid))
        os.kill(worker, signal.SIGKILL)
        os.kill(web, signal.SIGKILL)
        assert served.json()["checks"]["workers.tillwatch"] == "ok"
        assert finished(service.start_investigation(outage, user)).cause == "offline.bad_config"
        wait_until(lambda: is_listening(server.port), "a new web process")
        family = descendants(server.process.pid)
    assert server.process.returncode == 0
    wait_until(lambda: not family & living_processes().keys(), "every child to end")


def test_mcp_is_routed_and_a_killed_supervisor_leaves_no_orphans(serve, make_user):
    token = issue_token(make_user())
    with serve() as server, httpx.Client(base_url=server.url, trust_env=False, timeout=60) as http:
        listing = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
        headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
        assert http.post("/mcp/tms", json=listing).status_code == 401
        assert "get_terminal" in http.post("/mcp/tms", json=listing, headers=headers).text

        family = descendants(server.process.pid)
        assert len(family) >= 4
        server.process.kill()
        wait_until(lambda: not family & living_processes().keys(), "every child to end")


def test_a_taken_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(CommandError, match=f"port {port}: Address already in use. Choose another"):
            call_command("serve", port=port)
