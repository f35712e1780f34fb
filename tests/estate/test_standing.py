"""A simulated estate passes every check. Rewritten as real estates differ, it fails the right one and no other."""

import shutil
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
from django.core.management import call_command

from apps.agents.incidents.triage import triage
from apps.agents.models.incidents import Incident
from apps.console.monitoring import health
from apps.console.monitoring.probes import Probes
from apps.core import clock
from apps.domains.sources.sweeps import SOURCES
from apps.estate import mapping, standing
from apps.estate import models as tables
from apps.estate.check.findings import check_estate
from apps.estate.dialect import memory
from apps.estate.facts.tracing.keys import Key
from apps.estate.facts.tracing.tracer import Tracer
from apps.estate.models import Terminal
from apps.investigations import answering
from apps.investigations.evidence import Inquiry
from apps.investigations.report import Report
from apps.investigations.scope.subject import Scope
from apps.sensors.models import Observation
from apps.sensors.sweeps.contract import all_sweeps
from apps.sensors.sweeps.running import run_sweep
from apps.simulator.generator import generate
from apps.simulator.world.world import Blueprint
from apps.tools.boundary import Caller
from tests.support.estates import NOW, reading, sqlite_urls

HOUR, DAY = timedelta(hours=1), timedelta(days=1)


@pytest.fixture(scope="module")
def simulated(tmp_path_factory, django_db_blocker):
    folder = tmp_path_factory.mktemp("simulated")
    blueprint = Blueprint(
        "standing", terminals=250, days=14, time_zone="Asia/Kolkata", now=NOW, payments_per_terminal_day=1.5
    )
    with django_db_blocker.unblock():
        generate(blueprint, *sqlite_urls(folder), faults=())
    return folder


@pytest.fixture
def rewrite(db, simulated, tmp_path):
    folder = shutil.copytree(simulated, tmp_path / "estate")
    transactions, mms = sqlite_urls(folder)

    def run(script):
        with closing(sqlite3.connect(folder / "transactions.sqlite3")) as database:
            database.executescript(script)
        memory.forget()

    with reading({"tms": transactions, "jpos": transactions, "mms": mms}), clock.stopped_at(NOW):
        yield run
        mapping.apply("")


def faults():
    return {f"{fault.check} {fault.table} {fault.column}".strip() for fault in standing.faults()}


def ask(**scope):
    report = Report(question="?", as_of=clock.now(), scope=Scope(**scope))
    report.status = answering.reason(Inquiry(report, Caller("test")))
    return report


def paid_payment():
    with standing.unchecked():
        return tables.MisItem.objects.order_by("id").values_list("rrn", flat=True)[500]


@pytest.mark.parametrize(
    "kind", ["offline", "push", "rollout", "risk", "sla", "payout", "payments", "changes", "lookup.fleet", "txn"]
)
def test_nothing_is_concluded_about_a_time_before_the_records(rewrite, kind):
    key = {"tid": "10000001", "stan": "000001"} if kind == "txn" else {}
    report = ask(kind=kind, start=NOW - 200 * DAY, end=NOW - 199 * DAY, **key)
    assert (report.confidence, report.merchant_message) == ("low", None)
    assert report.cause in ("undetermined", None)
    assert report.headline.startswith("This cannot be told. The records of")
    assert all(hypothesis.verdict == "untested" for hypothesis in report.hypotheses)


def test_a_count_from_before_the_records_is_no_zero_and_a_window_half_in_them_is_unsure(rewrite):
    window = {"start": NOW - 200 * DAY, "end": NOW - 199 * DAY}
    count = ask(kind="query", query={"dataset": "payments", "measures": ["count"], "window": window})
    assert (count.confidence, count.headline[:20]) == ("low", "This cannot be told.")
    half = ask(kind="risk", start=NOW - 30 * DAY, end=NOW - 10 * DAY)
    assert (half.cause, half.confidence) == ("nothing_unusual", "medium")
    assert "go back only to" in half.headline
    assert ask(kind="risk", start=NOW - 3 * DAY, end=NOW - 2 * DAY).confidence == "high"


def test_a_sound_estate_raises_no_alarm_now_or_as_of_earlier(rewrite):
    for moment in (NOW, NOW - 3 * HOUR, NOW - 5 * DAY):
        memory.forget()
        with clock.stopped_at(moment):
            assert faults() == set()


LOGS_WITH_READINGS = """
    INSERT INTO terminal_remote_logs (id, serial_number, logged_at)
    SELECT 10000 + id, serial_number, reported_at FROM tms_terminal_status_items;
"""


