from datetime import datetime, timedelta

import pytest

from apps.core import clock
from apps.core.periodic import Postponed
from apps.domains.infra.tools import get_alerts, get_infra_health
from apps.domains.infra.trends import sweep_trends
from apps.estate.errors import SourceUnavailable
from apps.estate.visibility import OutOfScope
from apps.sensors.alerts.intake import take_alerts
from apps.sensors.models import Observation
from apps.tools.boundary import BadArguments
from tests.support.estates import NOW
from tests.support.inquiries import call
from tests.support.prometheus import GIB, alert, body
from tests.support.servers import free_port

HOUR = timedelta(hours=1)


@pytest.fixture(autouse=True)
def at_now(db):
    with clock.stopped_at(NOW):
        yield


def readings(signal):
    return [reading for reading in call(get_infra_health).readings if reading.signal == signal]


def test_with_no_prometheus_the_tool_says_so_and_the_sweep_rests(django_assert_num_queries):
    health = call(get_infra_health)
    assert (health.configured, health.readings) == (False, [])
    assert "No Prometheus" in health.summary()
    with django_assert_num_queries(0):
        sweep_trends()


@pytest.mark.parametrize("tool", [get_alerts, get_infra_health])
def test_refusals(tool, make_user):
    with pytest.raises(OutOfScope):
        call(tool, make_user(merchants=["M1"]))
    for arguments in ({"query": "up"}, {"start": NOW + HOUR}, {"start": NOW - timedelta(days=100)}):
        with pytest.raises(BadArguments):
            call(tool, **arguments)


def test_alerts_come_as_episodes_as_they_stood_at_the_windows_end():
    def at(hours):
        return NOW - hours * HOUR

    take_alerts(body(alert("Over", at(9)), alert("Over", at(9), at(8)), alert("Old", at(50)), alert("Late", at(1))))
    take_alerts(body(alert("Lasted", at(5)), alert("Lasted", at(5), at(1)), alert("OnlyResolved", at(4), at(3))))
    take_alerts(body(alert("Unresolved", at(30)), alert("Unresolved", at(20)), alert("Unresolved", at(20), at(19))))
    found = call(get_alerts, start=at(6), end=at(2))
    assert [(each.name, each.started_at, each.ended_at) for each in found.alerts] == [
        ("Lasted", at(5), None),
        ("Old", at(50), None),
        ("OnlyResolved", at(4), at(3)),
    ]
    assert (found.count, found.firing) == (3, 2)


def test_a_spike_nan_and_a_stale_series_are_told_apart(prometheus):
    prometheus.gauges["tms_run_queue"] = {
        "busy": lambda at: 80 if NOW - HOUR / 2 <= at < NOW - HOUR / 4 else 1,
        "nan": lambda at: "NaN",
        "spike": lambda at: 900 if at == NOW - HOUR / 2 else "+Inf" if at == NOW - HOUR / 4 else 1,
        "stale": lambda at: 1 if at <= NOW - HOUR / 2 else None,
    }
    busy, spike, stale = readings("tms_run_queue")
    assert [(episode.began_at, episode.ended_at) for episode in busy.episodes] == [(NOW - HOUR / 2, NOW - HOUR / 4)]
    assert (spike.peak, spike.episodes, spike.trend) == (900, [], None)
    assert (stale.latest, stale.last_seen_at) == (None, NOW - HOUR / 2)


def test_one_failed_query_costs_only_its_signal(prometheus):
    prometheus.replies["tms_memory"] = 422, {"status": "error", "errorType": "execution", "error": "many-to-many"}
    prometheus.replies["target"] = 200, {"status": "success", "data": {"result": []}, "warnings": ["remote read"]}
    health = call(get_infra_health)
    assert [signal.name for signal in health.signals if signal.unread] == ["tms_memory", "target"]
    assert all(words in " ".join(health.notes) for words in ("many-to-many", "no samples", "remote read"))


@pytest.mark.parametrize(
    ("reply", "words"),
    [((503, {"status": "error", "error": "query timed out"}), "timed out"), ((401, "Unauthorized"), "status was 401")],
)
def test_a_server_that_cannot_answer(prometheus, reply, words):
    prometheus.replies["tms_memory"] = reply
    with pytest.raises(SourceUnavailable, match=words):
        call(get_infra_health)


def test_an_unreachable_server_gives_away_no_credential(settings):
    settings.PROMETHEUS_URL = f"http://reader:hunter2@127.0.0.1:{free_port()}"
    with pytest.raises(SourceUnavailable, match="cannot be reached") as failure:
        call(get_infra_health)
    assert "hunter2" not in str(failure.value)


def test_the_signals_file_changes_adds_and_removes(prometheus, settings, tmp_path):
    file = settings.PROMETHEUS_SIGNALS_FILE = tmp_path / "signals.toml"
    file.write_text('tms_memory.limit = 1e9\ntarget.enabled = false\ndisk = {title="the disk", query="disk", limit=1}')
    prometheus.gauges["disk"] = {"db-1": lambda at: 0.99}
    health = call(get_infra_health)
    assert [reading.signal for reading in health.readings if reading.episodes] == ["tms_memory", "disk"]
    assert "target" not in [signal.name for signal in health.signals]
    for text, words in (("[disk", "not TOML"), ("disk = 1", "a table"), ("tms_memory.limit = 0", "tms_memory.limit")):
        file.write_text(text)
        with pytest.raises(SourceUnavailable, match=words):
            call(get_infra_health)


def test_a_trend_is_raised_once_outlasts_its_limit_and_an_outage_and_is_cleared(prometheus):
    def memory(at):  # it leaks from 3 hours ago to its limit 3 hours on, is restarted at 6, and leaks again from 9
        hours = (at - NOW) / HOUR
        return GIB * min(4, 1 + max(0, hours + 3 if hours < 6 else hours - 9) / 2)

    def after_sweep(hours):
        with clock.stopped_at(NOW + hours * HOUR):
            sweep_trends()
        return list(Observation.objects.order_by("id").values_list("clears", flat=True))

    prometheus.gauges["tms_memory"]["tms-1"] = memory
    assert after_sweep(-4) == []
    assert after_sweep(0) == after_sweep(0) == after_sweep(1) == after_sweep(5.5) == [False]
    raised = Observation.objects.get()
    assert (raised.kind, raised.subject_ref, raised.data["instance"]) == ("infra.trend", "tms_memory tms-1", "tms-1")
    assert abs(datetime.fromisoformat(raised.data["exhausted_at"]) - (NOW + 3 * HOUR)) < HOUR / 6
    prometheus.replies["tms_memory"] = 400, {"status": "error", "error": "parse error"}
    assert after_sweep(8) == [False]
    prometheus.replies["tms_memory"] = 503, "Service Unavailable"
    with pytest.raises(Postponed):
        after_sweep(8)
    prometheus.replies.clear()
    assert after_sweep(8) == after_sweep(8.5) == [False, True]
    assert after_sweep(12) == [False, True, False]
    prometheus.gauges["tms_memory"]["tms-1"] = lambda at: memory(at) if at <= NOW + 12 * HOUR else GIB
    assert after_sweep(15) == [False, True, False]  # what has come back once is given longer to come back again
    assert after_sweep(19) == [False, True, False, True]
