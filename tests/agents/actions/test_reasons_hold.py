"""An action runs only while the reason for it holds, and once."""

from datetime import timedelta

import pytest

from apps.agents.actions.approving import ActionRefused, approve
from apps.agents.actions.proposing import propose, roll_back
from apps.agents.incidents import lifecycle
from apps.agents.models import Action, Incident
from apps.agents.models.outcomes import Outcome
from apps.estate import models as tables
from apps.estate.facts.config.drift import drifts
from tests.support.actions import make_incident, set_mode
from tests.support.estates import NOW
from tests.support.tms import Tms, fresh

HOUR = timedelta(hours=1)


class Hung:
    """A terminal that is marked online, has been silent for three hours, and has answered a request for its log."""

    def __init__(self, tms):
        self.tms, self.serial = tms, tms.serials[0]
        tms.unheard.add(self.serial)
        tms.set([self.serial], heart=f"{NOW - 3 * HOUR:%F %T}", status="offline")
        tms.estate.register(self.serial, "T1", tms.estate.add_merchant("M1"))
        scope = {"kind": "offline", "serial_number": self.serial}
        about = {"subject_type": "terminal", "subject_ref": self.serial, "scope": scope}
        self.incident = make_incident([self.serial], "A1", domain="fleet", condition="terminal.offline", **about)
        self.incident.findings.update(raised_at=NOW - 3 * HOUR)
        set_mode("A1", "auto_low_risk")
        self.run()
        tms.estate.add(tables.RemoteLog, serial_number=self.serial, logged_at=NOW + timedelta(minutes=1))
        self.run(6)
        self.reboot = Action.objects.get(params__command="reboot")

    def run(self, minutes=0):
        self.tms.run(minutes, every=minutes or 1, turns=[self.incident])

    def sell(self, table=tables.ApprovedPayment):
        if table is tables.QrPayment:
            self.tms.estate.add(table, tid="T1", merchant_mid="M1", inserted_at=self.tms.now)
        else:
            self.tms.estate.add(table, s_tid="T1", s_mid="M1", created_at=self.tms.now)

    @property
    def sent(self):
        return [request.body.get("command", request.tool) for request in self.tms.gateway.effects][1:]


@pytest.fixture
def small(estate, gateway):
    return Tms(estate, gateway, 60)


@pytest.mark.parametrize("table", [tables.ApprovedPayment, tables.FailedPayment, tables.QrPayment])
def test_an_approved_reboot_is_not_sent_to_a_terminal_that_has_begun_to_trade(small, sam, table):
    hung = Hung(small)
    with small.present():
        approve(hung.reboot, sam)
    hung.sell(table)
    small.run()
    assert (fresh(hung.reboot).state, hung.sent) == ("withdrawn", [])
    assert "taking payments" in fresh(hung.reboot).explanation


def test_a_newer_plan_withdraws_the_reboot_for_good(small, sam):
    hung = Hung(small)
    hung.sell()
    hung.run()
    assert fresh(hung.reboot).explanation.startswith("DEC-")
    with pytest.raises(ActionRefused, match="withdrawn"):
        approve(hung.reboot, sam)
    small.run(approver=sam)
    assert hung.sent == ["reconnect"]


@pytest.mark.parametrize("is_logged", [True, False])
def test_a_rebooted_terminal_is_not_marked_offline_before_its_next_heartbeat(small, sam, is_logged):
    hung = Hung(small)
    small.run(2, every=2, approver=sam)
    small.log([hung.serial], "online") if is_logged else small.set([hung.serial], status="online")
    hung.run(2)
    assert hung.sent == ["reboot"]
    assert not Action.objects.filter(tool="mark_terminal_offline").exists()


def test_a_person_may_reboot_a_busy_terminal_knowingly(small, sam, make_user):
    hung = Hung(small)
    hung.sell()
    with small.present():
        action = propose(make_user(), "send_device_command", hung.reboot.params)
    small.run(approver=sam)
    assert ("is_idle" in hung.reboot.conditions, "is_idle" in action.conditions, hung.sent) == (True, False, ["reboot"])


@pytest.mark.parametrize(("status", "drifting"), [("running", 50), ("completed", 55), ("rolled_back", 60)])
def test_a_rollout_owns_the_application_version_of_its_terminals(estate, gateway, sam, make_user, status, drifting):
    tms = Tms(estate, gateway, 60, config_type="application", version="1.0")
    waiting = tms.push(tms.serials[:1], make_user())
    rollout = estate.add(tables.Rollout, package_id=7, status=status)["id"]
    rows = [{"config_id": rollout, "package_id": 7, "serial_number": serial} for serial in tms.serials[:10]]
    installed = {"update_result": "success", "pushed_time": NOW}
    estate.add_all(tables.DeviceUpgrade, [row | installed for row in rows[:5]])
    estate.add_all(tables.DeviceUpgrade, rows[5:])
    tms.set(tms.serials[:5], app_version="2.1")
    assert len(list(drifts())) == drifting
    tms.run(approver=sam)
    assert fresh(waiting).state == ("succeeded" if status == "rolled_back" else "withdrawn")


