import pytest
from django.db import connections

from apps.domains.config.sweeps import DRIFT, PUSHES
from apps.domains.rollouts.sweeps import UPGRADES
from apps.estate import models as tables
from apps.estate.facts.config.drift import get_config_drift
from apps.estate.facts.fleet.terminals import OneTerminal
from apps.sensors.models import Observation
from tests.support.deployments import BUILT, DAMAGED, Deployments, serial
from tests.support.estates import NOW
from tests.support.sweeping import DAY, HOUR, MINUTE, change, latest, swept

A, FIRST = serial(0), {"id": 1}


def test_drift_agrees_with_the_read_tool_on_every_terminal(any_estate):
    changes = {1: {"parameter_config_version": None}, 2: {"parameter_config_version": "3", "keys_config_version": "9"}}
    fleet = Deployments(any_estate, size=12, changes=changes | {4: {"model": None}})
    fleet.template("1")
    fleet.template("3", vendor="Tern")
    fleet.template("4", vendor="Pico", model="P1")
    rival = fleet.template("1", NOW - 9 * DAY, vendor="Pico", model="P1")
    fleet.push(rival, lambda terminal: ["acknowledged"] * (terminal["serial_number"] == A), at=NOW - HOUR)
    fleet.template("9", config_type="keys_config")
    fleet.template("8", is_active=False)
    swept(DRIFT)
    expected = {
        (serial(number), target.template.config_type, target.template.template_id)
        for number in range(12)
        for target in get_config_drift(OneTerminal(serial_number=serial(number))).targets
        if not target.is_met
    }
    assert {(row.subject_ref, row.qualifier, row.data["template_id"]) for row in Observation.objects.all()} == expected
    assert len(expected) == 11 + 7


def test_the_same_drift_can_come_back_and_a_lost_column_clears_nothing(estate):
    Deployments(estate, size=1).template("2")
    assert swept(DRIFT) == [f"+config.drift {A} parameter"]
    for version, sign in (("2", "-"), ("1", "+")):
        change(estate, tables.Terminal, FIRST, parameter_config_version=version)
        assert swept(DRIFT) == [f"{sign}config.drift {A} parameter"]
    estate.drop(tables.Terminal, "parameter_config_version")
    connections["tms"].close()
    assert swept(DRIFT, NOW + HOUR) == []


@pytest.mark.parametrize(("checksum", "mismatch"), [(BUILT, False), (DAMAGED, True), ("n/a", False)])
def test_a_push_is_followed_as_its_row_changes(any_estate, checksum, mismatch):
    fleet = Deployments(any_estate, size=1)
    fleet.push(fleet.template(at=NOW), lambda terminal: ["pending"])
    assert swept(PUSHES, NOW + 14 * MINUTE) == []
    assert swept(PUSHES, NOW + 16 * MINUTE) == [f"+push.stuck {A} parameter"]
    change(any_estate, tables.Push, FIRST, status="failed", push_details={"checksum": checksum})
    assert swept(PUSHES, NOW + 17 * MINUTE) == [f"+push.failed {A} parameter", f"-push.stuck {A} parameter"]
    assert latest(clears=False).data["checksum_mismatch"] is mismatch
    assert swept(PUSHES, NOW + 5 * DAY) == []
    change(any_estate, tables.Terminal, FIRST, parameter_config_version="2")
    assert swept(PUSHES, NOW + 6 * DAY) == [f"-push.failed {A} parameter"]


def test_a_repeat_under_way_ends_nothing_and_three_make_a_loop(estate):
    fleet = Deployments(estate, size=1)
    template = fleet.template(at=NOW)
    fleet.push(template, lambda terminal: ["failed", "failed", "sent"])
    assert swept(PUSHES, NOW + 31 * MINUTE) == [f"+push.failed {A} parameter"]
    assert swept(PUSHES, NOW + 61 * MINUTE) == [f"+push.loop {A} parameter"]
    change(estate, tables.Template, template, is_active=False)
    fleet.template("1")
    assert sorted(swept(PUSHES, NOW + 62 * MINUTE)) == [f"-push.failed {A} parameter", f"-push.loop {A} parameter"]


def test_a_push_that_commits_late_is_seen_and_old_or_overtaken_ones_are_not(estate):
    fleet = Deployments(estate, size=1)
    fleet.push(fleet.template(at=NOW - 3 * DAY, config_type="emv_config"), lambda terminal: ["failed"])
    fleet.push(fleet.template("0", NOW - 3 * HOUR, name="Other"), lambda terminal: ["failed"])
    fleet.push(fleet.template("1", NOW - 2 * HOUR), lambda terminal: ["acknowledged"])
    assert swept(PUSHES) == []
    row = {"serial_number": A, "template_id": 1, "config_type": "emv_config", "version": "2", "status": "failed"}
    estate.add(tables.Push, **row, id=0, inserted_at=NOW - 5 * HOUR)
    assert swept(PUSHES) == [f"+push.failed {A} emv_config"]


def test_upgrades_fail_stall_and_end_with_their_rollout(any_estate):
    Deployments(any_estate, size=3)
    rollout = any_estate.add(tables.Rollout, package_id=7, status="running")
    row = {"config_id": rollout["id"], "package_id": 7, "wave": 1, "pushed_time": NOW}
    states = (("installing", "failed"), ("downloading", None), ("installed", "success"))
    for number, (status, result) in enumerate(states):
        any_estate.add(tables.DeviceUpgrade, **row, serial_number=serial(number), status=status, update_result=result)
    assert swept(UPGRADES) == [f"+upgrade.failed {A} 7"]
    expected = {"package_id": 7, "rollout_id": 1, "wave": 1, "step": "install", "pushed_at": NOW.isoformat()}
    assert latest().data == expected
    assert swept(UPGRADES, NOW + 61 * MINUTE) == [f"+upgrade.stalled {serial(1)} 7"]
    change(any_estate, tables.DeviceUpgrade, FIRST, update_result=None, pushed_time=NOW + 62 * MINUTE)
    assert swept(UPGRADES, NOW + 63 * MINUTE) == []
    change(any_estate, tables.DeviceUpgrade, FIRST, update_result="success")
    assert swept(UPGRADES, NOW + 64 * MINUTE) == [f"-upgrade.failed {A} 7"]
    change(any_estate, tables.Rollout, rollout, status="rolled_back")
    assert swept(UPGRADES, NOW + 65 * MINUTE) == [f"-upgrade.stalled {serial(1)} 7"]
