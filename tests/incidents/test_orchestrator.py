import pytest

from apps.agents.models import Incident, Turn
from apps.core import clock, jobs
from apps.estate import models as tables
from apps.investigations.models import Investigation
from apps.policy.models import Agent, Policy
from apps.sensors.conditions import Kind

DAY = "2031-03-19"


def test_a_storm_of_800_findings_is_one_incident_and_a_second_fault_has_its_own(feed, estate):
    rows = [
        {"serial_number": f"T{n}", "area": f"Area {n // 400}", "merchant_id": f"M{n // 2}", "model": "KL"[n % 2]}
        for n in range(2000)
    ]
    terminals = estate.add_all(tables.Terminal, rows)
    for start in range(0, 400, 100):
        feed.report(Kind.OFFLINE, terminals[start : start + 100])
        feed.push(Kind.PUSH_FAILED, terminals[start : start + 100])
        feed.after(1)
    feed.push(Kind.PUSH_FAILED, terminals[1000:1040], template_id=2)
    storm, other = feed.after(1, 1, 1, 10, 60)
    assert Incident.objects.count() == 2
    assert (storm.agent, storm.finding_count, storm.turns.count()) == ("A1", 800, 1)
    assert storm.summary == "Terminals in Area 0 are offline. Found: 400 terminals offline and 400 with a failed push."
    assert (other.agent, other.subject_ref, other.finding_count, other.turns.count()) == ("A2", "2", 40, 1)


def test_two_outages_at_once_stay_apart_however_unequal(feed, estate):
    rows = [{"serial_number": f"T{n}", "area": f"Area {n // 20 if n < 400 else n // 400 + 50}"} for n in range(2400)]
    terminals = estate.add_all(tables.Terminal, rows)
    feed.report(Kind.OFFLINE, terminals[:18] + terminals[400:800], ago=5)
    assert {incident.subject_ref: incident.size for incident in feed.after()} == {"Area 51": 400, "Area 0": 18}


def test_pushes_that_were_seen_first_are_merged_into_the_outage(feed, fleet):
    area = fleet.where(area="Hillside")
    feed.push(Kind.PUSH_STUCK, area, ago=3, status="sent")
    [pushes] = feed.after()
    feed.report(Kind.OFFLINE, area, ago=10)
    [outage] = feed.after()
    pushes.refresh_from_db()
    assert (pushes.merged_into, outage.agent, outage.finding_count) == (outage, "A1", 240)


@pytest.mark.parametrize("details", [{"ago": 90}, {"ago": 3, "checksum_mismatch": True}])
def test_an_outage_does_not_explain_a_terminals_own_refusal(feed, fleet, details):
    area = fleet.where(area="Hillside")
    feed.push(Kind.PUSH_FAILED, area, **details)
    feed.report(Kind.OFFLINE, area, ago=5)
    assert [(incident.agent, incident.finding_count) for incident in feed.after()] == [("A1", 120), ("A2", 120)]


def test_drift_that_outlasts_an_outage_goes_to_its_own_agent(feed, fleet, outage):
    area = fleet.where(area="Hillside")
    feed.push(Kind.DRIFT, area)
    assert feed.after(30) == [outage]
    feed.clear(Kind.OFFLINE, area)
    feed.push(Kind.DRIFT, area[1:], clears=True)
    assert feed.after(5) == [outage]
    [drift] = feed.after(6)
    assert (drift.agent, drift.size, drift.parent) == ("A2", 1, outage)


def test_a_terminals_return_starts_a_turn(feed, fleet):
    terminal = fleet.terminals[:1]
    feed.push(Kind.DRIFT, terminal, ago=60)
    [incident] = feed.after()
    Turn.objects.all().delete()
    feed.report(Kind.OFFLINE, terminal, habitual=True)
    feed.after(600)
    assert not Turn.objects.exists()
    feed.clear(Kind.OFFLINE, terminal)
    assert feed.after() == [incident]
    assert incident.turns.get().reason == "returned"


def test_a_template_gathers_its_failures_and_is_high_only_when_they_are_many(feed, fleet):
    template_id = fleet.push(fleet.terminals)
    failing = fleet.where(0.5)
    feed.push(Kind.PUSH_FAILED, failing[:2], template_id, ago=3)
    assert [incident.subject_type for incident in feed.after()] == ["terminal"] * 2
    feed.push(Kind.PUSH_FAILED, failing[2:9], template_id, ago=3)
    [incident] = feed.after()
    assert (incident.subject_type, incident.severity, incident.size) == ("template", "low", 9)
    feed.push(Kind.PUSH_FAILED, failing[9:], template_id, ago=3)
    assert [(one, one.severity) for one in feed.after()] == [(incident, "high")]
    assert incident.reports(None).get().given_scope["template_id"] == template_id


def test_a_package_that_fails_in_one_segment_is_high(feed, fleet):
    package_id = fleet.install(fleet.terminals)
    failing = fleet.where(model="K1", area="Hillside")
    feed.report(Kind.UPGRADE_FAILED, failing, qualifier=str(package_id), package_id=package_id)
    [incident] = feed.after()
    assert (incident.agent, incident.severity, incident.fingerprint["model"]) == ("A3", "high", "K1")


def test_a_late_dump_its_job_and_its_checkpoints_are_one_incident(feed):
    feed.report(Kind.DUMP_LATE, [DAY], qualifier="switch")
    [incident] = feed.after()
    assert incident.severity == "medium"
    feed.report(Kind.JOB_FAILED, ["7"], queue="reconciliation", settlement_date=DAY)
    feed.report(Kind.QUEUE_BACKLOG, ["settlements"])
    feed.report(Kind.CHECKPOINT_MISSED, [DAY], qualifier="recon")
    feed.report(Kind.CHECKPOINT_MISSED, [DAY], qualifier="mis_generated")
    assert [(one, one.severity, one.finding_count) for one in feed.after(6)] == [(incident, "critical", 5)]
    assert str(incident.question_scope().settlement_date) == DAY


