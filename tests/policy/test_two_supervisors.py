"""Stale pages, double clicks, and names that can match nothing."""

from datetime import timedelta

import pytest
from django.core.exceptions import ValidationError

from apps.agents.measures.catalogue import MEASURES
from apps.agents.measures.readings import read
from apps.agents.measures.tallies import Tally
from apps.playbooks import service
from apps.playbooks.models import Playbook
from apps.policy.changes import save_policy, update_policy
from apps.policy.maintenance import save_window
from apps.policy.models import MaintenanceWindow, Policy
from apps.policy.switches import set_switch, thrown
from tests.support.estates import NOW
from tests.support.forms import fields_of
from tests.support.users import logged_in

PLAYBOOKS, WINDOWS = "/admin/playbooks/playbook", "/admin/policy/maintenancewindow/add/"
CONTENT = {"title": "Ours", "domain": "config", "body": "Wait."}
TIMES = {"starts_at_0": "2031-03-21", "starts_at_1": "01:00", "ends_at_0": "2031-03-21", "ends_at_1": "03:00"}


@pytest.fixture
def colleague(make_user):
    return make_user("cole", "supervisor")


def versions(name="ours"):
    return list(Playbook.objects.filter(name=name).order_by("version").values_list("status", flat=True))


def test_a_form_opened_earlier_does_not_undo_a_colleagues_change(auto, supervisor, colleague):
    client, url = logged_in(supervisor), f"/admin/policy/policy/{auto.pk}/change/"
    opened = fields_of(client.get(url))
    update_policy(colleague, "A2", enabled=False)

    faulty = fields_of(client.post(url, opened | {"daily_tokens": "many"}, follow=True))
    page = client.post(url, opened | {"daily_tokens": 5}, follow=True)

    assert "cole changed this after you opened it (Enabled: yes → no)" in page.text
    assert (Policy.of("A2").enabled, Policy.of("A2").daily_tokens) == (False, 10_000_000)
    client.post(url, faulty | {"daily_tokens": 5})
    assert (Policy.of("A2").enabled, Policy.of("A2").daily_tokens) == (False, 5)


def test_a_stale_resume_leaves_a_newer_stop_in_force(supervisor, colleague):
    set_switch(supervisor, "kill_all", True)
    client = logged_in(supervisor)
    resume = fields_of(client.get("/admin/"), "Resume") | {"position": "off"}
    set_switch(colleague, "kill_all", False), set_switch(colleague, "kill_all", True)
    client.post("/admin/policy/switch/throw/", resume)
    assert thrown() == {"kill_all"}
    client.post("/admin/policy/switch/throw/", fields_of(client.get("/admin/"), "Resume") | {"position": "off"})
    assert not thrown()


def test_dismiss_on_a_stale_page_does_not_retire_what_was_just_activated(supervisor, colleague):
    draft, client = service.draft(supervisor, "ours", **CONTENT), logged_in(supervisor)
    opened = fields_of(client.get(f"{PLAYBOOKS}/{draft.pk}/change/"), "Dismiss")
    service.activate(colleague, draft)
    assert "Nothing was done" in client.post(f"{PLAYBOOKS}/{draft.pk}/withdraw/", opened, follow=True).text
    assert versions() == ["active"]


def test_a_double_click_counts_once(supervisor):
    client = logged_in(supervisor)
    form = fields_of(client.get(f"{PLAYBOOKS}/add/"), "Preview") | CONTENT | {"name": "ours", "save": ""}
    first, second = (client.post(f"{PLAYBOOKS}/add/", form) for _ in range(2))
    assert (versions(), second["Location"]) == (["draft"], first["Location"])
    window = fields_of(client.post(WINDOWS, TIMES | {"name": "Works", "reach": "fleet", "repeat": "never"}))
    client.post(WINDOWS, window), client.post(WINDOWS, window)
    assert MaintenanceWindow.objects.count() == 1