def shifted(table, hours, *columns):
    return f"UPDATE {table} SET " + ", ".join(f"{name} = datetime({name}, '{hours} hours')" for name in columns)


@pytest.mark.parametrize(
    ("script", "fault", "is_mended_by_suggestion"),
    [
        (
            "UPDATE tms_terminal_status_logs SET status = 'down' WHERE status = 'offline'",
            "words tms_terminal_status_logs status",
            True,
        ),
        (
            "UPDATE core_transactions SET risk_hold = iif(risk_hold, 'Y', 'N')",
            "words core_transactions risk_hold",
            True,
        ),
        ("UPDATE payout_items SET status = 'P7' WHERE status = 'paid'", "words payout_items status", False),
        ("UPDATE payout_items SET status = 'pending'", "words payout_items status", False),
        ("UPDATE core_transactions SET amount = round(amount * 100)", "units core_transactions amount", True),
        ("UPDATE payout_items SET payout_amount = payout_amount * 100", "units payout_items payout_amount", True),
        (shifted("pos_transaction", 5.5, "created_at"), "clock pos_transaction", True),
        (shifted("risk_audit_logs", 5.5, "inserted_at"), "clock risk_audit_logs", True),
        (shifted("tms_terminal_status_items", 5.5, "reported_at"), "clock tms_terminal_status_items", True),
        (LOGS_WITH_READINGS + shifted("terminal_remote_logs", -8, "logged_at"), "clock terminal_remote_logs", False),
        (shifted("tms_terminal_status_logs", 5.5, "logged_at"), "clock tms_terminal_status_logs", False),
        (shifted("core_transactions", -5, "transaction_at"), "clock core_transactions", False),
        (shifted("settlement_mis", 5.5, "generated_at", "approved_at"), "clock settlement_mis", True),
        (
            "UPDATE cloud_transactions SET inserted_at = replace(inserted_at, ' ', 'T')",
            "clock cloud_transactions",
            False,
        ),
        ("UPDATE payout_items SET merchant_mid = 'M' || merchant_mid", "keys payout_items merchant_mid", False),
        ("UPDATE acquirer_terminal SET tid = 'T' || tid", "keys acquirer_terminal tid", False),
        (
            "UPDATE settlement_mis_items SET core_transaction_id = -id",
            "keys settlement_mis_items core_transaction_id",
            False,
        ),
        ("UPDATE tms_terminals SET carrier = ''", "empty tms_terminals carrier", False),
        ("UPDATE tms_terminals SET carrier = 'Unknown'", "empty tms_terminals carrier", False),
        (
            "UPDATE tms_terminals SET emv_config_version = 'v' || emv_config_version",
            "keys tms_terminals emv_config_version",
            False,
        ),
        ("DELETE FROM payout_items", "empty payout_items", False),
        (
            "DELETE FROM tms_terminal_status_logs WHERE logged_at > '2031-03-18'",
            "freshness tms_terminal_status_logs",
            False,
        ),
        (
            "DELETE FROM switch_dump_records WHERE settlement_date > '2031-03-16'",
            "freshness switch_dump_records",
            False,
        ),
    ],
)
def test_each_difference_fails_its_own_check(rewrite, script, fault, is_mended_by_suggestion):
    rewrite(script)
    assert faults() == {fault}
    if is_mended_by_suggestion:
        found = check_estate()
        mapping.apply(found.suggested_mapping)
        assert (found.ok, faults()) == (False, set())


@pytest.mark.parametrize(("hours", "zone"), [(1, "+01:00"), (5.5, None), (-5, "-05:00")])
def test_heartbeats_and_the_status_log_cannot_share_a_wrong_zone(rewrite, hours, zone):
    rewrite(f"{shifted('tms_terminals', hours, 'heart')}; {shifted('tms_terminal_status_logs', hours, 'logged_at')}")
    assert faults() == {"clock tms_terminals", "clock tms_terminal_status_logs"}
    assert ask(kind="offline", start=NOW - 3 * DAY, end=NOW - 2 * DAY).cause == "undetermined"
    by_hand = f'tms_terminals.time_zone = "{zone}"\ntms_terminal_status_logs.time_zone = "{zone}"'
    mapping.apply(by_hand if zone else check_estate().suggested_mapping)
    assert faults() == set()


