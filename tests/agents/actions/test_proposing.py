import anyio
import pytest
from django.core.exceptions import PermissionDenied
from mcp import Client

from apps.agents.actions import recommendations
from apps.agents.actions.approving import approve, reject
from apps.agents.actions.proposing import ActionRefused, file_suggestion, propose, roll_back
from apps.agents.incidents import lifecycle
from apps.agents.models import Action, Recommendation, Turn
from apps.api.mcp.servers import server_for
from apps.core import clock
from apps.domains.config.learning import COOLDOWN
from apps.estate import models as tables
from apps.estate.visibility import OutOfScope
from apps.investigations.models import Investigation
from apps.policy import learned
from tests.support.actions import add_template, make_decision, make_incident, set_mode, settle
from tests.support.cards import CARD


@pytest.mark.parametrize(
    ("mode", "confidence", "state"),
    [
        ("shadow", 0.9, "shadowed"),
        ("suggest", 0.9, "awaiting_approval"),
        ("auto_low_risk", 0.69, "awaiting_approval"),
        ("auto_low_risk", 0.7, "succeeded"),
    ],
)
def test_the_gate_rules_and_its_question_is_kept(drift, gateway, mode, confidence, state):
    set_mode("A2", mode)
    action = settle(drift.push(confidence=confidence))
    assert (action.state, len(gateway.requests)) == (state, state == "succeeded")
    assert (action.proposal["devices"], action.limits["mode"]) == (drift.serials[:1], mode)
    assert action.reasons
    assert action.ref in drift.incident.events.last().text


def test_a_proposal_cannot_raise_its_decisions_confidence(drift):
    action = drift.push(by=make_decision(drift.incident, 0.5), confidence=1)
    assert (action.confidence, action.state) == (0.5, "awaiting_approval")


def test_an_agent_has_only_its_own_tools_and_its_incidents_subjects(drift, estate):
    decision = make_decision(make_incident(drift.serials[:1], data={"template_id": drift.template_id}))
    for tool, params, complaint in [
        ("send_device_command", {"serial_number": drift.serials[0], "command": "reboot"}, "not one of A2's tools"),
        ("run_sql", {}, "no action tool"),
        ("trigger_config_push", drift.params(1), "not about terminal"),
        ("quarantine_template", {"template_id": add_template(estate)}, "not about template"),
        ("change_group_rule", {"group_name": "Cafes", "config_type": "parameter", "version": ""}, "not about group"),
    ]:
        with pytest.raises(ActionRefused, match=complaint):
            propose(decision, tool, params)
    assert not Action.objects.exists()


def test_the_same_proposal_is_filed_once(drift, sam):
    decision = make_decision(drift.incident)
    assert drift.push(by=sam) == drift.push(by=sam)
    first = settle(drift.push(1, decision))
    assert drift.push(1, decision) == first
    assert drift.push(1) != first


def test_no_card_number_is_kept(drift, sam, make_user):
    decision = make_decision(drift.incident, reasoning=f"It showed {CARD}.", evidence=[CARD])
    params = {"serial_numbers": drift.serials[:2], "reason": f"Card {CARD}"}
    action = reject(propose(make_user(), "escalate_to_field_ops", params, rationale=CARD), sam, f"Not {CARD}")
    assert CARD not in f"{vars(decision)} {vars(action)}"


def test_only_another_supervisor_of_the_whole_estate_approves(drift, gateway, sam, make_user):
    action = drift.push(by=sam)
    for user in (sam, make_user(), make_user("ann", "auditor"), make_user("local", "supervisor", ["M1"])):
        with pytest.raises(PermissionDenied):
            approve(action, user)
    sue = make_user("sue", "supervisor")
    with pytest.raises(ActionRefused, match="not the action that you were shown"):
        approve(action, sue, binding="another")
    assert settle(action).state == "awaiting_approval"
    action = settle(approve(action, sue, "Go on.", binding=action.binding))
    assert (action.state, action.decided_by, action.note, len(gateway.effects)) == ("succeeded", sue, "Go on.", 1)
    with pytest.raises(ActionRefused, match="it is succeeded"):
        reject(action, sue)


def test_an_approval_binds_the_targets(drift, estate, gateway, sam, make_user):
    rule = {"group_name": "Cafes", "config_type": "parameter", "version": "2"}
    action = approve(propose(make_user(), "change_group_rule", rule), sam)
    assert (action.device_count, action.tier) == (30, "T3")
    estate.add(tables.Terminal, serial_number="NEWCOMER", group_name="Cafes")
    action = settle(action)
    assert (action.state, gateway.requests) == ("expired", [])
    assert "other targets" in action.explanation


def test_an_approval_falls_with_the_approvers_role(drift, gateway, sam, make_user):
    action = approve(drift.push(by=make_user()), sam)
    sam.groups.clear()
    assert (settle(action).state, gateway.requests) == ("blocked", [])


def test_what_waits_is_announced_once_then_expires_and_asks_for_a_turn(drift, gateway, sam, notices):
    set_mode("A2", "suggest", approval_minutes=60)
    decision = make_decision(drift.incident)
    waiting, approved = drift.push(0, decision), approve(drift.push(1, decision), sam)
    assert [waiting.summary in text for text in notices.values()] == [True]
    assert (settle(waiting, minutes=60).state, settle(approved).state) == ("expired", "expired")
    assert (Turn.objects.get().reason, gateway.requests) == ("expired", [])
    with pytest.raises(ActionRefused, match="Nobody approved it in time"):
        approve(waiting, sam)


