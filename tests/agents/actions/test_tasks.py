"""Acting without a gateway, or with one that lacks the tool."""

import pytest
from django.core.exceptions import PermissionDenied

from apps.agents.actions import tasks
from apps.agents.actions.proposing import ActionRefused, propose, roll_back
from apps.agents.audit.chain import entries_of
from apps.agents.audit.verifying import verify
from apps.agents.measures.gating import flaw_in
from apps.policy.models import Reservation
from apps.policy.switches import set_switch
from tests.support.tms import Tms, fresh
from tests.support.users import logged_in


@pytest.fixture
def bare(estate, gateway, settings):
    settings.TMS_ACTIONS_URL = ""
    return Tms(estate, gateway, 30)


def offered(tms, count=1):
    action = tms.push(tms.serials[:count], tms.incident(tms.serials[:count]))
    tms.run()
    return fresh(action)


def test_a_task_goes_in_steps_through_the_chain_and_is_verified_from_the_estate(bare, make_user):
    action, olive = offered(bare, 15), make_user()
    for _ in range(2):
        with bare.present():
            bare.deliver(tasks.in_hand(tasks.take(action, olive)).serials)
            tasks.report(action, olive, is_done=True)
        bare.run(5, every=5)
        with bare.present(), pytest.raises(ActionRefused, match="Do not carry out"):
            tasks.take(action, olive)
        bare.run(5, every=5)
    action = fresh(action)
    assert (bare.steps, action.state, action.outcomes.standing().get().label) == ([5, 10], "succeeded", "resolved")
    assert [entry.actor for entry in entries_of(action) if entry.event == "reported"] == [olive.username] * 2
    assert (flaw_in(action), verify(None).is_intact, bare.gateway.requests) == ("", True, [])


@pytest.mark.parametrize("status", [404, 501])
def test_a_tool_that_the_gateway_lacks_becomes_a_task(estate, gateway, sam, make_user, status):
    tms, olive, gateway.script = Tms(estate, gateway, 2), make_user(), [(status, {})]
    action = propose(olive, "set_log_level", {"level": "debug"})
    tms.run(approver=sam)
    assert fresh(action).state == "awaiting_person"
    tasks.take(action, olive)
    with pytest.raises(ActionRefused, match="cannot take these arguments"):
        tasks.report(action, olive, is_done=True, previous="loud")
    done = tasks.report(action, olive, is_done=True, previous="info")
    assert (roll_back(olive, done).params, len(gateway.requests)) == ({"level": "info"}, 1)


@pytest.mark.parametrize(("what", "state"), [("kill", "blocked"), ("blame", "withdrawn"), ("wait", "expired")])
def test_the_gate_is_asked_again_as_a_task_is_taken_on(bare, sam, what, state):
    action = offered(bare)
    {"kill": lambda: set_switch(sam, "kill_all", True), "blame": bare.blame, "wait": lambda: bare.run(240, every=240)}[
        what
    ]()
    with pytest.raises(ActionRefused, match="Do not carry out"):
        tasks.take(action, sam)
    assert (fresh(action).state, Reservation.objects.count()) == (state, 0)


def test_whoever_has_a_task_in_hand_is_told_to_stop_and_alone_reports(bare, make_user, notices):
    action, olive, otto = offered(bare), make_user(), make_user("otto")
    for user in (make_user("ann", "auditor"), make_user("local", merchants=["M1"])):
        with pytest.raises(PermissionDenied):
            tasks.take(action, user)
    tasks.take(action, olive)
    with pytest.raises(ActionRefused, match="is carrying it out"):
        tasks.take(action, otto)
    with pytest.raises(PermissionDenied):
        tasks.report(action, otto, is_done=True)
    bare.blame()
    bare.run(1)
    assert "Stop, if it is not done yet" in notices[f"called-off:{action.ref}:1"]
    assert (tasks.report(action, olive, is_done=False).state, Reservation.objects.count()) == ("failed", 0)


def test_a_task_that_nobody_reports_on_ends_unknown(bare, make_user):
    action = tasks.take(offered(bare), make_user())
    bare.run(240, every=240)
    assert (fresh(action).state, bool(fresh(action).finished_at)) == ("unknown", True)


def test_a_task_on_its_page_and_over_the_api(bare, make_user):
    action, browser = offered(bare, 9), logged_in(make_user())
    assert "Take it on" in browser.get("/agents/tasks").text
    step = browser.post(f"/api/v1/actions/{action.ref}/take").json()["step"]
    assert "these 5 devices and no other" in browser.get("/agents/tasks").text
    listed = browser.get(f"/agents/actions/{action.ref}/devices.csv?step").content.decode("utf-8-sig").split()
    assert (listed[1:], action.ref in browser.get("/api/v1/tasks").text) == (step, True)
    browser.post(f"/agents/actions/{action.ref}/report", {"result": "not_done", "note": "No access."})
    assert fresh(action).explanation.endswith("says that it was not done. No access.")
