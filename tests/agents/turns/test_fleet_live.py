"""A1 and A3, from the live estate's tables to its gateway."""

from datetime import timedelta

import pytest

from apps.agents.actions.approving import approve
from apps.agents.models import Action, Incident
from apps.agents.turns.assignments import assignments
from apps.core import jobs, periodic
from apps.estate import identity
from apps.estate.models import ApprovedPayment
from apps.simulator.live.run import OldRules
from tests.support.actions import set_mode
from tests.support.live import start_live  # noqa: F401

STAGES = ("sweep.silence", "sweep.upgrades", "sweep.clocks", "agents.")


@pytest.fixture
def drill(start_live, make_user, settings, tmp_path, monkeypatch):  # noqa: F811
    settings.TILLWATCH_HOME = tmp_path
    tasks = [task for task in periodic.all_tasks() if task.name.startswith(STAGES)]
    monkeypatch.setattr(periodic, "all_tasks", lambda: tasks)
    supervisor = make_user("sam", "supervisor")

    def tick():
        with jobs.without_workers():
            periodic.run_due(strict=True)
            jobs.drain()
            for action in Action.objects.awaiting_approval():
                approve(action, supervisor)
            jobs.drain()

    def run(kind, minutes, every=5, terminals=200, meanwhile=lambda live, fault: None):
        for agent in ("A1", "A2", "A3"):
            set_mode(agent, "auto")
        live = start_live(terminals=terminals, old_rules=OldRules(repush=False, rollout_watcher=False))
        fault = live.inject(kind, strength=1)
        live.run(lambda: (meanwhile(live, fault), tick()), timedelta(minutes=every), minutes=minutes)
        return fault

    return run


def done(**filters):
    actions = Action.objects.filter(state="succeeded", **filters).order_by("pk")
    return [action.params.get("command", action.tool) for action in actions]


def test_a_hung_terminal_is_rebooted_and_a_deaf_one_gets_no_command(drill):
    fault = drill("hung", 180, every=10, terminals=400)
    [serial] = fault.serials
    assert done(incident__subject_ref=serial) == ["start_remote_log_session", "reboot"]
    assert fault.ended_by == "send_device_command"
    assert Incident.objects.filter(subject_type="terminal", agent="A1").exclude(subject_ref=serial).exists()
    assert not Action.objects.filter(tool="send_device_command").exclude(incident__subject_ref=serial).exists()


def test_a_silent_terminal_that_still_takes_payments_is_not_rebooted(drill):
    def sell(live, fault):
        [serial] = fault.serials
        tid, mid = identity.switch_chains([serial])[serial].tid, identity.owners([serial])[serial]
        out, now = live.parts.run.out, live.parts.run.now
        out.add(ApprovedPayment, s_tid=tid, s_mid=mid, total_amount=5, created_at=now)

    [serial] = drill("hung", 180, every=10, terminals=400, meanwhile=sell).serials
    assert done(incident__subject_ref=serial) == ["start_remote_log_session", "reconnect"]


def test_a_wrong_clock_is_set(drill):
    assert drill("clock_skew", 30, every=10).ended_by == "send_device_command"


def test_a_templates_outage_is_handed_to_a2_and_no_terminal_gets_a_command(drill):
    drill("template_outage", 25, terminals=400)
    [assignment] = assignments().filter(subject_type="template")
    assert (done(incident=assignment), assignment.agent, assignment.parent.agent) == (
        ["quarantine_template"],
        "A2",
        "A1",
    )
    assert not assignment.parent.actions.exists()


def test_a_sound_rollout_is_expanded_within_the_cap(drill):
    drill("good_rollout", 70, every=10)
    steps = Action.objects.filter(agent="A3")
    assert set(done(agent="A3")) == {"expand_rollout"}
    assert 0 < sum(step.device_count for step in steps if not step.decided_by) <= 25


@pytest.mark.parametrize("kind", ["bad_rollout", "release_outage"])
def test_a_bad_package_is_paused_once_and_rolled_back_on_approval(drill, kind):
    drill(kind, 30, terminals=400)
    assert done(agent="A3") == ["pause_rollout", "rollback_package"]
    assert Action.objects.get(tool="rollback_package").decided_by