def test_the_actions_of_a_resolved_incident_lapse(drift, gateway):
    queued, waiting = drift.push(0), drift.push(1, confidence=0.1)
    lifecycle.resolve(drift.incident, "It mended itself.")
    assert (settle(queued).state, settle(waiting).state, gateway.requests) == ("expired", "expired", [])
    assert not Turn.objects.exists()
    with pytest.raises(ActionRefused, match="is resolved"):
        drift.push(2)


def test_a_merchant_scope_applies(drift, estate, make_user):
    estate.register(drift.serials[0], "T1", estate.add_merchant("M1"))
    local = make_user(merchants=["M1"])
    own, _ = drift.push(0, local), drift.push(2)
    assert list(Action.objects.visible_to(local)) == [own]
    with pytest.raises(ActionRefused, match="has no terminal"):
        drift.push(1, local)
    with pytest.raises(OutOfScope):
        propose(local, "quarantine_template", {"template_id": drift.template_id})


def test_a_reports_suggestion_is_filed_with_one_click(drift, make_user):
    suggestions = [
        {"description": "Push it.", "risk_tier": "T1", "tool": "trigger_config_push", "params": drift.params()},
        {"description": "Load keys.", "risk_tier": "T4"},
    ]
    report = Investigation.objects.create(question="Why?", as_of=clock.now(), body={"suggested_actions": suggestions})
    olive = make_user()
    action = file_suggestion(olive, report, 0)
    assert (action.state, action.investigation_ref, action.proposed_by) == ("awaiting_approval", report.ref, olive)
    for index in (1, 2, -2):
        with pytest.raises(ActionRefused):
            file_suggestion(olive, report, index)
    for user in (make_user("ann", "auditor"), make_user("local", merchants=["M1"])):
        with pytest.raises(PermissionDenied):
            file_suggestion(user, report, 0)


def test_over_mcp_an_action_tool_only_files_a_proposal(transactional_db, drift, gateway, make_user):
    async def call(user):
        async with Client(server_for("tms", user)) as client:
            listed = {tool.name for tool in (await client.list_tools()).tools}
            return "trigger_config_push" in listed, await client.call_tool("trigger_config_push", drift.params())

    is_listed, answer = anyio.run(call, make_user("robot", "integration"))
    assert (is_listed, answer.structured_content["state"]) == (True, "awaiting_approval")
    is_listed, answer = anyio.run(call, make_user("ann", "auditor"))
    assert (is_listed, answer.is_error) == (False, True)
    assert (settle(Action.objects.get()).origin, gateway.requests) == ("mcp", [])


def test_a_rollback_puts_back_the_former_value_through_the_gate(estate, gateway, sam, make_user):
    set_mode("A8", "auto")
    incident, gateway.previous = make_incident(agent="A8", domain="infra"), "info"
    done = settle(propose(make_decision(incident), "set_log_level", {"level": "debug"}))
    lifecycle.resolve(incident, "Found.")
    undoing = roll_back(make_user(), done)
    assert (settle(undoing).state, settle(done).state) == ("awaiting_approval", "succeeded")
    approve(undoing, sam)
    assert (settle(done).state, gateway.effects[-1].body) == ("rolled_back", {"level": "info"})
    with pytest.raises(ActionRefused, match="succeeded"):
        roll_back(sam, done)


def test_what_has_no_inverse_or_no_former_value_is_not_rolled_back(drift, sam):
    set_mode("A8", "auto")
    decision = make_decision(make_incident(agent="A8", domain="infra"))
    with pytest.raises(ActionRefused, match="did not say what"):
        roll_back(sam, settle(propose(decision, "set_log_level", {"level": "debug"})))
    with pytest.raises(ActionRefused, match="no inverse"):
        roll_back(sam, settle(drift.push()))


def test_a_cooldown_is_tillwatchs_own_and_can_be_put_back(drift, gateway):
    def cooldown():
        return learned.value_of(COOLDOWN.name, drift.incident.fingerprint_key)

    before = cooldown()
    done = settle(propose(make_decision(drift.incident), "adjust_cooldown", {"minutes": before + 7}))
    assert cooldown() == before + 7
    settle(roll_back(make_decision(drift.incident), done))
    assert (cooldown(), gateway.requests) == (before, [])


def test_a_risk_hit_gets_a_recommendation_and_nothing_more(estate, gateway, sam, make_user):
    set_mode("A5", "auto")
    hit = estate.add(tables.RiskHit, rule_id=4, status="Hold")
    incident = make_incident(agent="A5", domain="risk", subject_type="risk_rule", subject_ref="4")
    for advice in ("needs_review", "likely_genuine"):
        params = {"hit_id": hit["id"], "advice": advice, "reason": "The rule changed."}
        settle(propose(make_decision(incident), "enrich_risk_hit", params))
    waiting = Recommendation.objects.waiting().get()
    with pytest.raises(PermissionDenied):
        recommendations.dismiss(waiting, make_user())
    decided = recommendations.decide(waiting, sam, agrees=True)
    assert (decided.advice, decided.status, gateway.requests) == ("likely_genuine", "agreed", [])
    with pytest.raises(ActionRefused, match="agreed already"):
        recommendations.dismiss(waiting, sam)
