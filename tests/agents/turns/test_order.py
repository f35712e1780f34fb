"""What keeps one agent's actions from resting on stale or misread facts."""

from datetime import timedelta

from apps.agents.actions.approving import approve
from apps.agents.models import Action, Decision, Finding
from apps.agents.turns import plans
from apps.agents.turns.plans import Plan, Step
from apps.domains.rollouts.agent.canary import Canary
from apps.estate.facts.config.refusals import segment_push_failures
from apps.estate.facts.config.templates import OneTemplate
from apps.estate.facts.rollouts.upgrades import find_rollout
from apps.estate.models import DeviceUpgrade, Package, Rollout
from tests.support.actions import set_mode
from tests.support.deployments import DAMAGED, serial
from tests.support.estates import NOW


def test_a_terminal_that_drops_after_approval_is_sent_nothing(desk, make_user):
    set_mode("A2", "suggest")
    desk.behind({1: ["sent"], 2: ["sent"]})
    desk.turn()
    supervisor = make_user("sam", "supervisor")
    for action in Action.objects.awaiting_approval():
        approve(action, supervisor)
    desk.set_status(1, "offline")
    desk.tick(1)
    assert desk.done == [("trigger_config_push", serial(2))]


def test_refusals_of_a_damaged_file_are_not_held_against_the_template(desk):
    desk.behind(dict.fromkeys(range(100), ("failed",)), checksum=DAMAGED)
    desk.answer(0, "failed", 1)
    assert segment_push_failures(OneTemplate(template_id=desk.template_id)).terminals.failed == 1


def test_a_declined_step_is_remembered_though_its_text_was_redacted(desk, monkeypatch):
    desk.behind({1: ["sent"]})
    rule = {"group_name": "4111 1111 1111 1111", "config_type": "parameter", "version": ""}
    plans.acting_side("A2")
    monkeypatch.setitem(
        plans.planners(),
        "A2",
        plans.Planner("A2", lambda context: Plan(steps=[Step("change_group_rule", rule, "Why.", 0.9)])),
    )
    desk.turn()
    desk.turn(10)
    desk.turn(20)
    assert "set_aside" in Decision.objects.get().proposed_actions[0]


def test_stray_failures_that_are_retried_together_do_not_look_like_a_late_fault(desk):
    desk.behind({1: ["sent"]})
    sent, stray = NOW - timedelta(hours=9), range(5, 100, 14)
    package = desk.estate.add(Package, version="2.0")
    rollout = desk.estate.add(Rollout, package_id=package["id"], status="running", inserted_at=sent)
    row = {"config_id": rollout["id"], "package_id": package["id"], "update_result": "success"}
    rows = [row | {"serial_number": serial(each), "pushed_time": NOW if each in stray else sent} for each in range(100)]
    desk.estate.add_all(DeviceUpgrade, rows)
    data, failed_at = {"rollout_id": rollout["id"], "pushed_at": sent.isoformat()}, sent + timedelta(minutes=5)
    for each in stray:
        Finding.objects.create(condition="upgrade.failed", subject_ref=serial(each), raised_at=failed_at, data=data)
    canary = Canary(find_rollout(rollout["id"]))
    assert (canary.finished, canary.alarm) == ((7, 100), None)
