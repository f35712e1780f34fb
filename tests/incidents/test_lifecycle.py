import json
import os
import subprocess
import sys

import pytest
from django.conf import settings
from django.core.exceptions import PermissionDenied

from apps.agents.incidents import lifecycle, reports
from apps.agents.incidents.lifecycle import ChangeRefused
from apps.agents.models import Incident
from apps.domains.oversight.tools.incidents import Likeness, OneIncident, find_similar_incidents, get_incident
from apps.estate.visibility import View, limited_to
from apps.sensors.conditions import Kind
from tests.support.incidents import IncidentFactory


@pytest.fixture
def olive(make_user):
    return make_user()


def test_the_timeline_says_who_did_what(estate, olive, make_user):
    incident, sam = IncidentFactory(), make_user("sam")
    for _ in range(2):
        lifecycle.acknowledge(incident, olive)
        lifecycle.assign(incident, olive, sam)
        lifecycle.escalate(incident, "The breaker opened.")
    lifecycle.resolve(incident, "Card 4111 1111 1111 1111 was stuck in it.", sam)
    lifecycle.comment(incident, olive, "Thanks.")
    assert [(event.kind, event.actor) for event in incident.timeline(olive)] == [
        ("acknowledged", "olive"),
        ("assigned", "olive"),
        ("escalated", "Fleet health (A1)"),
        ("resolved", "sam"),
        ("comment", "olive"),
    ]
    assert "1111 1111 1111" not in Incident.objects.get().resolution
    with pytest.raises(ChangeRefused, match="already resolved"):
        lifecycle.acknowledge(incident, olive)


@pytest.mark.parametrize("text", [" ", "x" * 4001, "a\x00b", "\ud800"], ids=["empty", "long", "nul", "surrogate"])
def test_what_is_not_text_is_refused(olive, text):
    for change in (lambda it: lifecycle.comment(it, olive, text), lambda it: lifecycle.resolve(it, text, olive)):
        with pytest.raises(ChangeRefused):
            change(IncidentFactory())


def test_an_auditor_changes_nothing_and_is_given_nothing(olive, make_user):
    auditor, incident = make_user("audrey", "auditor"), IncidentFactory()
    with pytest.raises(PermissionDenied):
        lifecycle.resolve(incident, "Done.", auditor)
    with pytest.raises(ChangeRefused):
        lifecycle.assign(incident, olive, auditor)


def test_resolving_what_persists_brings_no_duplicate_until_a_day_later(feed, fleet, outage, olive):
    lifecycle.resolve(outage, "The carrier knows.", olive)
    feed.report(Kind.OFFLINE, fleet.where(area="Hillside"), restated=True)
    feed.push(Kind.PUSH_STUCK, fleet.where(area="Hillside"))
    assert feed.after(1, 60, 600) == []
    [again] = feed.after(800)
    assert (again.parent, again.subject_type, again.finding_count) == (outage, "cohort", 240)


def test_what_would_have_joined_a_merged_incident_joins_the_whole(feed, outage, olive):
    feed.alert("Slow", "critical", instance="a")
    _, alert = feed.after()
    lifecycle.merge(alert, outage, olive)
    feed.alert("Slow", "critical", instance="b")
    assert [(one.severity, one.finding_count) for one in feed.after()] == [("critical", 122)]
    lifecycle.unmerge(alert, olive)
    assert [(one.severity, one.finding_count) for one in feed.after()] == [("high", 120), ("critical", 2)]
    with pytest.raises(ChangeRefused, match="itself"):
        lifecycle.merge(alert, alert, olive)


def test_an_undone_merge_stays_undone(feed, fleet, olive):
    feed.alert("MqttBrokerDown", instance="a")
    feed.report(Kind.OFFLINE, fleet.terminals)
    [whole] = feed.after(4)
    lifecycle.unmerge(whole.merged.get(), olive)
    feed.alert("MqttBrokerDown", instance="b")
    assert [incident.finding_count for incident in feed.after(1, 30)] == [2, 360]


