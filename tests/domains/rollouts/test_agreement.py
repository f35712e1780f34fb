"""Sweeps, the investigator, agents, pages and verifiers give one account of failed upgrades, and of drift."""

import random
from types import SimpleNamespace

import pytest

from apps.agents.measures.tallies import Window
from apps.agents.outcomes.harm import harm_to
from apps.domains import profiles
from apps.domains.config.agent.lags import read_lags
from apps.domains.config.sweeps import DRIFT
from apps.domains.config.verifiers import verify_push
from apps.domains.rollouts import measures
from apps.domains.rollouts.agent.canary import Canary
from apps.domains.rollouts.sweeps import UPGRADES
from apps.domains.rollouts.tools import get_rollout_status
from apps.domains.rollouts.verifiers import verify_upgrades
from apps.estate import models as tables
from apps.estate.facts.config.templates import find_template
from apps.estate.facts.rollouts.upgrades import find_rollout
from apps.sensors.conditions import Kind
from apps.sensors.models import Observation
from tests.support.deployments import VENDORS, Deployments, serial
from tests.support.estates import NOW
from tests.support.inquiries import call, investigate
from tests.support.sweeping import DAY, HOUR, MINUTE, swept

SENT = NOW - 6 * HOUR
STORIES = [
    [],
    ["success"],
    ["success"],
    ["failed"],
    [None],
    ["failed", "success"],
    ["failed", "failed"],
    ["failed", None],
    [None, "failed"],
    ["success", "failed"],
]


def having_sent(serials, **params):
    """What a verifier is told of an action."""
    times = dict.fromkeys(("acted_at", "since", "ended_at"), SENT)
    return SimpleNamespace(params=params, reached=dict.fromkeys(serials, SENT), now=NOW, **times)


@pytest.mark.parametrize("seed", range(3))
def test_all_agree_on_failed_upgrades(any_estate, seed):
    luck = random.Random(seed)
    Deployments(any_estate, size=90)
    package = any_estate.add(tables.Package, name="Till", version="5.0", inserted_at=SENT)["id"]
    rollout = any_estate.add(tables.Rollout, package_id=package, status="running", inserted_at=SENT)["id"]
    stories = {serial(number): luck.choice(STORIES) for number in range(90)}
    rows = []
    for name, story in stories.items():
        row = {"config_id": rollout, "package_id": package, "serial_number": name, "status": "installing"}
        row |= {"wave": luck.randint(1, 2), "update_result": None, "pushed_time": None, "finish_time": None}
        for place, result in enumerate(story):
            at = SENT + place * HOUR
            rows.append(row | {"update_result": result, "pushed_time": at, "finish_time": result and at + MINUTE})
        rows += [] if story else [row]
    luck.shuffle(rows)
    any_estate.add_all(tables.DeviceUpgrade, rows)
    first, latest = ({name: story[place] for name, story in stories.items() if story} for place in (0, -1))
    failed = {name for name, result in latest.items() if result == "failed"}
    finished = sum(map(bool, latest.values()))

    swept(UPGRADES)
    assert {row.subject_ref for row in Observation.objects.filter(kind=Kind.UPGRADE_FAILED)} == failed
    report = investigate(kind="rollout", package_id=package)
    listed = next(entry for entry in report.evidence if entry.id == report.affected.evidence_id).result
    assert {each["serial_number"] for each in listed["failed_terminals"]} == failed
    assert listed["terminals"] == {"failed": len(failed), "total": finished}
    [shown] = call(get_rollout_status, package_id=package).packages
    assert (shown.failures.share, shown.first_pushed_at) == ((len(failed), finished), SENT)
    for wave in shown.waves:
        assert call(get_rollout_status, package_id=package, wave=wave.wave).packages[0].failures == wave.failures
    assert sum(wave.failures.failed for wave in shown.waves) == len(failed)
    detail = verify_upgrades(having_sent(latest, rollout_id=rollout)).detail
    assert f"; {len(failed)} failed, and {len(latest) - finished} have not finished" in detail

    failed_first = list(first.values()).count("failed")
    assert Canary(find_rollout(rollout)).finished == (failed_first, sum(map(bool, first.values())))
    [course] = measures.courses_in(Window(NOW - DAY, NOW))
    assert (course.failed, course.devices) == (failed_first, 90)


@pytest.mark.parametrize("seed", range(3))
def test_all_agree_on_drift(any_estate, make_user, seed):
    luck, user = random.Random(seed), make_user("ana", "supervisor")
    changes = {number: {"parameter_config_version": luck.choice("1234")} for number in range(9)}
    fleet = Deployments(any_estate, size=9, changes=changes)
    model = luck.choice(list(VENDORS))
    made_for = {"1": {}, "2": {"vendor": luck.choice(["Pico", "TERN"])}, "3": {"model": model.lower()}}
    templates = {version: fleet.template(version, SENT, **fit) for version, fit in made_for.items()}
    fleet.template("4", NOW - HOUR, is_active=False)
    targets = {
        each["serial_number"]: (
            "3" if each["model"] == model else "2" if each["vendor"].lower() == made_for["2"]["vendor"].lower() else "1"
        )
        for each in fleet.terminals
    }
    behind = {
        each["serial_number"]
        for each in fleet.terminals
        if each["parameter_config_version"] != targets[each["serial_number"]]
    }
    for version, template in templates.items():
        own = {name for name, target in targets.items() if target == version}
        fleet.push(
            template, lambda each, own=own: ["acknowledged"] * (each["serial_number"] in own), applies=lambda _: False
        )
        assert {lag.serial for lag in read_lags(find_template(template["id"]), targets)} == own & behind
        detail = verify_push(having_sent(own, template_id=template["id"])).detail
        assert detail.startswith(f"{len(own - behind)} of {len(own)} ")

    swept(DRIFT)
    assert behind
    assert {row.subject_ref: row.data["version"] for row in Observation.objects.all()} == {
        name: targets[name] for name in behind
    }
    for name, version in targets.items():
        [target] = profiles.terminal(name, user).drift.targets
        assert (target.template.version, target.is_met) == (version, name not in behind)
        cause = investigate(kind="push", serial_number=name).cause
        assert cause == ("push.not_applied" if name in behind else "nothing_unusual")


def test_the_agent_and_verifiers_agree_on_who_dropped_after_installing(any_estate):
    hurt, earlier, later, closing = range(0, 32, 4), 40, 44, 48
    drops = dict.fromkeys([*hurt, closing], SENT + 5 * MINUTE) | {earlier: SENT - HOUR, later: SENT + 3 * HOUR}
    Deployments(any_estate, changes={number: {"heart": at} for number, at in drops.items()})
    closings = [{"status": "offline", "logged_at": drops[closing] - days * DAY} for days in range(1, 6)]
    any_estate.add_all(tables.StatusLog, [row | {"serial_number": serial(closing)} for row in closings])
    rollout = any_estate.add(tables.Rollout, package_id=7, status="running", inserted_at=SENT)["id"]
    row = {"config_id": rollout, "package_id": 7, "update_result": "success", "pushed_time": SENT, "finish_time": SENT}
    serials = [serial(number) for number in range(60)]
    any_estate.add_all(tables.DeviceUpgrade, [row | {"serial_number": name} for name in serials])

    canary = Canary(find_rollout(rollout))
    assert [drop.serial_number for drop in canary.dropped] == [serial(number) for number in hurt]
    assert canary.drop_alarm
    assert harm_to(serials, having_sent(serials)).detail.startswith("8 of 60 terminals went offline")
