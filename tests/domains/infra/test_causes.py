from datetime import timedelta

import pytest

from apps.investigations.scope.subject import NeedsInput
from apps.sensors.alerts.intake import take_alerts
from tests.support.estates import NOW
from tests.support.inquiries import investigate, scope_of, verdicts
from tests.support.prometheus import GIB, alert, body

pytestmark = pytest.mark.usefixtures("db", "estate")
HOUR = timedelta(hours=1)
MEMORY, ALERT = "is the TMS running out of memory?", "why did this alert fire?"


def leaking(at):
    return GIB * (1 + max(0, (at - NOW) / HOUR + 4) / 2)


def between(first, last, value, otherwise):
    return lambda at: value if NOW - first * HOUR <= at <= NOW - last * HOUR else otherwise


def fire(name, hours_ago=0.5, **labels):
    take_alerts(body(alert(name, NOW - hours_ago * HOUR, labels=labels)))


def kind_of(question):
    try:
        return scope_of(question).kind
    except NeedsInput as unclear:
        return f"asked back: {unclear}"


@pytest.mark.parametrize(
    "question",
    [
        MEMORY,
        ALERT,
        "Why did the TmsHighMemory alert fire this morning?",
        "why did alert TargetDown fire",
        "Any alerts firing?",
        "Is the switch down?",
        "Is jPOS healthy?",
        "why is the reversal backlog growing",
        "are reversals piling up?",
        "Was the acquirer link down yesterday?",
        "is the BEAM run queue too long",
        "Is the infrastructure healthy?",
        "what is Prometheus showing",
        "is there a memory leak in the TMS",
    ],
)
def test_questions_about_the_servers(question):
    assert kind_of(question) == "infra"


@pytest.mark.parametrize(
    ("question", "kind"),
    [
        ("Why did terminals go offline yesterday, was the TMS down?", "offline"),
        ("got an alert that terminals are offline", "offline"),
        ("alert: outage yesterday at 14:00", "offline"),
        ("why so many declines yesterday? is the acquirer link down?", "payments"),
        ("why are payments timing out at the switch", "payments"),
        ("why so many reversals yesterday", "payments"),
        ("why so many fraud alerts today", "risk"),
        ("why was recon late, did the server run out of memory", "sla"),
    ],
)
def test_other_questions_keep_their_kinds(question, kind):
    assert kind_of(question) == kind


def test_a_leak_is_forecast(prometheus):
    prometheus.gauges["tms_memory"]["tms-1"] = leaking
    report = investigate(MEMORY)
    assert (report.cause, report.culprit["instance"]) == ("infra.memory_exhaustion", "tms-1")
    assert (report.confidence, report.suggested_actions[0].risk_tier) == ("medium_high", "T1")
    assert "512.0 MiB an hour" in " ".join(claim.text for claim in report.finding)


def test_a_sawtooth_is_nothing_unusual(prometheus):
    prometheus.gauges["tms_memory"]["tms-1"] = lambda at: GIB * (1 + at.timestamp() % 7000 / 3500)
    fire("Watchdog")
    assert investigate(MEMORY).cause == "nothing_unusual"


def test_another_fault_is_mentioned_and_is_not_the_answer(prometheus):
    prometheus.gauges["acquirer_link"]["north"] = between(1, 0, 0, 1)
    report = investigate(MEMORY)
    assert report.headline.startswith("Nothing was wrong with the TMS's memory")
    assert "acquirer link north has been down" in report.context[0].text


@pytest.mark.parametrize(
    ("signal", "gauge", "name", "cause"),
    [
        ("tms_memory", between(1, 0, 4 * GIB, GIB), "TMSHighMemory", "infra.memory_exhaustion"),
        ("tms_run_queue", between(1, 0, 90, 1), "beam_run_queue_long", "infra.run_queue"),
        ("reversal_backlog", between(1, 0, 900, 1), "ReversalsPending", "infra.reversal_backlog"),
        ("acquirer_link", between(1, 0, 0, 1), "AcquirerLinkDown", "infra.acquirer_link_down"),
        ("target", between(1, 0, 0, 1), "TmsDown", "infra.target_down"),
    ],
)
def test_an_alert_is_explained_by_its_own_signal(prometheus, signal, gauge, name, cause):
    prometheus.gauges[signal]["node-2"] = gauge
    fire(name, instance="node-2")
    for report in (investigate(ALERT), investigate(kind="infra", start=NOW - 2 * HOUR, end=NOW + HOUR)):
        assert (report.cause, report.culprit["instance"]) == (cause, "node-2")
        assert sorted(verdicts(report).values()) == ["refuted"] * 5 + ["supported"]


@pytest.mark.parametrize(
    ("name", "instance", "hours"),
    [("DiskFull", "tms-1", (1, 0)), ("HighMemory", "db-1", (1, 0)), ("HighMemory", "tms-1", (5, 4))],
)
def test_a_fault_of_another_signal_place_or_time_explains_no_alert(prometheus, name, instance, hours):
    prometheus.gauges["tms_memory"]["tms-1"] = between(*hours, 4 * GIB, GIB)
    fire(name, instance=instance)
    assert investigate(ALERT).cause == "undetermined"


def test_the_alert_that_is_named_is_the_one_explained(prometheus):
    prometheus.gauges["target"]["tms-1"] = between(1, 0, 0, 1)
    fire("TargetDown"), fire("CertificateExpiring")
    assert investigate("Alert CertificateExpiring is firing. Why?", kind="infra").cause == "undetermined"
    report = investigate("Alert TargetDown is firing. Why?", kind="infra")
    assert (report.cause, report.confidence) == ("infra.target_down", "high")


def test_an_alert_that_did_not_arrive_is_not_explained_by_another(prometheus):
    prometheus.gauges["target"]["tms-1"] = between(1, 0, 0, 1)
    fire("TargetDown")
    for name in ("the DiskFull alert", "the disk alert", "alert disk_full"):
        assert investigate(f"why did {name} fire?").headline.startswith("Tillwatch received no such alert")
    assert investigate("what is the cause of the latest alert?").cause == "infra.target_down"


@pytest.mark.parametrize(
    ("link", "cause"), [((2, 0), "infra.acquirer_link_down"), ((0.5, 0), "infra.reversal_backlog")]
)
def test_a_dead_link_explains_a_backlog_only_if_it_came_first(prometheus, link, cause):
    prometheus.gauges["acquirer_link"]["north"] = between(*link, 0, 1)
    prometheus.gauges["reversal_backlog"]["switch-1"] = between(1, 0, 900, 1)
    assert investigate("why is the reversal backlog so long?").cause == cause


def test_a_series_that_stopped_is_not_called_healthy(prometheus):
    prometheus.gauges["tms_memory"]["tms-1"] = between(1, 0, None, GIB)
    report = investigate(MEMORY)
    assert (report.cause, verdicts(report)["infra.memory_exhaustion"]) == ("undetermined", "untested")


def test_with_no_prometheus_the_alert_is_told_and_nothing_is_tested():
    fire("TmsHighMemory")
    report = investigate(ALERT)
    assert (report.cause, set(verdicts(report).values())) == ("undetermined", {"untested"})
    assert "TmsHighMemory" in report.finding[0].text


def test_a_merchants_user_learns_nothing(prometheus, make_user):
    fire("TmsHighMemory")
    report = investigate(ALERT, make_user(merchants=["M1"]))
    assert report.cause == "undetermined"
    assert "TmsHighMemory" not in report.model_dump_json()
