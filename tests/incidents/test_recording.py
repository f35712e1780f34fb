from itertools import permutations

import pytest

from apps.agents.incidents.finders import finders
from apps.agents.incidents.triage import triage
from apps.agents.models import Finding
from apps.estate.models import Terminal
from apps.sensors.conditions import EVENTS, Kind, Source
from apps.sensors.models import Observation


def test_every_condition_has_an_agent():
    assert set(finders()) == set(Kind) - EVENTS


@pytest.mark.parametrize("batched", [True, False])
@pytest.mark.parametrize(("count", "is_open"), [(2, False), (3, True), (4, False)])
def test_the_order_of_arrival_does_not_matter(feed, count, is_open, batched):
    history = [{"ago": 40 - 10 * step, "clears": bool(step % 2)} for step in range(count)]
    for number, arrivals in enumerate(permutations(history)):
        for arrival in arrivals:
            feed.report(Kind.HOLDS_AGEING, [str(number)], source=Source.MQTT, **arrival)
            if not batched:
                triage()
    triage()
    assert Finding.objects.filter(cleared_at=None).count() == (number + 1 if is_open else 0)


def test_two_sensors_that_see_one_fact_make_one_finding(feed, fleet):
    for source, ago in ((Source.MQTT, 3), (Source.SWEEP, 4), (Source.MQTT, 2)):
        feed.report(Kind.OFFLINE, fleet.terminals[:1], source=source, ago=ago)
        triage()
    assert (Observation.objects.count(), Finding.objects.count()) == (3, 1)


def test_a_sweep_may_date_a_relapse_from_before_the_last_clear(feed):
    feed.report(Kind.HOLDS_AGEING, ["3"], ago=600)
    [first] = feed.after(1)
    feed.clear(Kind.HOLDS_AGEING, ["3"])
    assert feed.after(1) == []
    feed.report(Kind.HOLDS_AGEING, ["3"], ago=500)
    [second] = feed.after()
    assert second != first


def test_an_idle_triage_is_one_query(outage, django_assert_num_queries):
    with django_assert_num_queries(1):
        triage()


def test_a_storm_costs_no_query_for_each_finding(feed, fleet, django_assert_max_num_queries):
    feed.report(Kind.OFFLINE, fleet.terminals, ago=5)
    feed.push(Kind.PUSH_STUCK, fleet.terminals)
    with django_assert_max_num_queries(120):
        triage()


def test_an_estate_that_cannot_be_read_holds_up_no_alert(feed, fleet, estate):
    feed.report(Kind.OFFLINE, fleet.where(area="Hillside"), ago=5)
    feed.alert("DiskFull")
    estate.execute(Terminal, f"ALTER TABLE {Terminal._meta.db_table} RENAME TO away")
    assert [incident.subject_type for incident in feed.after()] == ["alert"]
    estate.execute(Terminal, f"ALTER TABLE away RENAME TO {Terminal._meta.db_table}")
    assert [incident.subject_type for incident in feed.after(1)] == ["alert", "cohort"]
