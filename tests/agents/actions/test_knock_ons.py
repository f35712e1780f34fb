"""Actions that have the TMS send something itself: a retried job, a group's rule, a release and a resumption."""

from datetime import timedelta

import pytest

from apps.agents.actions.approving import ActionRefused, approve
from apps.agents.actions.proposing import propose
from apps.estate import models as tables
from tests.support.estates import NOW
from tests.support.tms import Tms, fresh

LONG_AGO = NOW - timedelta(days=12)


@pytest.fixture
def small(estate, gateway):
    return Tms(estate, gateway, 40)


def ask(tms, user, tool, **params):
    with tms.present():
        return propose(user, tool, params)


def retry(tms, user, serial, **args):
    job = {"queue": "parameter_push", "worker": "Push", "state": "discarded", "args": {"serial_number": serial, **args}}
    number = tms.estate.add(tables.ObanJob, **job)["id"]
    tms.jobs[number] = serial
    return ask(tms, user, "retry_job", job_id=number)


def set_rule(tms, user, group, version):
    return ask(tms, user, "change_group_rule", group_name=group, config_type="parameter", version=version)


def kill(tms, serials):
    tms.kills_after = 3
    tms.deliver(serials)
    tms.run(10, every=10)


@pytest.mark.parametrize("args", [{"template_id": 1}, {"config_type": "parameter"}])
def test_retried_push_jobs_go_in_steps_and_stop_at_harm(small, sam, make_user, args):
    small.kills_after, olive = 4, make_user()
    retries = [retry(small, olive, serial, **args) for serial in small.serials[:8]]
    small.run(10, every=10, approver=sam)
    assert sorted(fresh(each).state for each in retries) == ["succeeded"] * 5 + ["withdrawn"] * 3
    assert len(small.pushed) == 5


def test_retries_and_pushes_share_one_step_and_go_on_once_it_is_proved(small, sam, make_user):
    small.push(small.serials[:5], small.incident(small.serials[:5]))
    small.run()
    waiting = retry(small, make_user(), small.serials[5], template_id=small.template_id)
    small.run(approver=sam)
    assert (len(small.pushed), fresh(waiting).state) == (5, "approved")
    small.run(10, every=10)
    assert fresh(waiting).state == "succeeded"


def test_a_request_to_quarantine_holds_a_retried_push_too(small, sam, make_user):
    olive = make_user()
    waiting = retry(small, olive, small.serials[0], template_id=small.template_id)
    request = ask(small, olive, "quarantine_template", template_id=small.template_id)
    with small.present():
        approve(waiting, sam)
    small.run(2, every=2)
    assert (small.steps, fresh(waiting).state) == ([], "approved")
    assert fresh(waiting).explanation.startswith(f"{request.ref} asks to stop this")


@pytest.mark.parametrize("version", ["2", ""])
def test_a_group_rule_sends_only_what_one_step_may(small, sam, make_user, version):
    olive = make_user()
    for group, members in {"Cafes": small.serials[:30], "A": small.serials[30:34], "B": small.serials[34:38]}.items():
        small.set(members, group_name=group)
    with pytest.raises(ActionRefused, match="to 30 terminals at once, and the evidence so far allows 5"):
        set_rule(small, olive, "Cafes", version)
    rules = [set_rule(small, olive, group, version) for group in "AB"]
    small.run(approver=sam)
    assert [fresh(each).state for each in rules] == ["succeeded", "approved"]


def test_a_group_may_go_back_to_a_version_that_it_long_ran(small, sam, make_user):
    small.set(small.serials, group_name="Cafes")
    small.took(small.serials[:24], LONG_AGO, applies=False)
    rule = set_rule(small, make_user(), "Cafes", "2")
    small.run(approver=sam)
    assert fresh(rule).state == "succeeded"


def test_a_group_is_not_set_to_follow_a_blamed_template(small, make_user):
    small.set(small.serials[:2], group_name="Cafes")
    report = small.blame()
    with pytest.raises(ActionRefused, match=report.ref):
        set_rule(small, make_user(), "Cafes", "")


def test_a_template_is_not_released_until_the_terminals_that_took_it_are_back(small, sam, make_user):
    olive = make_user()
    release = ask(small, olive, "release_template", template_id=small.template_id)
    kill(small, small.serials[:5])
    assert fresh(release).state == "withdrawn"
    small.log(small.serials[:5], "online")
    small.run(1)
    release = ask(small, olive, "release_template", template_id=small.template_id)
    small.run(approver=sam)
    assert fresh(release).state == "succeeded"


def test_a_rollout_is_not_resumed_once_its_terminals_have_dropped(small, sam, make_user):
    package = small.estate.add(tables.Package, version="2.1")["id"]
    rollout = small.estate.add(tables.Rollout, package_id=package, status="paused", inserted_at=NOW)["id"]
    row = {"config_id": rollout, "package_id": package, "wave": 1}
    done = row | {"update_result": "success", "pushed_time": NOW, "finish_time": NOW}
    small.estate.add_all(tables.DeviceUpgrade, [done | {"serial_number": serial} for serial in small.serials[:5]])
    small.estate.add_all(tables.DeviceUpgrade, [row | {"serial_number": serial} for serial in small.serials[5:]])
    resumption = ask(small, make_user(), "resume_rollout", rollout_id=rollout)
    small.dying = dict.fromkeys(small.serials[:5], NOW + timedelta(minutes=4))
    small.now += timedelta(minutes=10)
    small.live()
    with small.present(), pytest.raises(ActionRefused, match="went offline"):
        approve(resumption, sam)
    assert not small.gateway.requests