def test_a_new_playbook_does_not_become_the_next_version_of_another(supervisor, colleague):
    first, client = service.draft(colleague, "ours", **CONTENT), logged_in(supervisor)
    mine = CONTENT | {"name": "ours", "body": "Mine.", "save": ""}
    new, based = (fields_of(client.get(f"{PLAYBOOKS}/add/{start}"), "Preview") for start in ("", f"?from={first.pk}"))
    assert "ours is in use" in client.post(f"{PLAYBOOKS}/add/", new | mine).text
    service.draft(colleague, "ours", body="Theirs.")
    assert "drafted ours v2 after you began" in client.post(f"{PLAYBOOKS}/add/", based | mine).text
    assert len(versions()) == 2


@pytest.mark.parametrize(
    "terms",
    [
        {"pattern": {"failure_mode": "push.faild"}},
        {"pattern": {"config_type": ["parameter", "params"]}},
        {"pattern": {"model": "K9"}},
        {"preconditions": {"cause": "offline.netwrk"}},
        {"preconditions": {"confidence": "certain"}},
        {"preconditions": {"severity": "urgent"}},
        {"preconditions": {"hour": {"at_least": 24}}},
        {"preconditions": {"terminals": {"at_least": 1.2, "at_most": 1.8}}},
    ],
)
def test_a_playbook_that_can_never_apply_is_refused(fleet, supervisor, terms):
    with pytest.raises(ValidationError, match="is never"):
        service.draft(supervisor, "ours", **CONTENT | terms)


def test_a_playbook_may_name_whatever_can_occur(fleet, supervisor):
    pattern = {"failure_mode": ["push.*", "alert DiskFull"], "model": "k*"}
    assert service.draft(supervisor, "ours", **CONTENT, pattern=pattern, preconditions={"cause": "undetermined"})


def test_a_policy_for_no_known_environment_is_refused(supervisor):
    with pytest.raises(ValidationError, match="This one is production"):
        save_policy(supervisor, Policy(agent="A2", environment="prod"))


@pytest.mark.parametrize(
    ("subject", "message"),
    [
        ({"reach": "segment", "attribute": "area", "value": "Old Prot"}, "Did you mean Old Port"),
        ({"reach": "merchant", "value": "770009999999999"}, "No terminal has that"),
        ({"reach": "terminal", "value": "SN99999"}, "No terminal has that serial number"),
    ],
)
def test_a_window_on_nothing_is_refused(fleet, supervisor, subject, message):
    with pytest.raises(ValidationError, match=message):
        save_window(supervisor, MaintenanceWindow(name="Works", starts_at=NOW, ends_at=NOW + timedelta(1), **subject))


def test_a_window_shows_what_it_covers_before_it_is_saved(fleet, supervisor):
    client = logged_in(supervisor)
    asked = TIMES | {"name": "Works", "reach": "segment", "attribute": "area", "value": "old port", "repeat": "never"}
    shown = client.post(WINDOWS, asked | {"enabled": "on"})
    assert "it covers 120 of the fleet&#x27;s 360 terminals" in shown.text
    assert not MaintenanceWindow.objects.exists()
    assert "it covers 120 of" in client.post(WINDOWS, fields_of(shown) | {"value": "Hillside"}).text
    client.post(WINDOWS, fields_of(shown))
    assert MaintenanceWindow.objects.get().value == "old port"


def test_the_log_of_edits_reads_as_the_form_does(auto, supervisor):
    update_policy(supervisor, "A2", mode="suggest", t1_floor=0.8)
    page = logged_in(supervisor).get("/admin/auditlog/logentry/").text
    assert "<b>Confidence to run T1</b> 0.7 → 0.8" in page
    assert "Ollama" not in page  # a new row's defaults are left out


@pytest.mark.parametrize(("start", "value", "verdict"), [(90, 100, "met"), (50, 79, "missed"), (99, 96, "missed")])
def test_a_gain_in_points_is_not_asked_for_past_nearly_all(start, value, verdict):
    measure = next(each for each in MEASURES if each.name == "on_target")
    now, then = ({measure.name: Tally(share, 100)} for share in (value, start))
    assert read(measure, now, then, {}).verdict == verdict