def test_pushes_split_from_an_outage_stay_split_and_draw_their_like(feed, fleet, outage, olive):
    area = fleet.where(area="Hillside")
    feed.push(Kind.PUSH_FAILED, area[:30])
    feed.after(3)
    pushes = outage.findings.filter(condition=Kind.PUSH_FAILED).values_list("pk", flat=True)
    part = lifecycle.split(outage, pushes, olive)
    feed.push(Kind.PUSH_FAILED, area[30:40])
    assert [(one, one.agent, one.finding_count) for one in feed.after(3, 60)] == [(outage, "A1", 120), (part, "A2", 40)]


def test_a_shop_split_from_a_cohort_is_not_absorbed_again(feed, fleet, outage, olive):
    shop = outage.findings.filter(mid=fleet.terminals[120]["merchant_id"]).values_list("pk", flat=True)
    part = lifecycle.split(outage, shop, olive)
    feed.report(Kind.OFFLINE, fleet.terminals[:120] + fleet.terminals[240:])
    assert [(one.subject_type, one.size) for one in feed.after(4)] == [("merchant", 5), ("fleet", 355)]
    for ids in ([], [10**9], part.findings.values_list("pk", flat=True)):
        with pytest.raises(ChangeRefused):
            lifecycle.split(part, ids, olive)


def test_a_limited_user_sees_only_what_is_wholly_theirs(feed, fleet, outage, olive, make_user):
    mids = [fleet.terminals[index]["merchant_id"] for index in (0, 120)]
    owner = make_user("owner", merchants=mids)
    feed.report(Kind.OFFLINE, fleet.terminals[:5], ago=120)
    feed.report(Kind.OFFLINE, fleet.terminals[5:10], ago=180)
    _, theirs, neighbours = feed.after()
    assert list(Incident.objects.visible_to(owner)) == [theirs]
    with pytest.raises(Incident.DoesNotExist):
        lifecycle.comment(outage, owner, "Is this mine?")
    with pytest.raises(PermissionDenied):
        lifecycle.split(theirs, [theirs.findings.first().pk], owner)

    lifecycle.merge(neighbours, theirs, olive)
    assert theirs not in Incident.objects.visible_to(owner)
    lifecycle.unmerge(neighbours, olive)
    lifecycle.comment(theirs, olive, "Shop 1 has the same.")
    lifecycle.comment(theirs, owner, "We have no power.")
    reports.investigate(theirs, olive)
    lifecycle.resolve(theirs, "As at Shop 1.", olive)
    assert not theirs.reports(owner).exists()
    with limited_to(View(mids)):
        seen = get_incident.query(OneIncident(ref=theirs.ref))
        assert get_incident.query(OneIncident(ref=outage.ref)).incident is None
    assert [event.kind for event in seen.timeline] == ["opened", "comment"]
    assert "Shop 1" not in seen.model_dump_json()
    assert neighbours.mid not in seen.model_dump_json()


def test_precedents_match_on_the_whole_fingerprint_and_then_on_part(db):
    whole = {"failure_mode": "push.failed", "config_type": "parameter", "model": "K1"}
    others = [whole, whole | {"model": "K2"}, {"failure_mode": "push.failed"}, whole | {"failure_mode": "push.loop"}]
    exact, near, far, _ = (IncidentFactory(fingerprint=one, status="resolved", mid="1") for one in others)
    IncidentFactory(fingerprint=whole)
    asked = Likeness(ref=IncidentFactory(fingerprint=whole).ref)
    found = find_similar_incidents.query(asked).incidents
    assert [(one.ref, one.is_exact) for one in found] == [(exact.ref, True), (near.ref, False), (far.ref, False)]
    with limited_to(View(["2"])):
        assert find_similar_incidents.query(Likeness(**whole)).incidents == []


def test_concurrent_writers_on_mariadb_open_one_incident(mariadb, tmp_path):
    environment = {"DATABASE_URL": mariadb.fresh_database("racing"), "DJANGO_SETTINGS_MODULE": "config.settings"}
    command = [sys.executable, "-m", "tests.incidents.racing"]
    run = subprocess.run(command, cwd=settings.BASE_DIR, env=os.environ | environment, capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")
    assert json.loads(run.stdout) == {"incidents": [40, 40, 40], "turns": 3, "resolutions": 1}