def test_findings_that_are_split_off_get_no_second_action(small, sam, make_user):
    set_mode("A2", "suggest")
    small.took(small.serials[20:], NOW - timedelta(days=3))
    whole = small.incident(small.serials[:12])
    small.run(turns=[whole])
    part = lifecycle.split(whole, list(whole.findings.values_list("pk", flat=True))[:3], make_user())
    small.run(turns=[whole, part])
    assert Action.objects.count() == 1
    small.run(1, approver=sam)
    assert small.pushed == dict.fromkeys(small.serials[:12], 1)


def test_of_two_approved_lists_that_overlap_each_terminal_gets_one_push(small, sam, make_user):
    small.took(small.serials[20:], NOW - timedelta(days=3))
    small.applies, olive = False, make_user()
    first, second = small.push(small.serials[:8], olive), small.push(small.serials[4:12], olive)
    small.run(1, approver=sam)
    assert small.pushed == dict.fromkeys(small.serials[:12], 1)
    assert set(fresh(second).left_out.values()) == {f"seen to by {first.ref}"}


def test_terminals_that_fall_back_from_an_old_template_get_one_push_without_steps(small, sam):
    small.took(small.serials[:30], NOW - timedelta(days=12), applies=False)
    incident = small.incident(small.serials[:30])
    small.run(2, approver=sam, turns=[incident])
    assert (small.pushed, small.steps) == (dict.fromkeys(small.serials[:30], 1), [25, 5])
    assert not incident.events.filter(kind="escalated").exists()


@pytest.mark.parametrize("answer", ["sent", "failed"])
def test_a_terminal_that_fell_back_is_pushed_again_if_a_push_comes_to_nothing(small, answer):
    small.took(small.serials[:1], NOW - timedelta(days=12), applies=False)
    incident, small.answer = small.incident(small.serials[:1]), answer
    small.run(turns=[incident])
    small.answer = "acknowledged"
    small.run(16, every=16, turns=[incident])
    assert small.steps == [1, 1]


def test_a_push_that_was_acknowledged_late_is_not_taken_for_lost(small):
    small.took(small.serials[:4], NOW - timedelta(minutes=16), applies=False)
    answered = f"UPDATE {tables.Push._meta.db_table} SET answered_at = '{NOW - timedelta(minutes=13):%F %T}'"
    small.estate.execute(tables.Push, answered)
    incident = small.incident(small.serials[:4], raised_at=NOW - timedelta(minutes=16))
    small.run(3, turns=[incident])
    assert not Action.objects.filter(tool__contains="push").exists()
    assert incident.events.filter(text__contains="need a reboot").exists()


def test_a1_reboots_in_steps_what_acknowledges_and_does_not_apply(small):
    set_mode("A1", "auto")
    small.took(small.serials[:8], NOW - HOUR, applies=False)
    small.estate.register(small.serials[0], "T1", small.estate.add_merchant("M1"))
    small.estate.add(tables.ApprovedPayment, s_tid="T1", s_mid="M1", created_at=NOW)
    small.run(turns=[small.incident(small.serials[:8], raised_at=NOW - HOUR)])
    small.run(2, turns=[Incident.objects.get(agent="A1")])
    rebooted = [request.body["serial_number"] for request in small.gateway.effects]
    assert (len(set(rebooted)), len(rebooted), Action.objects.count()) == (5, 5, 7)
    assert not Action.objects.filter(params__serial_number=small.serials[0]).exists()


@pytest.mark.parametrize("minutes", [20, 130])
def test_the_outcome_of_a_quarantine_that_is_rolled_back_says_so(small, sam, make_user, minutes):
    olive = make_user()
    quarantine = propose(olive, "quarantine_template", {"template_id": small.template_id})
    small.estate.execute(tables.Template, "UPDATE parameter_templates SET is_active = 0")
    small.run(minutes, every=minutes, approver=sam)
    with small.present():
        undoing = roll_back(olive, quarantine)
    small.estate.execute(tables.Template, "UPDATE parameter_templates SET is_active = 1")
    small.run(120, every=120, approver=sam)
    outcome = quarantine.outcomes.standing().get()
    assert (outcome.label, Outcome.objects.successful().filter(action=quarantine).exists()) == ("rolled_back", False)
    assert outcome.detail.startswith(f"{undoing.ref} rolled it back after")
