from datetime import timedelta

from apps.agents.actions import announcing
from apps.agents.actions.approving import approve
from apps.agents.actions.executing import give_up
from apps.agents.audit.chain import entries_of
from apps.agents.audit.verifying import verify
from apps.agents.models.decisions import action_finished
from apps.core import clock
from apps.estate import models as tables
from apps.policy.models import MaintenanceWindow, Reservation
from apps.policy.switches import set_switch
from tests.support.actions import TOKEN, set_mode, settle
from tests.support.servers import free_port


def run_out(action):
    for minutes in range(0, 40, 3):
        action = settle(action, minutes=minutes)
    assert action.finished_at
    return action


def test_an_action_is_sent_once_and_announced_as_finished(drift, gateway):
    finished = []

    def note(action, **signal):
        finished.append(action.state)

    action_finished.connect(note)
    action = run_out(drift.push())
    [request] = gateway.requests
    assert (request.tool, request.body, request.authorization) == (action.tool, drift.params(), f"Bearer {TOKEN}")
    assert [entry.event for entry in entries_of(action)] == ["proposed", "executing", "succeeded"]
    assert finished == ["succeeded"]
    assert verify(None).is_intact


def test_an_unknown_result_is_repeated_with_the_same_key(drift, gateway):
    gateway.script = [gateway.perform_and_hang_up, (503, {})]
    action = settle(drift.push())
    assert (action.state, action.finished_at) == ("unknown", None)
    assert run_out(action).state == "succeeded"
    assert (len(gateway.requests), len(gateway.effects)) == (3, 1)


def test_a_result_that_stays_unknown_goes_to_a_person(drift, gateway, notices):
    gateway.script = [gateway.perform_and_hang_up] + [(401, {})] * 20
    action = run_out(drift.push())
    drift.incident.refresh_from_db()
    assert (action.state, list(notices)) == ("unknown", [f"unknown:{action.ref}"])
    assert drift.incident.escalated_at
    assert Reservation.objects.exists()
    assert drift.push() == action


def test_a_kill_switch_stops_repeats_too(drift, gateway, sam):
    gateway.script = [(502, {})]
    action = settle(drift.push())
    set_switch(sam, "kill_A2", True)
    action = run_out(action)
    assert (action.state, len(gateway.requests)) == ("unknown", 1)
    assert "kill switch" in action.explanation


def test_a_gateway_that_is_never_reached_is_a_plain_failure(drift, settings):
    settings.TMS_ACTIONS_URL = f"http://127.0.0.1:{free_port()}"
    assert run_out(drift.push()).state == "failed"
    assert not Reservation.objects.exists()


def test_three_refusals_open_the_breaker_and_escalate(drift, gateway):
    gateway.script = [(409, {"detail": "It is locked."})] * 3
    actions = [drift.push(number) for number in range(4)]
    assert [settle(action).state for action in actions] == ["failed"] * 3 + ["blocked"]
    assert "It is locked." in settle(actions[0]).explanation
    assert drift.incident.events.filter(kind="escalated").count() == 1


def test_past_the_cap_an_action_waits_as_t3(drift, gateway, sam):
    set_mode("A2", "auto", incident_cap=7)
    actions = [drift.push(number) for number in range(8)]
    last = settle(actions[-1])
    assert (len(gateway.effects), last.state, last.tier) == (7, "awaiting_approval", "T3")
    assert settle(approve(last, sam)).state == "succeeded"


def test_both_push_tools_share_five_an_hour(drift, gateway):
    assert [settle(drift.push_to_cohort(1) if n % 2 else drift.push()).state for n in range(5)] == ["succeeded"] * 5
    held = settle(drift.push_to_cohort(1), minutes=30)
    assert (held.state, held.verdict, len(gateway.effects)) == ("proposed", "hold", 5)


def test_a_window_holds_an_action_until_it_ends(drift, gateway):
    now = clock.now()
    window = {"reach": "segment", "attribute": "area", "value": "North"}
    MaintenanceWindow.objects.create(name="Mast", starts_at=now, ends_at=now + timedelta(hours=5), **window)
    action, mended = drift.push(0), drift.push(1)
    entries = entries_of(action).count()
    assert (settle(action, hours=4).state, entries_of(action).count()) == ("proposed", entries)
    drift.incident.findings.filter(subject_ref=drift.serials[1]).update(cleared_at=now)
    assert (settle(action, hours=5).state, settle(mended).state, len(gateway.effects)) == ("succeeded", "withdrawn", 1)


def test_an_estate_that_cannot_be_read_holds_the_action(drift, estate, gateway):
    action = drift.push()
    estate.execute(tables.Template, "ALTER TABLE parameter_templates RENAME TO away")
    assert (settle(action).state, gateway.requests) == ("proposed", [])
    estate.execute(tables.Template, "ALTER TABLE away RENAME TO parameter_templates")
    assert settle(action, minutes=1).state == "succeeded"


def test_a_job_that_is_given_up_ends_its_action(drift, gateway):
    action = drift.push()
    give_up(action.pk, "No worker is running.")
    assert (settle(action).explanation, gateway.requests) == ("No worker is running.", [])


def test_unattended_actions_are_told_in_an_hourly_digest(drift, sam, make_user, notices):
    drift.push(0), drift.push(1), approve(drift.push(2, make_user()), sam), settle()
    notices.clear()
    announcing.send_digests()
    assert not notices
    with clock.stopped_at(clock.now() + timedelta(hours=3)):
        announcing.send_digests()
    [digest] = notices.values()
    assert digest.startswith("2 actions ran unattended")
    assert digest.endswith("A2 trigger_config_push: 2 succeeded")
