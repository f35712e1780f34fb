"""The whole demo, as its own processes: the tour, the commands beside it, and a restart."""

import json
import os
import re
import sqlite3
import subprocess
from contextlib import closing, contextmanager
from datetime import date
from types import SimpleNamespace
from urllib.parse import urljoin, urlsplit

import httpx
import pytest
from playwright.sync_api import expect

from apps.simulator.live.faults.catalogue import KINDS
from tests.simulator.demo.tour import Tour
from tests.support.browser import browser_page, log_in
from tests.support.processes import MANAGE
from tests.support.servers import is_listening, wait_until

IN_AN_INCIDENT = (
    "SELECT 1 FROM agent_findings WHERE subject_ref = ? AND incident_id AND condition = 'terminal.clock_skew'"
)


class Machine:
    """Its owner has a real portal and estate configured, which the demo must leave alone."""

    def __init__(self, folder):
        self.real, self.demo, self.configured = folder / "real", folder / "home/demo", folder / "configured"
        self.real.mkdir()
        self.configured.mkdir()
        settings = f"DATABASE_URL=sqlite:///{self.real}/portal\nMMS_DATABASE_URL=sqlite:///{self.real}/mms\n"
        (self.configured / ".env").write_text(settings)
        self.folder, self.plain = folder, {"PATH": os.environ["PATH"], "TILLWATCH_HOME": str(folder / "home")}

    def manage(self, *arguments):
        options = {"env": self.plain, "cwd": self.folder, "text": True}
        return subprocess.run([*MANAGE, *arguments], capture_output=True, **options)

    @contextmanager
    def running(self, *arguments):
        environment = self.plain | {"TMS_DATABASE_URL": f"sqlite:///{self.real}/tms"}
        options = {"env": environment, "cwd": self.configured, "text": True, "stdout": subprocess.PIPE}
        with subprocess.Popen([*MANAGE, "demo", "--port=0", *arguments], **options) as process:
            try:
                printed = ""
                while "http://" not in printed:
                    printed += process.stdout.readline() or pytest.fail(f"the demo ended after: {printed}")
                address = re.search(r"http://\S+", printed)[0]
                gateway = json.loads((self.demo / "environment.json").read_text())["TMS_ACTIONS_URL"]
                logins = dict(re.findall(r"^  (\w+|API token) +(\S{20,})", printed, re.M))
                yield SimpleNamespace(printed=printed, address=address, logins=logins)
            finally:
                process.terminate()
        assert process.returncode == 0
        assert not any(is_listening(urlsplit(url).port) for url in (address, gateway))

    def portal_rows(self, statement, *values):
        with closing(sqlite3.connect(self.demo / "portal.sqlite3")) as portal:
            return portal.execute(statement, values).fetchall()


def assert_sources_are_sound(run):
    headers = {"Authorization": f"Bearer {run.logins['API token']}"}
    checks = httpx.get(urljoin(run.address, "/healthz"), headers=headers, trust_env=False, timeout=60).json()["checks"]
    assert [state for name, state in checks.items() if name.endswith(("tms", "jpos", "mms"))] == ["ok"] * 3, checks


def test_the_tour_and_a_restart(tmp_path):
    machine = Machine(tmp_path)
    with machine.running() as first, browser_page(viewport={"width": 1280, "height": 800}) as page:
        assert "20× real time" in first.printed
        assert {"operator", "supervisor", "supervisor2", "auditor", "admin", "integration"} < set(first.logins)
        assert_sources_are_sound(first)
        log_in(page, first.address, "supervisor", first.logins["supervisor"])
        today = date.fromisoformat(re.search(r"says (\S+) 10:30", first.printed)[1])
        Tour(page, machine.demo / "transactions.sqlite3", today).take()

        assert "A demo is running already" in machine.manage("demo", "--port=0").stderr
        created = machine.manage("createsuperuser", "--noinput", "--username=root", "--email=root@example.com")
        assert (created.returncode, created.stderr) == (0, "This command works on the demo that is running.\n")
        assert machine.portal_rows("SELECT username FROM accounts_user WHERE is_superuser") == [("admin",), ("root",)]

    assert "No demo is running" in machine.manage("demo", "inject", "hung").stderr
    assert "has seed 1 " in machine.manage("demo", "--port=0", "--seed=2").stderr

    with machine.running("--speed=60") as second, browser_page() as page:
        assert "60× real time" in second.printed
        assert second.logins == first.logins
        injected = machine.manage("demo", "inject", "clock_skew").stdout
        serial = re.search(r"Injected clock_skew: terminal (\S+)\.", injected)[1]
        log_in(page, second.address, "admin", first.logins["admin"], "/agents/")
        expect(page.locator("#rollouts-panel [data-state=paused]")).to_be_visible()
        assert_sources_are_sound(second)
        wait_until(lambda: machine.portal_rows(IN_AN_INCIDENT, serial), "the incident", 300)  # an outage may hide it
    assert not machine.portal_rows("SELECT title FROM agent_incidents WHERE condition LIKE 'source.%'")
    assert not list(machine.real.iterdir())


def test_with_no_demo_the_faults_are_listed_and_a_superuser_can_be_the_first_user(tmp_path):
    machine = Machine(tmp_path)
    assert [line.split()[0] for line in machine.manage("demo", "inject").stdout.splitlines()] == list(KINDS)
    created = machine.manage("createsuperuser", "--noinput", "--username=root", "--email=root@example.com")
    assert (created.returncode, created.stderr) == (0, "")