def test_what_cannot_be_told_is_marked_and_the_owner_may_overrule(rewrite, tmp_path):
    rewrite("UPDATE tms_terminals SET tier = NULL; UPDATE payout_items SET status = 'P7' WHERE status = 'paid'")
    with pytest.raises(SystemExit, match="1"):
        call_command("estate_check", f"--as-of={NOW.isoformat()}", f"--write={tmp_path}/mapping.toml")
    written = (tmp_path / "mapping.toml").read_text()
    assert '# COULD NOT TELL: whether "p7" means pending, paid or failed.' in written
    mapping.apply('payout_items.values.status.paid = ["P7"]\ntms_terminals.unused = ["tier"]')
    assert check_estate().ok


def test_an_estate_mended_with_a_view_passes(rewrite):
    rewrite("""
        ALTER TABLE tms_terminal_status_logs RENAME TO history;
        UPDATE history SET status = 'x' || status;
        CREATE VIEW tms_terminal_status_logs AS
            SELECT id, serial_number, substr(status, 2) status, logged_at FROM history
    """)
    assert check_estate().ok


def test_one_stray_word_fails_no_source_but_leaves_its_own_payment_open(rewrite):
    rrn = paid_payment()
    rewrite(f"UPDATE core_transactions SET settlement_status = 'frozen' WHERE rrn = '{rrn}'")
    assert (faults(), ask(kind="txn", rrn=rrn).confidence, check_estate().ok) == (set(), "low", False)


def test_an_unsound_source_is_untested_and_nothing_is_said_to_a_merchant(rewrite):
    before = ask(kind="txn", rrn=paid_payment())
    assert (before.cause, before.confidence, bool(before.merchant_message)) == ("txn.paid", "high", True)
    rewrite("UPDATE payout_items SET merchant_mid = 'M' || merchant_mid")
    report = ask(kind="txn", rrn=paid_payment())
    assert (report.cause, report.confidence, report.merchant_message) == ("undetermined", "low", None)
    assert "payout_items.merchant_mid" in report.headline


def test_no_outage_is_not_concluded_from_a_log_in_other_words(rewrite):
    rewrite("UPDATE tms_terminal_status_logs SET status = 'down' WHERE status = 'offline'")
    report = ask(kind="offline", start=NOW - 3 * DAY, end=NOW - 2 * DAY)
    assert (report.status, report.cause, report.confidence) == ("complete", "undetermined", "low")
    assert {hypothesis.verdict for hypothesis in report.hypotheses} == {"untested"}
    assert "tms_terminal_status_logs" in report.headline


def test_a_copy_that_is_behind_opens_one_incident_and_raises_nothing_else(rewrite, monkeypatch, client, make_user):
    monkeypatch.setattr(health, "standing_probes", Probes(patience_seconds=30, fresh_seconds=0))
    with clock.stopped_at(NOW + timedelta(minutes=6)):
        for sweep in all_sweeps():
            try:
                run_sweep(sweep)
            except standing.Stale:
                assert sweep is not SOURCES
        triage()
        assert list(Observation.objects.values_list("kind", flat=True)) == ["source.stale"]
        assert [incident.title for incident in Incident.objects.all()] == ["The TMS database is stale"]
        answer = client.get("/healthz").json()
        assert (answer["status"], answer["checks"]["estate.tms"]) == ("degraded", "stale")
        client.force_login(make_user("operator"))
        assert "this copy of it is behind" in client.get("/agents/incidents", follow=True).text
    run_sweep(SOURCES)
    assert Observation.objects.latest("id").clears


def test_a_copy_that_is_behind_still_answers_the_past(rewrite):
    past = {"kind": "offline", "start": NOW - 3 * DAY, "end": NOW - 2 * DAY}
    before = ask(**past)
    with clock.stopped_at(NOW + 3 * HOUR):
        after, paid = ask(**past), ask(kind="txn", rrn=paid_payment())
        assert (after.cause, after.confidence) == (before.cause, before.confidence)
        assert (paid.cause, paid.confidence) == ("txn.paid", "high")
        for present in (ask(kind="txn", rrn="999999999999"), ask(kind="offline", start=NOW - HOUR, end=NOW + 3 * HOUR)):
            assert (present.cause, present.confidence) == ("undetermined", "low")
            assert "behind" in present.headline
        assert next(Tracer().trace([Key(rrn="999999999999")])).verdict.cause == "undetermined"
        with pytest.raises(standing.Stale):
            Terminal.objects.filter(status="online").count()


def test_heartbeats_that_stop_while_payments_go_on_are_an_outage(rewrite):
    rewrite("UPDATE tms_terminals SET heart = datetime(heart, '-2 hours')")
    rewrite(f"DELETE FROM tms_terminal_status_logs WHERE logged_at > '{NOW - 2 * HOUR:%F %T}'")
    assert faults() == set()
