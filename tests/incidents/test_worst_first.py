"""How incidents are sized, ranked, found and put into words."""

from datetime import timedelta

import pytest
from django.db.models import QuerySet

from apps.agents.actions.proposing import propose
from apps.agents.incidents import feed as feeds
from apps.agents.incidents import lifecycle, reports
from apps.agents.incidents.exporting import as_markdown
from apps.agents.incidents.lines import lines_of
from apps.agents.models import Action, Incident
from apps.agents.turns.assignments import open_assignment
from apps.core import clock, jobs
from apps.domains.rollouts.agent.watches import watch_of
from apps.sensors.conditions import Kind
from tests.support.actions import add_terminals, make_decision, make_incident
from tests.support.fleets import NOON
from tests.support.incidents import FindingFactory, IncidentFactory
from tests.support.reports import full_report, stored
from tests.support.users import logged_in, with_token


def line_of(incident, user=None):
    return lines_of(Incident.objects.filter(pk=incident.pk), user)[0]


def test_an_incident_is_sized_in_terminals_however_many_findings_each_has(feed, fleet, outage):
    area = fleet.terminals[120:240]
    feed.push(Kind.PUSH_STUCK, area)
    feed.after(40)
    assert (line_of(outage).incident.finding_count, line_of(outage).size) == (240, "120 terminals, 24 merchants")
    feed.clear(Kind.OFFLINE, area[:20])
    feed.clear(Kind.PUSH_STUCK, area[:20], qualifier="parameter")
    feed.after(1)
    assert line_of(outage).size == "100 of 120 terminals still, 20 merchants"


def test_money_is_summed_by_currency_and_follows_a_restated_finding(feed):
    for qualifier, amount, currency in (("a", "1200.50", "INR"), ("b", "3.250", "KWD"), ("c", "junk", "INR")):
        feed.report(Kind.CHECKPOINT_MISSED, ["2031-03-19"], qualifier=qualifier, amount=amount, currency=currency)
    feed.after()
    feed.report(Kind.CHECKPOINT_MISSED, ["2031-03-19"], qualifier="c", amount="99000.00", merchants=7)
    [incident] = feed.after(1)
    assert line_of(incident).size == "INR 100,200.50, KWD 3.250, 7 merchants"


def test_size_severity_and_the_need_of_a_person_all_count(db):
    expected = [
        IncidentFactory(severity="critical"),
        IncidentFactory(severity="high", reach=673, status="acknowledged"),
        IncidentFactory(severity="high", reach=6, escalated_at=clock.now()),
        IncidentFactory(severity="medium", reach=100),
        IncidentFactory(severity="high", reach=6),
        IncidentFactory(severity="high", reach=6, status="acknowledged"),
        IncidentFactory(severity="low", reach=1),
        IncidentFactory(severity="high", reach=0),
    ]
    assert list(feeds.feed(None)) == expected


def test_home_never_leaves_out_the_largest(make_user):
    IncidentFactory(severity="high", reach=673, terminals=673, terminals_still=673)
    IncidentFactory.create_batch(6, severity="critical")
    assert "673 terminals" in logged_in(make_user()).get("/agents/").text


def test_a_row_gives_the_cause_and_the_next_step_but_not_to_a_merchant(estate, make_user):
    incident, report = IncidentFactory(mid="M1"), full_report()
    assert (line_of(incident).cause, line_of(incident).next_step) == (
        "Not investigated.",
        "Acknowledge it, and investigate it.",
    )
    incident.investigations.add(stored(report))
    line = line_of(incident)
    assert (line.cause.endswith(report.headline), line.next_step) == (True, report.suggested_actions[0].description)
    lifecycle.escalate(incident, "Shop 2 has the same.")
    assert (line_of(incident).next_step, line_of(incident).needs_person) == ("Shop 2 has the same.", True)
    theirs = line_of(incident, make_user("owner", merchants=["M1"]))
    assert (theirs.cause, "Shop 2" in theirs.next_step) == ("Not investigated.", False)


@pytest.mark.parametrize(("state", "step"), [("awaiting_approval", "A supervisor"), ("awaiting_person", "Carry out")])
def test_an_action_that_waits_for_a_person_is_the_next_step_and_lifts_its_incident(estate, state, step):
    serials = add_terminals(estate, 2)
    incident, _ = (make_incident([serial], agent="A1") for serial in serials)
    action = propose(make_decision(incident), "start_remote_log_session", {"serial_number": serials[0]})
    QuerySet(Action).filter(pk=action.pk).update(state=state, finished_at=None)
    assert (line_of(incident).next_step.startswith(step), feeds.feed(None)[0]) == (True, incident)


def test_a_merged_ref_and_a_serial_in_lower_case_are_found(estate, make_user):
    user, part, whole = make_user(), FindingFactory().incident, IncidentFactory()
    lifecycle.merge(part, whole, user)
    for text in (part.ref.lower(), f" {part.subject_ref.lower()} "):
        assert list(feeds.feed(user, text=text)) == [whole]


def test_the_api_lists_a_rollouts_watch(estate, make_user):
    open_assignment(watch_of(1, 1))
    [item] = with_token(make_user()).get("/api/v1/incidents").json()["items"]
    assert (item["subject_type"], item["condition"]) == ("rollout", "")


def test_an_export_holds_what_a_review_needs_and_its_text_stays_text(feed, outage, make_user):
    olive, report = make_user(), full_report()
    outage.investigations.add(stored(report))
    lifecycle.comment(outage, olive, "<img src=x>\n# [a](http://example.com)")
    lifecycle.resolve(outage, "The mast is back.", olive)
    text = as_markdown(outage, olive)
    headings = [line for line in text.splitlines() if line.startswith("#")]
    assert headings[1:] == ["## Summary", "## Impact", "## Cause", "## Actions", "## Timeline"]
    for part in ("120 terminals, 24 merchants", "Resolution: The mast is back.", report.headline, r"olive: \<img"):
        assert part in text
    assert logged_in(olive).get(f"{outage.path}/review.md").text == text


def test_an_outage_keeps_its_cause_when_a_larger_one_follows(fleet):
    fleet.drop(fleet.where(0.8, area="Hillside"), back_after=600)
    fleet.drop(fleet.where(area="Old Port") + fleet.where(area="Mill Lane"), at=NOON + timedelta(hours=2))
    scope = {"kind": "offline", "segment": {}}
    incident = IncidentFactory(subject_type="cohort", scope=scope, started_at=NOON)
    with jobs.without_workers():
        reports.investigate(incident)
        jobs.drain()
    assert "Hillside" in line_of(incident).cause


def test_a_fleets_outage_does_not_take_the_cause_of_a_smaller_one_that_it_took_in(fleet):
    first, later = fleet.where(0.8, area="Hillside")[:30], NOON + timedelta(minutes=35)
    rest = [terminal for terminal in fleet.terminals if terminal not in first]
    fleet.drop(first, back_after=600)
    fleet.drop(rest, at=later, over=3, back_after=600)
    incident = IncidentFactory(subject_type="fleet", scope={"kind": "offline"}, started_at=NOON)
    for at in (NOON, later, later):
        FindingFactory(incident=incident, condition=Kind.OFFLINE, raised_at=at)
    with jobs.without_workers():
        reports.investigate(incident)
        jobs.drain()
    assert incident.investigations.get().cause == "offline.platform"
