import json
import os
import subprocess
import sys
from io import StringIO

import pytest
from django.conf import settings
from django.core.management import CommandError, call_command
from django.utils import timezone

from apps.core.models import Job
from apps.investigations import answering, service
from apps.investigations.models import Investigation
from apps.investigations.report import Status
from apps.investigations.scope.subject import Scope
from tests.support.reports import full_report, stored, work_off_queue

pytestmark = pytest.mark.django_db


def test_a_crash_gives_a_failed_report_and_a_log_entry(monkeypatch, caplog):
    def crash(investigation, report, caller, on_progress):
        report.headline, report.evidence, report.cost_cents = "Half an idea", full_report().evidence, 3
        raise KeyError("inner detail")

    monkeypatch.setattr(answering, "answer", crash)
    report = service.run_now(service.open_investigation("Why?"))

    assert (report.status, report.headline, len(report.evidence), report.cost_cents) == ("failed", "", 1, 3)
    assert report.ref in report.error
    assert "inner detail" not in report.model_dump_json()
    assert "inner detail" in caplog.text


def test_a_retry_starts_from_what_was_asked(monkeypatch):
    seen = []

    def die_once(investigation, report, caller, on_progress):
        seen.append((report.scope.model_copy(), investigation.ledger.count()))
        if len(seen) == 2:
            return Status.COMPLETE
        report.scope.tid, report.evidence = "inferred", full_report().evidence
        on_progress(report)
        assert investigation.ledger.count() == 1
        raise SystemExit

    monkeypatch.setattr(answering, "answer", die_once)
    investigation = service.start_investigation("Why?", scope=Scope(mid="A1"))
    with pytest.raises(SystemExit):
        work_off_queue()
    work_off_queue()

    assert seen == [(Scope(mid="A1"), 0)] * 2
    assert service.find(investigation.ref, None).status == "complete"


def test_whoever_looks_ends_a_run_whose_last_worker_died():
    investigation = service.start_investigation("Why?")
    Job.objects.update(holder="gone:1", attempts=3, due_at=timezone.now())
    report = service.find(investigation.ref, None).report()
    assert (report.status, report.error) == ("failed", "Its process stopped before it finished, after 3 attempts.")


def test_a_run_keeps_the_merchant_scope_under_which_it_is_filed(monkeypatch, make_user):
    views = []
    monkeypatch.setattr(answering, "answer", lambda _, report, caller, __: views.append(caller.view) or Status.COMPLETE)
    user = make_user(merchants=["A1"])
    service.start_investigation("Why?", user)
    user.merchants = None
    user.save()
    work_off_queue()
    assert views[0].mids == {"A1"}


@pytest.mark.parametrize("merchants", [["B2"], ["a1"], []])
def test_a_parent_must_be_visible(make_user, merchants):
    parent = stored(full_report(), make_user(merchants=["A1"]))
    with pytest.raises(Investigation.DoesNotExist):
        service.start_investigation("And then?", make_user("mo", merchants=merchants), parent=parent)


def test_a_card_number_in_a_question_is_not_stored(estate):
    assert service.start_investigation("Why did 4111111111111111 fail?").question == "Why did 411111******1111 fail?"


def investigate(*arguments):
    call_command("investigate", *arguments, stdout=(printed := StringIO()))
    return printed.getvalue()


def test_a_bad_line_stops_no_other(estate, tmp_path):
    lines = [b"", b"x" * 1_000_000, b"a\0b", b"caf\xe9", "Why did terminal 70010000000404\u2028go offline? 😀".encode()]
    (tmp_path / "questions").write_bytes(b"\xef\xbb\xbf" + b"\r\n".join(lines) + b"\r\n")

    reports = map(json.loads, investigate("--file", tmp_path / "questions", "--json").splitlines())

    for report, words in zip(reports, ["empty", "has 1,000,000", "NUL", "UTF-8", "70010000000404"], strict=True):
        assert (report["status"], words in report["clarification"]) == ("needs_input", True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--file", "no-such-file"], "cannot be read: No such file"),
        (["Why?", "--user", "nobody"], "no active user"),
        (["Why?", "--user", "audrey"], "no role that may start"),
        (["Why?", "--follow-up", "INV-9"], "no report 'INV-9'"),
        (["Why?", "--as-of", "0001-01-02"], "the year must be"),
    ],
)
def test_bad_options_are_explained(make_user, arguments, message):
    make_user("audrey", role="auditor")
    with pytest.raises(CommandError, match=message):
        investigate(*arguments)


def test_the_portals_tables_work_on_mariadb(mariadb):
    """The tests of jobs, logins, reports and the API, run again with the portal on MariaDB."""
    modules = ["core/test_jobs", "accounts/test_accounts", "api/test_rest", "investigations/test_service"]
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-qx", "-k", "not mariadb", *(f"tests/{name}.py" for name in modules)],
        env=os.environ | {"TEST_PORTAL_DATABASE": mariadb.fresh_database("portal")},
        cwd=settings.BASE_DIR,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr
