"""The demo's journal, logins and fault page, without its processes."""

import json
import os
import sqlite3
from contextlib import closing
from datetime import timedelta
from itertools import pairwise

import pytest
from django.urls import include, path

from apps.accounts.models import User
from apps.simulator.demo import faults, home, portal, stories
from apps.simulator.demo.estate import CannotResume, DemoEstate, State
from apps.simulator.live.server import EstateServer
from config import urls
from tests.support.estates import NOW
from tests.support.users import logged_in

pytestmark = pytest.mark.django_db
urlpatterns = [*urls.urlpatterns, path("demo/", include("apps.simulator.demo.urls"))]


@pytest.fixture
def build(monkeypatch, settings, tmp_path):
    monkeypatch.setattr(stories, "TERMINALS", 200)
    monkeypatch.setattr(stories, "PAYMENTS_PER_TERMINAL_DAY", 0.3)
    opening = stories.latest_opening(NOW)
    new = State(seed=1, time_zone=settings.TIME_ZONE, opening=opening, now=opening)
    return lambda: DemoEstate(tmp_path, State.kept_in(tmp_path) or new)


def tables_in(folder):
    with closing(sqlite3.connect(folder / "transactions.sqlite3")) as estate:
        return sorted(line for line in estate.iterdump() if "sqlite_stat" not in line)


def test_an_estate_is_played_again_row_for_row_even_if_it_was_killed(build, tmp_path):
    with build() as estate:
        rollout = {"rollout_id": estate.faults[0].culprit["rollout_id"]}
        paused = estate.act("pause_rollout", rollout, "first")
        estate.step(timedelta(minutes=7))
        estate.inject("network_outage")
        estate.step(timedelta(hours=30))
        estate.keep()
        estate.step(timedelta(seconds=5))
        assert estate.act("resume_rollout", rollout)[0] == paused[0] == 200
    before = tables_in(tmp_path)

    with build() as again:
        assert again.now == estate.now
        assert again.act("pause_rollout", rollout, "first") == paused
    assert tables_in(tmp_path) == before


def test_an_estate_that_would_come_out_differently_is_not_taken_up(build, monkeypatch):
    with build() as estate:
        estate.keep()
    monkeypatch.setattr(stories, "PAYMENTS_PER_TERMINAL_DAY", 0.2)
    with pytest.raises(CannotResume):
        build()


def test_every_version_changes_something_and_an_outage_is_down_to_the_connection(build):
    with build() as estate:
        culprits = [estate.inject("template_outage").culprit["template_id"] for _ in range(12)]
    templates = sorted(estate.parts.templates.by_id.values(), key=lambda template: (template.name, template.id))
    changed = {
        new.id: {key for key in new.content if new.content[key] != old.content[key]}
        for old, new in pairwise(templates)
        if old.name == new.name
    }
    assert all(changed.values())
    connection = {"apn", "dns_server", "gateway_port", "keepalive_s", "tls_min", "use_proxy"}
    assert all(changed[culprit] <= connection for culprit in culprits)


def test_only_a_supervisor_injects_a_fault_only_by_post_and_only_in_the_demo(build, make_user, settings, monkeypatch):
    settings.ROOT_URLCONF, settings.INSIDE_DEMO = __name__, True
    supervisor = logged_in(make_user("sam", role="supervisor"))
    others = [make_user("olive"), make_user("scoped", role="supervisor", merchants=["1"])]
    with build() as estate, EstateServer(estate) as server:
        monkeypatch.setenv(faults.URL_VARIABLE, f"{server.url}/faults")
        monkeypatch.setenv(faults.TOKEN_VARIABLE, server.injection_token)
        for other in map(logged_in, others):
            assert other.get("/demo/faults").status_code == other.post("/demo/faults/hung").status_code == 403
        assert supervisor.get("/demo/faults").text.count('action="/demo/faults/') == len(faults.KINDS)
        assert supervisor.get("/demo/faults/hung").status_code == 405
        assert supervisor.post("/demo/faults/gremlins").status_code == 404
        assert supervisor.post("/demo/faults/battery").status_code == 302
        settings.INSIDE_DEMO = False
        assert supervisor.get("/demo/faults").status_code == supervisor.post("/demo/faults/hung").status_code == 404
        supervisor.logout()
        assert "login" in supervisor.post("/demo/faults/hung")["Location"]
    assert [fault.kind for fault in estate.faults] == ["bad_rollout", "battery"]


def test_a_password_that_was_changed_is_not_printed(settings, tmp_path, monkeypatch):
    settings.DEMO_HOME = tmp_path
    monkeypatch.setattr(portal, "migrate_own_database", lambda: None)
    portal.prepare_portal()
    User.objects.filter(username="auditor").update(password="another")
    printed = dict(line.split()[:2] for line in portal.login_lines())
    assert printed["auditor"] == "(changed)"
    assert User.objects.get(username="supervisor2").check_password(printed["supervisor2"])
    assert (tmp_path / portal.LOGINS_FILE).stat().st_mode & 0o077 == 0


def test_a_command_joins_only_a_running_demo_and_only_with_nothing_configured(settings, tmp_path):
    settings.TILLWATCH_HOME = settings.DEMO_HOME = tmp_path
    settings.DATABASE_URL, settings.READS_DEMO_ESTATE = "", True
    (tmp_path / home.ENVIRONMENT_FILE).write_text(json.dumps({"TILLWATCH_INSIDE_DEMO": "1"}))
    assert home.environment_to_join("adduser") is None
    with os.fdopen(home.take_lock(), "w"):
        assert home.environment_to_join("adduser")["TILLWATCH_INSIDE_DEMO"] == "1"
        assert home.environment_to_join("serve") is None
        settings.DATABASE_URL = "sqlite:////portal"
        assert home.environment_to_join("adduser") is None
        settings.DATABASE_URL, settings.READS_DEMO_ESTATE = "", False
        assert home.environment_to_join("adduser") is None
