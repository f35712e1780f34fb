from datetime import timedelta

import pytest

from apps.agents.actions.approving import approve
from apps.agents.actions.proposing import propose
from apps.agents.models import Outcome, Review, Turn
from apps.agents.outcomes.labelling import label_due
from apps.agents.outcomes.reviews import start_waiting_reviews
from apps.agents.outcomes.verifying import verifier_of, why_unverifiable
from apps.core import jobs
from apps.estate import models as tables
from apps.policy import breakers
from apps.tools.action_contract import all_action_tools
from tests.support.actions import set_mode, settle
from tests.support.live import start_live  # noqa: F401
from tests.support.outcomes import later


def labels(action):
    return [outcome.label for outcome in action.outcomes.all()]


def test_every_tool_is_verified_or_says_why_not():
    assert [name for name in all_action_tools() if bool(verifier_of(name)) == bool(why_unverifiable(name))] == []


def test_a_push_counts_once_acknowledged_and_reported(shop):
    action = shop.push()
    shop.log(0, "acknowledged", applied=False)
    shop.look(1)
    assert labels(action) == ["", "", ""]
    shop.look(2)
    assert not Outcome.objects.conclusive()
    shop.set(0, parameter_config_version="2")
    shop.look(15)
    shop.set(0, parameter_config_version="3")
    shop.look(120, 121)
    assert labels(action) == ["no_effect", "resolved", "resolved"]
    assert shop.incident.events.filter(kind="outcome").count() == 1
    assert not Review.objects.exists()


def test_a_later_retry_s_success_is_not_credited_to_the_first_push(shop):
    first = shop.push()
    shop.log(0, "sent")
    shop.look(2, 15)
    assert Turn.objects.get().reason == "outcome"
    second = shop.push(at=20)
    shop.log(0, "acknowledged", at=20)
    shop.look(140)
    assert labels(first) == ["no_effect"] * 3
    assert labels(second) == ["resolved"] * 3
    assert "Read 2 hours after" in second.outcomes.first().detail


@pytest.mark.parametrize(
    ("others", "closes", "label"), [(0, False, "worsened"), (30, False, "resolved"), (0, True, "resolved")]
)
def test_a_drop_is_harm_only_beyond_the_usual(shop, others, closes, label):
    action = shop.push()
    shop.log(0, "acknowledged")
    for number in range(others + 1):
        shop.drop(number, at=3)
    for days in range(1, 6) if closes else ():
        shop.drop(0, at=-days * 24 * 60)
    shop.look(2, 15)
    assert labels(action) == ["resolved", label, ""]
    assert shop.incident.events.filter(kind="escalated").exists() == (label == "worsened")


def test_a_source_that_is_down_delays_the_label(shop):
    action = shop.push()
    shop.log(0, "acknowledged")
    shop.estate.execute(tables.Push, "ALTER TABLE parameter_push_logs RENAME TO away")
    shop.look(2, 15)
    assert labels(action) == ["", "", ""]
    assert action.outcomes.first().detail.startswith("Delayed.")
    shop.estate.execute(tables.Push, "ALTER TABLE away RENAME TO parameter_push_logs")
    shop.look(17)
    assert labels(action) == ["resolved", "resolved", ""]


def test_a_refused_action_has_nothing_to_verify(shop):
    shop.gateway.script = [(422, {"detail": "No."})]
    assert labels(shop.push()) == ["unverifiable"]


def test_three_verified_failures_open_the_breaker_whatever_the_gateway_said(shop):
    for place in range(3):
        assert not breakers.open_breakers()
        assert shop.push(place, at=20 * place).state == "succeeded"
        shop.log(place, "failed", at=20 * place)
        shop.look(20 * place + 2, 20 * place + 15)
    assert breakers.is_open("trigger_config_push", shop.incident.fingerprint_key)


def test_failures_among_successes_are_not_in_a_row(shop):
    for number, status in enumerate(["sent", "sent", "acknowledged", "sent"]):
        shop.push(number)
        shop.log(number, status)
    shop.look(2, 15)
    assert Outcome.objects.conclusive().filter(label="no_effect").count() == 3
    assert not breakers.open_breakers()


def test_one_review_follows_and_waits_for_the_budget(shop):
    set_mode("A7", "shadow", daily_questions=0)
    for number in range(2):
        shop.push(number)
    shop.look(2, 15, 120)
    start_waiting_reviews()
    assert Review.objects.get().is_waiting
    set_mode("A7", "shadow", daily_questions=4)
    with later(130):
        start_waiting_reviews()
        start_waiting_reviews()
    assert Review.objects.get().investigation == shop.incident.investigations.get()


def test_verifiers_read_a_live_estate(start_live, make_user, settings, tmp_path):  # noqa: F811
    settings.TILLWATCH_HOME = tmp_path
    live, olive, sam = start_live(), make_user(), make_user("sam", "supervisor")
    live.inject("bad_rollout", strength=1)
    live.run(minutes=20)
    online = list(tables.Terminal.objects.filter(status="online").values_list("serial_number", flat=True))
    template = tables.Template.objects.filter(is_active=True, config_type="parameter").first()
    fitting = tables.Terminal.objects.filter(status="online", model=template.model).last().serial_number
    rollout = {"rollout_id": tables.Rollout.objects.filter(status="running").last().pk}
    terminal = tables.Terminal.objects.get(serial_number=fitting)
    wanted = [
        ("pause_rollout", rollout, "resolved"),
        ("trigger_config_push", {"serial_number": fitting, "template_id": template.pk}, "resolved"),
        ("start_remote_log_session", {"serial_number": online[0]}, "resolved"),
        ("send_device_command", {"serial_number": online[1], "command": "reboot"}, "resolved"),
        ("mark_terminal_offline", {"serial_number": online[2]}, "resolved"),
        ("escalate_to_field_ops", {"serial_numbers": online[3:4], "reason": "Dead."}, "unverifiable"),
        (
            "change_group_rule",
            {"group_name": terminal.group_name, "config_type": "parameter", "version": ""},
            "resolved",
        ),
        ("rollback_package", rollout, "resolved"),
        ("quarantine_template", {"template_id": template.pk}, "resolved"),
        ("release_template", {"template_id": template.pk}, "resolved"),
        ("trigger_gc", {}, "unverifiable"),
    ]
    with jobs.without_workers():
        for tool, params, _ in wanted:
            assert settle(approve(propose(olive, tool, params), sam)).state == "succeeded", tool
            live.run(label_due, timedelta(minutes=3), minutes=15)
    standing = Outcome.objects.standing().select_related("action")
    assert [(each.action.tool, each.label) for each in standing] == [(tool, label) for tool, _, label in wanted]
