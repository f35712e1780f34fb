"""From deliveries of alerts to incidents."""

from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.agents.incidents.triage import triage
from apps.agents.models import Finding, Incident, Notice
from apps.core import clock
from apps.domains.infra.agent.lapsing import lapse_alerts
from apps.sensors.alerts.episodes import as_episode, episodes_between
from apps.sensors.alerts.intake import take_alerts
from apps.sensors.models import Observation
from tests.support.cards import CARD
from tests.support.locks import estate_reads
from tests.support.prometheus import alert, body
from tests.support.users import with_token

CRITICAL = {"severity": "critical"}


def ago(minutes):
    return clock.now() - timedelta(minutes=minutes)


def post(*alerts, **envelope):
    return take_alerts(body(*alerts, **envelope))


@pytest.mark.parametrize("is_seen_between", [True, False])
def test_an_alert_that_fires_again_under_its_old_start_is_open(feed, is_seen_between):
    feed.after()
    start, end = ago(60), ago(1)
    for each in (None, end, None):
        post(alert(start=start, end=each, labels=CRITICAL))
        if is_seen_between:
            feed.after(1)
    assert [incident.severity for incident in feed.after(1)] == ["critical"]
    firing, over = map(as_episode, episodes_between(start, clock.now()))
    assert (firing.ended_at, firing.started_at > end, over.started_at, over.ended_at) == (None, True, start, end)


@pytest.mark.parametrize("later_starts", [[], [20]], ids=["with another start", "after an end that was never sent"])
def test_one_resolution_ends_an_alert(feed, later_starts):
    for start in (40, *later_starts):
        post(alert(start=ago(start)))
        assert [incident.open_count for incident in feed.after()] == [1]
    post(alert(start=ago(1), end=ago(1)))
    assert feed.after() == []


def test_a_late_copy_of_an_old_resolution_ends_nothing(feed):
    post(alert(start=ago(5)))
    post(alert(start=ago(60), end=ago(30)))
    assert len(feed.after()) == 1


def test_an_alert_lapses_only_in_silence_and_returns_with_its_next_repeat(feed):
    firing = alert(start=ago(5))
    for _ in range(5):
        post(firing)
        [first] = feed.after(24 * 60)
        lapse_alerts()
    assert (feed.after(), Observation.objects.count()) == ([first], 1)
    feed.after(2 * 24 * 60)
    lapse_alerts()
    assert feed.after() == []
    post(firing)
    assert [incident.subject_ref for incident in feed.after()] == [first.subject_ref]


@pytest.mark.parametrize(
    ("labels", "severity"),
    [
        ({"severity": "crit"}, "critical"),
        ({"priority": "P1"}, "critical"),
        ({"severity": "Sev-2"}, "high"),
        ({"severity": "puzzling"}, "medium"),
        ({"severity": "info"}, "low"),
    ],
)
def test_words_for_severity(feed, labels, severity):
    post(alert(start=ago(5), labels=labels))
    assert [incident.severity for incident in feed.after()] == [severity]


def test_grafanas_test_button_is_stored_and_opens_nothing(feed):
    assert post(alert("TestAlert", start=clock.now(), labels={"instance": "Grafana"})).accepted == 1
    feed.after()
    assert (Observation.objects.count(), Incident.objects.count()) == (1, 0)


def test_an_alert_with_no_name_takes_its_groups_or_is_told_by_its_labels(feed):
    for folder, group in (("a", {"alertname": "HeapHigh"}), ("b", {"alertname": "DiskFull"}), ("c", {}), ("d", {})):
        post(alert(start=ago(5)) | {"labels": {"folder": folder}}, commonLabels=group)
    names = [incident.subject_ref for incident in feed.after()]
    assert names == ["HeapHigh", "DiskFull", "Unnamed (folder=c)", "Unnamed (folder=d)"]


def test_a_repeat_is_one_read_and_no_write(feed, django_assert_num_queries):
    alerts = [alert(start=ago(5), labels={"instance": str(number)}) for number in range(50)]
    post(*alerts)
    with django_assert_num_queries(1):
        post(*alerts)


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from([50, 30, None]), st.booleans(), st.booleans()), min_size=1, max_size=6))
def test_the_latest_delivery_decides(feed, deliveries):
    for model in (Observation, Finding):
        model.objects.all().delete()
    feed.after()
    for start, is_resolved, is_triaged in deliveries:
        post(alert(start=start and ago(start), end=is_resolved and clock.now()))
        if is_triaged:
            triage()
    triage()
    assert Finding.objects.filter(cleared_at=None).count() == (not is_resolved)


def test_lapsing_reads_no_estate_while_it_holds_the_lock(feed, chat_room, settings):
    post(alert(start=ago(5), labels=CRITICAL))
    feed.after(4 * 24 * 60)
    Incident.objects.update(title=f"{CARD} is down")
    settings.NOTICE_URLS = [chat_room.url]
    with estate_reads() as reads:
        lapse_alerts()
    assert (set(reads), Notice.objects.filter(title__contains="has lapsed").count()) == ({False}, 1)


def test_a_long_decimal_comes_back_whole_from_the_api(feed, make_user):
    said = "Heap is at 96.91865906847195 percent"
    post(alert(start=ago(5)) | {"annotations": {"summary": said}})
    assert said in with_token(make_user()).get("/api/v1/observations?source=alertmanager").text
