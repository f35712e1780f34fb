from datetime import timedelta

import pytest

from apps.agents.incidents import lifecycle
from apps.agents.incidents.reports import investigate
from apps.agents.incidents.timeline import request_turn
from apps.agents.models import Action, Decision, Turn
from apps.agents.turns import plans, recording, running
from apps.agents.turns.plans import Plan, Step
from apps.agents.turns.queue import start_due
from apps.core import jobs
from apps.estate import models as tables
from apps.investigations.models import Investigation
from apps.investigations.service import history
from apps.playbooks import service as playbooks
from apps.policy.calibration import store_curve
from apps.policy.switches import set_switch
from tests.support.actions import make_incident, set_mode
from tests.support.cards import CARD, MASKED, with_check_digit
from tests.support.deployments import serial
from tests.support.estates import NOW
from tests.support.incidents import FindingFactory
from tests.support.locks import estate_reads

PUSH = "trigger_config_push"


@pytest.fixture
def adopt(make_user):
    def adopt(**content):
        supervisor = make_user("sam", "supervisor")
        playbook = playbooks.draft(supervisor, "ours", title="Ours", domain="config", body="Advice.", **content)
        playbooks.activate(supervisor, playbook)
        return playbook

    return adopt


def test_an_incident_has_one_turn_waiting_and_one_running(estate):
    incident, started = make_incident(), []
    request_turn(incident, "wait", NOW + timedelta(hours=1))
    request_turn(incident, "growth")
    request_turn(incident, "wait", NOW + timedelta(hours=2))
    assert list(Turn.objects.values_list("reason", "due_at")) == [("growth", NOW)]
    for _ in range(3):
        start_due(started.append)
        request_turn(incident, "outcome")
    assert len(started) == 1
    assert sorted(Turn.objects.values_list("state", flat=True)) == ["running", "waiting"]


def test_a_decision_holds_what_it_rested_on(desk, adopt):
    earlier = make_incident()
    lifecycle.resolve(earlier, "It mended itself.")
    playbook = adopt()
    incident = desk.behind({1: ["sent"]})
    store_curve("A2", [(0.88, 0.8)], 100)
    decision = desk.turn()
    [entry] = decision.proposed_actions
    assert (decision.mode, decision.provider, decision.confidence) == ("auto", "builtin", 0.8)
    assert (entry["tool"], entry["stated_confidence"], Action.objects.get().confidence) == (PUSH, 0.88, 0.8)
    assert [each["ref"] for each in decision.precedents] == [earlier.ref]
    assert [each["id"] for each in decision.playbooks] == [playbook.pk]
    report = incident.investigations.by_ref(decision.investigation_ref).report()
    assert report.evidence
    assert not history(None)
    assert report.finding[0].text in decision.evidence
    assert len(decision.input_digest) == 64
    assert decision.latency_ms


def test_a_fresh_report_is_used_again_and_a_stale_one_is_not(desk):
    incident = desk.behind(dict.fromkeys(range(120), ("failed",)))
    with jobs.without_workers():
        asked = investigate(incident)
        jobs.drain()
    assert desk.turn(1).investigation_ref == asked.ref
    assert Investigation.objects.count() == 1
    set_mode("A2", "suggest")
    assert desk.turn(10).investigation_ref != asked.ref


def test_an_attempt_that_dies_after_proposing_leaves_nothing_for_its_repeat_to_double(desk, monkeypatch):
    desk.behind({1: ["sent"], 2: ["sent"]})
    propose = recording.propose

    def dying(*arguments, **options):
        propose(*arguments, **options)
        raise SystemExit

    monkeypatch.setattr(recording, "propose", dying)
    with pytest.raises(SystemExit):
        desk.turn()
    monkeypatch.setattr(recording, "propose", propose)
    assert not (Decision.objects.exists())
    assert not (Investigation.objects.exists())
    desk.tick(0)
    assert Decision.objects.count() == 1
    assert len(desk.done) == 2


def test_shadow_records_a_plan_once_and_promotion_carries_it_out(desk):
    set_mode("A2", "shadow")
    desk.behind({1: ["sent"], 2: ["sent"]})
    desk.turn()
    reports = Investigation.objects.count()
    for hour in range(1, 4):
        desk.set_status(2, "offline" if hour % 2 else "online")
        desk.tick(60 * hour)
    assert desk.proposed == [(PUSH, 1, "shadowed")] * 2
    assert (Decision.objects.count(), Investigation.objects.count()) == (1, reports)
    assert Turn.objects.filter(state="unchanged").count() == 3
    set_mode("A2", "auto")
    desk.tick(240)
    assert desk.done == [(PUSH, serial(1))]


