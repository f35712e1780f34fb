"""Undoing merges."""

import pytest
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.agents.actions.proposing import propose
from apps.agents.actions.targets import related_to
from apps.agents.incidents import lifecycle, reports
from apps.agents.models import Finding, Incident, IncidentReport, Turn
from apps.agents.turns.assignments import open_assignment
from apps.domains.rollouts.agent.watches import watch_of
from apps.sensors.conditions import Kind
from tests.support.actions import add_terminals, make_decision, make_incident

PASSING = {"updated_at", "review_at", "has_worsened", "wants_notice"}  # what only says that triage should look


@pytest.fixture
def olive(make_user):
    return make_user()


@pytest.fixture
def five(feed, fleet, olive, make_user):
    """An outage with consequences and a report, a shop, two alerts and a watch; some acknowledged, some assigned."""
    area = fleet.where(area="Hillside")
    feed.report(Kind.OFFLINE, area, ago=5)
    feed.report(Kind.OFFLINE, fleet.terminals[:5], ago=180)
    feed.push(Kind.PUSH_STUCK, area[:3])
    feed.alert("Slow", "critical")
    feed.alert("Full", "info")
    incidents = [*feed.after(1, 40), open_assignment(watch_of(1, 1))]
    for incident, user in zip(incidents[::2], (olive, make_user("sam"), make_user("kim")), strict=True):
        lifecycle.acknowledge(incident, user)
        lifecycle.assign(incident, user, user)
        reports.investigate(incident, user)
    assert Finding.objects.filter(is_consequence=True).count() == 3
    return incidents


def everything():
    incidents = [{name: row[name] for name in row.keys() - PASSING} for row in Incident.objects.order_by("pk").values()]
    return incidents, *(list(model.objects.order_by("pk").values()) for model in (Finding, IncidentReport))


@settings(max_examples=25)
@given(st.data())
def test_any_run_of_merges_undone_in_any_order_restores_every_incident(five, olive, data):
    def one_of(incidents):
        return Incident.objects.get(pk=data.draw(st.sampled_from(sorted(incidents.values_list("pk", flat=True)))))

    before, merged = everything(), Incident.objects.filter(status="merged")
    with transaction.atomic():
        for is_undoing in data.draw(st.lists(st.sampled_from([False, False, True]), min_size=2, max_size=6)):
            if merged.exists() and (is_undoing or Incident.objects.active().count() == 1):
                lifecycle.unmerge(one_of(merged), olive)
            else:
                source = one_of(Incident.objects.active())
                lifecycle.merge(source, one_of(Incident.objects.active().exclude(pk=source.pk)), olive)
        while merged.exists():
            lifecycle.unmerge(one_of(merged), olive)
        after = everything()
        transaction.set_rollback(True)
    assert after == before


def test_consequences_that_arrive_during_a_merge_leave_with_their_cause(feed, fleet, outage, olive):
    feed.alert("Slow")
    _, alert = feed.after()
    lifecycle.merge(outage, alert, olive)
    feed.push(Kind.PUSH_STUCK, fleet.where(area="Hillside")[:3])
    feed.after(1, 40)
    lifecycle.unmerge(outage, olive)
    assert [incident.finding_count for incident in feed.after(1)] == [123, 1]


def test_an_assignee_chosen_during_a_merge_stays(five, olive):
    lifecycle.merge(five[0], five[1], olive)
    lifecycle.assign(five[1], olive, olive)
    lifecycle.unmerge(five[0], olive)
    assert Incident.objects.get(pk=five[1].pk).assignee == olive


def test_a_watch_outlasts_what_it_joined_and_what_joined_it(feed, olive):
    feed.alert("Slow")
    feed.alert("Full")
    slow, full = feed.after()
    first, second = (open_assignment(watch_of(number, number)) for number in (1, 2))
    lifecycle.merge(first, slow, olive)
    lifecycle.merge(full, second, olive)
    Turn.objects.all().delete()
    feed.alert("Slow", clears=True)
    feed.alert("Full", clears=True)
    assert feed.after(1, 30) == [first, second]
    assert Turn.objects.filter(waiting_for=first.pk).exists()


def test_undoing_a_merge_earns_no_new_cap(estate, olive):
    part, whole = (make_incident([serial], agent="A1") for serial in add_terminals(estate, 2))
    lifecycle.merge(part, whole, olive)
    propose(make_decision(whole), "start_remote_log_session", {"serial_number": whole.serial_numbers()[0]})
    lifecycle.unmerge(part, olive)
    assert related_to(part) == {part.pk, whole.pk}
