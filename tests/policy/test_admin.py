import re
from html import unescape

import pytest
from auditlog.models import LogEntry
from django.contrib import admin
from django.contrib.auth.models import Group
from django.test import Client

from apps.accounts.models import ApiToken, User
from apps.accounts.tokens import issue_token, user_for_token
from apps.agents.models import Incident
from apps.core.auditing import acting_as
from apps.llm.models import Price
from apps.policy import breakers, demotions
from apps.policy.admission import rule_on
from apps.policy.calibration import store_curve
from apps.policy.fingerprints import in_words
from apps.policy.learned import set_value, value_of
from apps.policy.models import Breaker, Demotion, LearnedParameter, MaintenanceWindow, Policy, Switch
from apps.policy.switches import set_switch, thrown
from tests.support.proposals import NOW, proposal
from tests.support.users import logged_in, with_token

THROW = "/admin/policy/switch/throw/"
KILL = {"name": "kill_A2", "position": "on"}


@pytest.fixture
def root(db):
    return User.objects.create_superuser("root")


@pytest.fixture
def auditor(make_user):
    return make_user("ada", "auditor")


@pytest.fixture
def restrained(auto, patience):
    for _ in range(3):
        breakers.record_result("push", "stuck", False)
    demotions.demote("A2", "stuck", "<b>3 of 12</b> worked.")
    set_value("patience", "stuck", 50)
    store_curve("A2", [(0.9, 0.8)], 40)


def entries(model):
    return LogEntry.objects.get_for_model(model).order_by("pk")


def test_one_click_throws_a_switch_and_every_page_says_so(supervisor, make_user):
    client, operator = logged_in(supervisor), logged_in(make_user(merchants=["M1"]))
    assert "kill switch is on" not in client.get("/admin/").text
    assert client.get(THROW, KILL).status_code == 405
    assert logged_in(supervisor, enforce_csrf_checks=True).post(THROW, KILL).status_code == 403
    assert client.post(THROW, KILL | {"name": "kill_A9"}).status_code == 400
    assert not thrown()
    assert [client.post(THROW, KILL).status_code for _ in range(2)] == [302, 302]
    for page in (client.get("/admin/"), client.get("/admin/llm/price/"), operator.get("/agents/investigations")):
        assert "The kill switch is on for Config compliance (A2)." in page.text
    assert "kill switch" not in Client().get("/accounts/login/").text
    assert LogEntry.objects.get(content_type__model="switch").actor == supervisor


def test_a_change_of_policy_is_saved_only_after_its_effect_is_shown(auto, supervisor):
    rule_on(proposal())
    client, url = logged_in(supervisor), f"/admin/policy/policy/{auto.pk}/change/"
    fields = {field.name: field.value() for field in client.get(url).context["adminform"].form if field.value()}
    page = client.post(url, fields | {"mode": "suggest"}).text
    assert "would have changed 1 of 1 recent ruling" in page
    assert "Execute → Await approval" in page
    fields["effect_shown_for"] = unescape(re.search('effect_shown_for" value="(.*?)"', page)[1])
    assert "Execute → Shadow only" in client.post(url, fields | {"mode": "shadow"}).text
    assert Policy.of("A2").mode == "auto"
    assert client.post(url, fields | {"mode": "suggest"}).status_code == 302
    assert (entries(Policy).last().actor, entries(Policy).last().changes) == (supervisor, {"mode": ["auto", "suggest"]})


def test_a_supervisor_undoes_restraints_and_an_auditor_only_looks(restrained, supervisor, auditor):
    def try_everything(client):
        client.post(THROW, KILL)
        client.post("/admin/policy/breaker/", {"action": "reset", "_selected_action": Breaker.objects.get().pk})
        client.post("/admin/policy/demotion/", {"action": "lift", "_selected_action": Demotion.objects.get().pk})
        pin = f"/admin/policy/learnedparameter/{LearnedParameter.objects.get().pk}/change/"
        client.post(pin, {"value": 60, "is_pinned": "on"})
        client.post(pin, {"value": 999})
        return (
            bool(thrown()),
            not breakers.open_breakers(),
            not demotions.standing_demotions(),
            set_value("patience", "stuck", 50) == 60,
        )

    page = logged_in(auditor).get("/admin/").text
    assert "&lt;b&gt;3 of 12" in page
    assert "tw-button" not in page
    assert not any(try_everything(logged_in(auditor)))
    assert all(try_everything(logged_in(supervisor)))
    assert [entries(model).last().actor for model in (Breaker, Demotion, LearnedParameter)] == [supervisor] * 3