def test_what_a_kill_switch_blocked_is_proposed_again_only_once_it_is_lifted(desk, make_user):
    supervisor = make_user("sam", "supervisor")
    desk.behind({1: ["sent"]})
    set_switch(supervisor, "kill_A2", True)
    desk.turn()
    desk.turn(300)
    assert desk.proposed == [(PUSH, 1, "blocked")]
    set_switch(supervisor, "kill_A2", False)
    desk.turn(301)
    assert desk.done == [(PUSH, serial(1))]


def test_an_approval_that_nobody_answers_is_asked_for_three_times(desk):
    set_mode("A2", "suggest")
    desk.behind({1: ["sent"]})
    desk.turn()
    for hour in range(1, 6):
        desk.tick(61 * hour)
    assert desk.proposed == [(PUSH, 1, "expired")] * 3
    assert "Nobody answered" in desk.escalations


def test_no_agent_sends_to_a_terminal_that_another_knows_is_down(desk, monkeypatch):
    desk.behind({1: ["sent"], 2: ["sent"]})
    FindingFactory(incident__subject_ref=serial(2))
    params = {"template_id": desk.template_id, "serial_numbers": [serial(1), serial(2)]}
    blind = Plan(steps=[Step("push_config_to_cohort", params, "Blindly.", 0.95)])
    plans.acting_side("A2")
    monkeypatch.setitem(plans.planners(), "A2", plans.Planner("A2", lambda context: blind))
    desk.turn()
    assert Action.objects.get().serial_numbers == [serial(1)]
    assert Turn.objects.get(state="waiting").awaited == [serial(2)]


def test_a_source_that_fails_costs_one_turn_and_not_the_incident(desk):
    desk.behind({1: ["sent"]})
    desk.estate.drop(tables.Push)
    desk.turn()
    desk.tick(10)
    assert sorted(Turn.objects.values_list("state", flat=True)) == ["failed", "failed", "waiting"]
    assert desk.incident.events.filter(text__contains="could not finish").count() == 1


def test_a_resolved_incident_has_no_more_turns(desk):
    lifecycle.resolve(desk.behind({1: ["sent"]}), "Retired.")
    assert desk.turn() is None
    assert Turn.objects.get().state == "skipped"


@pytest.mark.parametrize(("terminals", "is_pushed"), [({"at_most": 1}, False), ({"at_least": 2}, True)])
def test_a_playbook_forbids_a_tool_where_its_preconditions_hold(desk, adopt, terminals, is_pushed):
    adopt(forbidden_tools=[PUSH], preconditions={"terminals": terminals})
    desk.behind({1: ["sent"]})
    desk.turn()
    assert (bool(desk.done), "ours v1 forbids" in desk.escalations) == (is_pushed, not is_pushed)


def test_a_recommendation_adds_only_a_step_that_the_agent_offers(desk, adopt):
    adopt(recommended_tools=["start_remote_log_session", "quarantine_template", PUSH])
    desk.behind({1: ["acknowledged"]})
    desk.turn()
    desk.turn(30)
    assert desk.proposed == [("start_remote_log_session", 1, "succeeded"), ("send_device_command", 1, "shadowed")]


def test_a_doubtful_number_is_looked_up_before_the_lock_is_taken(desk, monkeypatch):
    desk.behind({1: ["sent"]})
    desk.estate.add(tables.Terminal, serial_number=(own := with_check_digit("453900000000001")))
    plan = Plan(reasoning=[f"{own} was sent {CARD}."], escalations=[f"Look at {own}."])
    monkeypatch.setattr(running, "acting_side", lambda agent: lambda context: plan)
    with estate_reads() as reads:
        decision = desk.turn()
    assert (decision.reasoning, desk.escalations) == (f"{own} was sent {MASKED}.", f"Look at {own}.")
    assert set(reads) == {False}


def test_targets_are_resolved_before_the_lock_is_taken(desk):
    desk.behind({1: ["sent"], 2: ["sent"]})
    with estate_reads() as reads:
        desk.turn()
    assert {tool for tool, *_ in desk.proposed} == {PUSH}
    assert set(reads) == {False}
