import csv
import io
import json

import pytest
from django.contrib.admin import site
from django.core.exceptions import PermissionDenied
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.models import ProtectedError
from django.urls import reverse

from apps.accounts.models import User
from apps.agents.actions.approving import approve
from apps.agents.actions.proposing import ActionRefused
from apps.agents.audit import head, seals
from apps.agents.audit.exporting import export
from apps.agents.audit.verifying import verify
from apps.agents.models import Action, AppendOnly, AuditEntry, Decision
from apps.policy.switches import set_switch
from tests.support.actions import make_decision, settle
from tests.support.users import logged_in


def sql(*statements):
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)


def audit(*arguments):
    call_command("audit", *arguments, stdout=(out := io.StringIO()))
    return out.getvalue()


@pytest.fixture
def record(drift, django_capture_on_commit_callbacks):
    """Five entries: a decision, its action's three, and a last decision."""
    with django_capture_on_commit_callbacks(execute=True):
        action = settle(drift.push())
        make_decision(drift.incident, reasoning="Wait.", cost="0.0123", precedents=[{"share": 0.1}])
    return action


def test_an_intact_chain_prints_its_head(record, caplog):
    assert (
        audit("verify", "--head", str(head.exported())) == f"The chain is intact: 5 entries.\nHead: {head.exported()}\n"
    )
    head.announce()
    assert str(head.current()) in caplog.text


@pytest.mark.parametrize(
    ("statements", "problem"),
    [
        (["UPDATE agent_audit_entries SET actor = 'x' WHERE number = 2"], "Entry 2 was changed"),
        (["UPDATE agent_audit_entries SET changes = '{}' WHERE number = 5"], "Entry 5 was changed"),
        (["DELETE FROM agent_audit_entries WHERE number = 3"], "from entry 2 to entry 4"),
        (["DELETE FROM agent_audit_entries WHERE number = 1"], "from entry 0 to entry 2"),
        (
            [
                f"UPDATE agent_audit_entries SET number = {new} WHERE number = {old}"
                for old, new in ((2, 9), (3, 2), (9, 3))
            ],
            "Entry 2 was changed or moved",
        ),
        (
            [
                "DELETE FROM agent_audit_entries WHERE number = 5",
                "DELETE FROM agent_decisions WHERE reasoning = 'Wait.'",
            ],
            "no longer holds the head 5:",
        ),
        (
            [f"DELETE FROM agent_{table}" for table in ("audit_entries", "outcomes", "actions", "decisions")],
            "no longer holds",
        ),
        (["UPDATE agent_actions SET params = '{}'"], "differs from its last entry"),
        (["UPDATE agent_decisions SET confidence = 1"], "differs from its last entry"),
        (["DELETE FROM agent_outcomes", "DELETE FROM agent_actions"], "was deleted"),
    ],
)
def test_tampering_is_detected(record, statements, problem):
    sql(*statements)
    assert problem in "\n".join(verify(None).problems)
    with pytest.raises(CommandError, match="not as it was written"):
        audit("verify")


def test_a_chain_cut_short_stays_detected_as_it_grows_again(record, drift, django_capture_on_commit_callbacks):
    kept = head.current()
    sql("DELETE FROM agent_audit_entries WHERE number = 5", "DELETE FROM agent_decisions WHERE reasoning = 'Wait.'")
    with django_capture_on_commit_callbacks(execute=True):
        settle(drift.push(1))
    assert not verify(None).is_intact
    head.path().unlink()
    assert "would not show" in audit("verify")
    assert not verify(None, kept).is_intact


def test_the_key_is_not_in_the_database_nor_the_secret_key(record, settings):
    assert (seals.folder() / "secret_key").read_text() != settings.SECRET_KEY
    settings.SECRET_KEY = "rotated"
    assert verify(None).is_intact
    settings.AUDIT_KEY = "another"
    assert "another key" in verify(None).problems[0]


@pytest.mark.parametrize("forges_the_entry", [False, True])
def test_a_row_tampered_into_approved_does_not_execute(drift, gateway, sam, make_user, notices, forges_the_entry):
    action = drift.push(by=make_user())
    sql(
        f"UPDATE agent_actions SET state = 'approved', decided_by_id = {sam.pk}, decided_at = created_at, due_at = NULL"
    )
    if forges_the_entry:
        sql(f"UPDATE agent_audit_entries SET row_digest = '{seals.digest_of(Action.objects.get())}'")
    assert (settle(action).state, gateway.requests) == ("blocked", [])
    assert f"tampered:{action.ref}" in notices
    assert "had been changed" in verify(None).problems[-1]


def test_approving_does_not_bless_a_changed_row(drift, gateway, sam, make_user):
    action = drift.push(by=make_user())
    sql(f"UPDATE agent_actions SET params = '{json.dumps(drift.params(1))}'")
    with pytest.raises(ActionRefused, match="differs from the audit chain"):
        approve(action, sam)
    assert (settle(action).state, gateway.requests) == ("blocked", [])


@pytest.mark.parametrize("model", [Decision, Action, AuditEntry])
def test_nothing_edits_or_deletes_the_record(record, model):
    row, rows = model.objects.first(), model.objects.all()
    for attempt in (row.save, row.delete, rows.delete, rows.update, rows.create, lambda: rows.bulk_create([row])):
        with pytest.raises(AppendOnly):
            attempt()
    root, name = logged_in(User.objects.create_superuser("root")), f"admin:agents_{model._meta.model_name}"
    change, listing = reverse(f"{name}_change", args=[row.pk]), reverse(f"{name}_changelist")
    assert site.is_registered(model)
    assert [root.get(page).status_code for page in (listing, change)] == [200, 200]
    for page in (change, reverse(f"{name}_delete", args=[row.pk]), reverse(f"{name}_add")):
        assert root.post(page, {"post": "yes"}).status_code == 403
    root.post(listing, {"action": "delete_selected", "_selected_action": row.pk, "post": "yes"})
    assert verify(None).is_intact


def test_nothing_deletes_it_by_cascade(record, drift, sam):
    drift.push(1, sam)
    for owner in (drift.incident, sam):
        with pytest.raises(ProtectedError):
            owner.delete()
    with pytest.raises(AppendOnly):
        drift.incident.actions.update(state="approved")


def test_the_export_has_the_chain_and_supervisors_edits(record, make_user):
    set_switch(make_user("@sue", "supervisor"), "kill_all", True)
    lines = [json.loads(line) for line in audit("export", "--format", "jsonl").splitlines()]
    rows = list(csv.DictReader(io.StringIO(audit("export"))))
    assert [line["event"] for line in lines[:5]] == ["decided", "proposed", "executing", "succeeded", "decided"]
    assert (len(rows), lines[-1]["kind"], lines[-1]["actor"]) == (len(lines), "policy.switch", "@sue")
    assert rows[-1]["actor"] == "'@sue"
    assert not audit("export", "--format", "jsonl", "--since", "2100-01-01")


def test_the_record_is_for_auditors_and_supervisors(record, sam, make_user):
    assert verify(sam).is_intact
    assert next(export(make_user("ann", "auditor"), "csv")).startswith("source,")
    for user in (make_user(), make_user("local", "auditor", ["M1"])):
        with pytest.raises(PermissionDenied):
            verify(user)
        with pytest.raises(PermissionDenied):
            export(user, "csv")