def test_a_run_is_investigated_again_when_its_checkpoint_is_missed(feed):
    for kind, checkpoint, reports in (
        (Kind.CHECKPOINT_AT_RISK, "recon", 1),
        (Kind.CHECKPOINT_MISSED, "recon", 2),
        (Kind.CHECKPOINT_MISSED, "mis_generated", 2),
    ):
        feed.report(kind, [DAY], qualifier=checkpoint)
        assert [incident.investigations.count() for incident in feed.after(1)] == [reports]


@pytest.mark.parametrize(("dump", "incidents"), [(Kind.DUMP_MALFORMED, 1), (Kind.DUMP_LATE, 2)])
def test_exceptions_join_the_day_only_if_its_dump_was_malformed(feed, dump, incidents):
    feed.report(dump, [DAY], qualifier="switch")
    feed.report(Kind.EXCEPTION_CLUSTER, [DAY], qualifier="missing_in_dump")
    assert len(feed.after()) == incidents


def test_a_broker_alert_and_a_fleet_drop_are_one_and_other_alerts_are_not(feed, fleet):
    feed.alert("TargetDown", "critical", job="mosquitto")
    feed.alert("DiskFilling", job="node")
    feed.alert("KafkaBrokerDown")
    feed.report(Kind.OFFLINE, fleet.terminals)
    assert [incident.subject_ref for incident in feed.after(4)] == ["DiskFilling", "KafkaBrokerDown", ""]
    assert Incident.objects.get(subject_ref="TargetDown").merged_into.crosses_domains


def test_a_stuck_queue_explains_unsent_pushes_only(feed, fleet):
    unsent, sent = fleet.terminals[:50], fleet.terminals[50:56]
    feed.push(Kind.PUSH_STUCK, unsent, ago=3, status="pending")
    feed.push(Kind.DRIFT, unsent, ago=20)
    feed.push(Kind.PUSH_LOOP, unsent, ago=3)
    feed.push(Kind.PUSH_STUCK, sent, template_id=2, ago=3, status="sent")
    feed.after()
    feed.report(Kind.QUEUE_BACKLOG, ["parameter_push"], ago=3)
    assert {one.subject_ref: one.finding_count for one in feed.after()} == {"parameter_push": 151, "2": 6}
    assert Incident.objects.get(subject_type="queue").question_scope().template_id == 1


def test_a_template_is_not_blamed_for_terminals_that_were_closed_or_not_yet_sent_it(feed, fleet):
    closed, waiting = fleet.terminals[:120], fleet.terminals[120:240]
    template_id = fleet.push(closed + fleet.terminals[240:])
    feed.report(Kind.OFFLINE, closed, habitual=True)
    feed.push(Kind.PUSH_STUCK, closed, template_id)
    feed.push(Kind.DRIFT, waiting, template_id)
    feed.after(15)
    feed.clear(Kind.OFFLINE, closed)
    assert [(incident.severity, incident.size) for incident in feed.after(11)] == [("low", 240)]


def test_an_alert_on_many_hosts_is_one_incident_and_joins_the_trend_that_foretold_it(feed):
    feed.report(Kind.TREND, ["memory tms-1"], signal="memory", instance="tms-1")
    feed.alert("HighMemory", "critical", instance="tms-1")
    for host in ("tms-1", "tms-2"):
        feed.alert("SlowDisk", instance=host)
    trend, disk = feed.after()
    assert (trend.severity, trend.finding_count, disk.severity, disk.finding_count) == ("critical", 2, "medium", 2)
    assert (trend.question_scope().kind, trend.question_scope().segment) == ("infra", {})


def test_odd_text_in_one_finding_stops_nothing(feed):
    feed.alert("Down\x00" + "x" * 5000, "critical")
    feed.report(Kind.JOB_FAILED, ["7"], ago=10, queue="q" * 5000, settlement_date="soon")
    alert, job = feed.after()
    assert (alert.investigations.count(), len(job.subject_ref)) == (1, 255)


def test_a_risk_flood_is_high(feed):
    feed.report(Kind.HIT_FLOOD, ["4"], hits=300, usual=3)
    [incident] = feed.after()
    assert (incident.agent, incident.severity, incident.question_scope().rule_id) == ("A5", "high", 4)


def test_the_report_of_an_outage_appears_on_it(feed, fleet):
    area = fleet.where(area="Hillside")
    fleet.drop(area, at=clock.now(), over=2, back_after=None)
    feed.report(Kind.OFFLINE, area)
    [incident] = feed.after(5)
    jobs.drain()
    report = incident.reports(None).get().report()
    assert (report.cause, report.culprit) == ("offline.network", {"area": "Hillside"})


def test_investigations_keep_to_a_daily_budget_and_the_gravest_goes_first(feed):
    Policy.objects.update_or_create(agent=Agent.ORCHESTRATOR, defaults={"daily_questions": 1})
    feed.alert("Slow", "error")
    feed.alert("Down", "critical")
    feed.alert("Odd", "warning")
    slow, down, _ = feed.after(1, 1)
    assert list(Investigation.objects.get().incidents.all()) == [down]
    assert "budget of 1 is spent" in slow.timeline(None).last().text
    feed.after(24 * 60)
    feed.alert("DownAgain", "critical")
    feed.after()
    assert Investigation.objects.count() == 2