def test_a_supervisor_adds_a_window_and_a_value(patience, supervisor):
    client = logged_in(supervisor)
    times = {"starts_at_0": "2026-01-05", "starts_at_1": "23:00", "ends_at_0": "2026-01-06", "ends_at_1": "03:00"}
    assert client.post("/admin/policy/maintenancewindow/add/", {"name": "Works"}).status_code == 200
    client.post(
        "/admin/policy/maintenancewindow/add/",
        times | {"name": "Works", "reach": "fleet", "repeat": "daily", "coverage_shown_for": '["fleet", "", ""]'},
    )
    assert f"{MaintenanceWindow.objects.get().starts_at:%H:%M}" == "17:30"  # 23:00 in business time
    client.post("/admin/policy/learnedparameter/add/", {"name": "patience", "value": 7}, follow=True)
    assert value_of("patience", "any") == 7


def test_every_page_of_limits_and_edits_opens_for_supervisors_and_auditors(restrained, supervisor, auditor):
    set_switch(supervisor, "kill_all", True)
    models = [model for model in admin.site._registry if model._meta.app_label in ("policy", "auditlog")]
    for client in (logged_in(supervisor), logged_in(auditor)):
        for model in set(models) - {Switch}:
            url = f"/admin/{model._meta.app_label}/{model._meta.model_name}/"
            for page in (url, *(f"{url}{row.pk}/change/" for row in model.objects.all()[:1])):
                assert client.get(page).status_code == 200, page


def test_a_fingerprint_is_shown_in_words(db):
    Incident.objects.create(
        fingerprint={"vendor": "Acme", "failure_mode": "stuck"}, fingerprint_key="abc", started_at=NOW
    )
    assert (in_words("abc"), in_words("unknown")) == ("stuck, Acme", "unknown")


def test_not_even_a_superuser_changes_the_log(root):
    client, entry = logged_in(root), LogEntry.objects.get()
    for page in ("add", f"{entry.pk}/change", f"{entry.pk}/delete"):
        assert client.post(f"/admin/auditlog/logentry/{page}/", {"post": "yes"}).status_code == 403
    client.post("/admin/auditlog/logentry/", {"action": "delete_selected", "_selected_action": entry.pk, "post": "yes"})
    assert LogEntry.objects.get() == entry


def test_actors_nest(supervisor, root):
    with acting_as(root):
        set_switch(supervisor, "kill_all", True)
        Policy.objects.create(agent="A1")
    Policy.objects.create(agent="A2")
    assert [entry.actor for entry in LogEntry.objects.order_by("-pk")[:3]] == [None, root, supervisor]


def test_an_edit_made_with_a_token_names_its_user(supervisor):
    prices = dict.fromkeys(["input", "output", "cache_read", "cache_write"], 1)
    with_token(supervisor).post("/admin/llm/price/add/", prices | {"provider": "openai", "model": "m"})
    assert entries(Price).get().actor == supervisor


def test_a_role_given_in_the_admin_is_logged_and_a_password_is_not(root, make_user):
    user, client, password = make_user(), logged_in(root), "a long and rare phrase"
    fields = {"username": "olive", "is_active": "on", "reach": "estate", "groups": Group.objects.get(name="auditor").pk}
    client.post(f"/admin/accounts/user/{user.pk}/change/", fields)
    client.post(f"/admin/accounts/user/{user.pk}/password/", {"password1": password, "password2": password})
    user.refresh_from_db()
    page = logged_in(user).get("/admin/auditlog/logentry/").text
    assert "gained auditor" in page
    assert (entries(User).last().actor, entries(User).last().changes) == (root, {"password": ["(hidden)"] * 2})


def test_a_token_is_shown_once_and_can_be_revoked(supervisor):
    client = logged_in(supervisor)
    page = client.post("/admin/accounts/apitoken/add/", {"user": supervisor.pk, "label": "reports", "days": 7})
    raw, token = re.search("tw_[0-9a-f]{64}", page.text)[0], ApiToken.objects.get()
    assert user_for_token(raw) == supervisor
    assert raw not in client.get(f"/admin/accounts/apitoken/{token.pk}/change/").text
    client.post("/admin/accounts/apitoken/", {"action": "revoke", "_selected_action": token.pk})
    assert user_for_token(raw) is None
    assert [entry.actor for entry in entries(ApiToken)] == [supervisor] * 2
    assert token.digest not in str(list(LogEntry.objects.values()))


def test_only_a_superuser_handles_the_powers_of_others(supervisor, root):
    client, roots = logged_in(supervisor), issue_token(root)
    asked = {"user": root.pk, "label": "reports", "days": 7}
    assert client.post("/admin/accounts/apitoken/add/", asked).context["form"].errors.keys() == {"user"}
    client.post("/admin/accounts/apitoken/", {"action": "revoke", "_selected_action": root.tokens.get().pk})
    assert user_for_token(roots) == root
    assert client.post(f"/admin/accounts/user/{supervisor.pk}/change/", {"is_superuser": "on"}).status_code == 403
    assert with_token(root).post("/admin/accounts/apitoken/add/", asked).status_code == 403
    assert logged_in(root).post("/admin/accounts/apitoken/add/", asked | {"user": supervisor.pk}).context["token"]
