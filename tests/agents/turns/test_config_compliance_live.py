"""From the live estate's tables, through sweeps, triage, turns and the gate, to its gateway over HTTP."""

from collections import Counter
from datetime import timedelta

import pytest

from apps.agents.actions.approving import approve
from apps.agents.models import Action, Decision, Incident, IncidentEvent
from apps.agents.turns.context import TurnContext
from apps.core import jobs, periodic
from apps.simulator.live.run import OldRules
from tests.support.actions import set_mode
from tests.support.live import start_live  # noqa: F401

STAGES = ("sweep.silence", "sweep.drift", "sweep.pushes", "agents.")


@pytest.fixture
def drill(start_live, make_user, settings, tmp_path, monkeypatch):  # noqa: F811
    settings.TILLWATCH_HOME = tmp_path
    tasks = [task for task in periodic.all_tasks() if task.name.startswith(STAGES)]
    monkeypatch.setattr(periodic, "all_tasks", lambda: tasks)
    supervisor = make_user("sam", "supervisor")

    def tick():
        with jobs.without_workers():
            periodic.run_due(strict=True)
            for action in Action.objects.awaiting_approval().filter(agent="A2"):
                approve(action, supervisor)
            jobs.drain()

    def run(kind, mode="auto", minutes=60):
        set_mode("A2", mode)
        live = start_live(old_rules=OldRules(repush=mode == "shadow"))
        template_id = live.inject(kind, strength=1).culprit["template_id"]
        live.run(tick, timedelta(minutes=3), minutes=minutes)
        pushes = live.parts.pushes
        first = {push.device: push.id for push in reversed(pushes.all) if push.template.id == template_id}
        fates = Counter(p.fate for p in pushes.all if p.template.id == template_id and p.id != first[p.device])
        behind = [d for d in pushes.drifts if d.template.id == template_id and not (d.converged_at or d.superseded_at)]
        incident = Incident.objects.get(agent="A2", subject_type="template", subject_ref=template_id)
        return incident, fates, [drift for drift in behind if drift.device.is_online]

    return run


def tools(incident):
    return [action.tool for action in TurnContext(incident).actions]


def escalations(incident):
    return " ".join(IncidentEvent.objects.filter(incident=incident, kind="escalated").values_list("text", flat=True))


def test_a_corrupt_file_is_rebuilt_before_any_push_and_the_fleet_converges(drill):
    incident, fates, behind = drill("corrupt_artifact", minutes=45)
    assert tools(incident)[:2] == ["regenerate_config_artifact", "push_config_to_cohort"]
    assert fates["applied"] > 20
    assert not fates["corrupt"]
    assert not behind
    unattended = incident.actions.filter(decided_by=None).exclude(executed_at=None)
    assert len({serial for action in unattended for serial in action.serial_numbers}) <= 25


def test_a_bad_template_is_quarantined_on_approval_and_never_pushed_again(drill):
    incident, fates, behind = drill("bad_template", minutes=21)
    assert tools(incident) == ["quarantine_template"]
    assert Action.objects.get(tool="quarantine_template").decided_by
    assert not fates
    assert not behind


def test_an_incompatible_segment_is_left_out(drill):
    incident, fates, _ = drill("incompatible_template", minutes=36)
    assert not fates["refused"]
    assert "does not suit them" in escalations(incident)


@pytest.mark.parametrize(("kind", "told"), [("stuck_queue", "queue is stuck"), ("not_applied", "need a reboot")])
def test_what_no_push_can_mend_goes_to_a_person(drill, kind, told):
    incident, fates, _ = drill(kind, minutes=36)
    assert told in escalations(incident)
    assert fates.keys() <= {"applied", "transient", "lost"}


def test_in_shadow_the_old_rule_runs_on_and_decisions_do_not_pile_up(drill):
    incident, _, _ = drill("corrupt_artifact", mode="shadow", minutes=66)
    assert set(tools(incident)) == {"regenerate_config_artifact"}
    assert incident.actions.count() <= 1
    assert not Action.objects.exclude(executed_at=None)
    assert Decision.objects.filter(incident=incident).count() <= 2 < incident.turns.count()
