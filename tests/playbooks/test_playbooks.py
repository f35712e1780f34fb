import pytest
from auditlog.models import LogEntry
from django.core.exceptions import PermissionDenied, ValidationError

from apps.playbooks import service, terms
from apps.playbooks.installing import install_starters, starters
from apps.playbooks.models import Immutable, Playbook
from apps.playbooks.rendering import as_html
from tests.support.incidents import IncidentFactory
from tests.support.users import logged_in

CONTENT = {"title": "Ours", "domain": "config", "body": "Wait."}
ADMIN = "/admin/playbooks/playbook"


@pytest.fixture
def sam(make_user):
    return make_user("sam", "supervisor")


def standing():
    return list(Playbook.objects.filter(name="ours").order_by("version").values_list("status", flat=True))


def test_one_version_is_active_and_the_log_names_who_made_it_so(sam):
    first, second = service.draft(sam, "ours", **CONTENT), service.draft(sam, "ours", body="Wait longer.")
    assert (second.title, service.matching("config", {})) == ("Ours", [])
    service.activate(sam, second)
    service.activate(sam, first)
    assert standing() == ["active", "retired"]
    assert service.matching("config", {}) == [first]
    assert [entry.actor for entry in LogEntry.objects.get_for_model(Playbook)] == [sam] * 5
    assert service.difference(first, second)[-2:] == ["-Wait.", "+Wait longer."]


def test_a_version_is_never_edited(sam):
    playbook = service.draft(sam, "ours", **CONTENT)
    for fields in (None, ["body"]):
        with pytest.raises(Immutable):
            playbook.save(update_fields=fields)


@pytest.mark.parametrize("who", [("operator", None), ("supervisor", ["M1"]), None])
def test_only_a_supervisor_of_the_whole_estate_changes_them(sam, make_user, who):
    playbook, user = service.draft(sam, "ours", **CONTENT), who and make_user("olive", *who)
    for change, subject in ((service.activate, playbook), (service.withdraw, playbook), (service.draft, "ours")):
        with pytest.raises(PermissionDenied):
            change(user, subject)


def test_learning_only_drafts_and_never_repeats_dismissed_advice(sam):
    advice = CONTENT | {"recommended_tools": ["trigger_config_push"]}
    drafted = service.draft_from_learning("ours", **advice)
    assert service.draft_from_learning("ours", **CONTENT, forbidden_tools=["quarantine_template"]) is None
    service.withdraw(sam, drafted)
    assert service.draft_from_learning("ours", **advice | {"body": "It worked 12 times."}) is None
    assert service.draft_from_learning("ours", **CONTENT, recommended_tools=["regenerate_config_artifact"])
    assert standing() == ["dismissed", "draft"]


@pytest.mark.parametrize(
    "bad",
    [
        {"pattern": []},
        {"pattern": {"colour": "red"}},
        {"pattern": {"model": [1]}},
        {"preconditions": "__import__('os')"},
        {"preconditions": {"terminals": 3}},
        {"preconditions": {"hour": {"at_least": 5, "at_most": 2}}},
        {"preconditions": {"hour": {"at_least": float("nan")}}},
        {"recommended_tools": ["rollback_package"]},
        {"recommended_tools": ["adjust_cooldown"], "forbidden_tools": ["adjust_cooldown"]},
        {"status": "active"},
        {"body": "x" * 20_001},
    ],
)
def test_bad_content_is_refused(sam, bad):
    with pytest.raises(ValidationError):
        service.draft(sam, "ours", **CONTENT | bad)


def test_terms_hold_only_of_known_facts():
    wanted = {"cause": ["PUSH.*"], "terminals": {"at_most": 0}}
    assert terms.holds(wanted, {"cause": "push.not_applied", "terminals": 0})
    assert not terms.holds(wanted, {"cause": "push.not_applied", "terminals": 1})
    assert not terms.holds({"model": "*"}, {"model": None})


def test_each_domain_has_a_valid_starter_that_never_overwrites_an_edit(sam):
    assert sorted(each.domain for each in starters()) == sorted(Playbook.Domain.values)
    assert all(service.next_version(each.name, **each.content()) for each in starters())
    install_starters()
    service.activate(sam, service.draft(sam, "config-pushes", body="Ours."))
    install_starters()
    assert Playbook.objects.count() == 7
    assert Playbook.objects.active().get().body == "Ours."


def test_markdown_brings_no_script_and_fetches_nothing():
    html = as_html("**Wait** <script>x</script> [a](javascript:x) ![b](https://example.org/b.png)")
    assert "<strong>Wait</strong>" in html
    assert not any(part in html for part in ("<script", 'href="javascript', "<img"))


def test_a_supervisor_previews_drafts_and_activates_in_the_admin(sam):
    fitting, other = IncidentFactory(config=True), IncidentFactory(config=True, condition="push.stuck")
    client = logged_in(sam)
    form = CONTENT | {"name": "ours", "body": "**Wait** 4111111111111111", "pattern": '{"failure_mode": "config.*"}'}
    preview = client.post(f"{ADMIN}/add/", form | {"preview": ""}).text
    assert "<strong>Wait</strong>" in preview
    assert f">{fitting.ref}<" in preview
    assert f">{other.ref}<" not in preview
    assert "has no run_sql" in client.post(f"{ADMIN}/add/", form | {"save": "", "forbidden_tools": "run_sql"}).text
    assert not standing()
    for body in ("Wait.", form["body"]):
        page = client.post(f"{ADMIN}/add/", form | {"save": "", "body": body}, follow=True).text
    assert "Changes from v1" in page
    assert "-Wait." in page
    assert "4111111111111111" not in page
    activate = f"{ADMIN}/{Playbook.objects.get(name='ours', version=2).pk}/activate/"
    assert client.get(activate).status_code == 405
    client.post(activate)
    assert standing() == ["draft", "active"]
    assert "Awaiting review" in client.get(f"{ADMIN}/").text


def test_an_auditor_reads_and_changes_nothing(sam, make_user):
    page, client = f"{ADMIN}/{service.draft(sam, 'ours', **CONTENT).pk}", logged_in(make_user("ann", "auditor"))
    shown = client.get(f"{page}/change/").text
    assert "Wait." in shown
    assert "Activate" not in shown
    assert [client.post(path).status_code for path in (f"{page}/activate/", f"{page}/delete/", f"{ADMIN}/add/")] == [
        403
    ] * 3
