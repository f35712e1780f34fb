"""What a change may reach, and when: steps, the soak, the test of harm, and the caps."""

from datetime import timedelta

import pytest

from apps.agents.actions import blame
from apps.agents.actions.approving import ActionRefused, approve
from apps.agents.actions.executing import begin
from apps.agents.actions.outlook import outlook_of
from apps.agents.actions.proposing import propose
from apps.agents.audit import chain
from apps.agents.audit.verifying import verify
from apps.agents.incidents import lifecycle
from apps.agents.measures.gating import flaw_in
from apps.agents.models import Action
from apps.estate import models as tables
from apps.investigations.models import StoredEvidence
from apps.policy.models import Reservation
from apps.policy.switches import set_switch
from tests.support.actions import make_decision, make_incident, set_mode
from tests.support.estates import NOW
from tests.support.tms import Tms, fresh

LONG_AGO = NOW - timedelta(days=12)


def test_a_template_that_kills_after_minutes_is_stopped_by_its_first_step(tms):
    tms.kills_after = 5
    action = tms.push(tms.serials[:25], tms.incident(tms.serials[:25]))
    tms.run(14)
    action = fresh(action)
    assert (tms.steps, action.state, action.reached_count) == ([5], "withdrawn", 5)
    assert "went offline" in action.explanation
    assert Reservation.objects.count() == 5


@pytest.mark.parametrize(("kills_after", "most"), [(3, 5), (14, 15)])
def test_a_killing_template_reaches_few_though_every_push_is_approved_at_once(tms, sam, make_user, kills_after, most):
    tms.kills_after, olive = kills_after, make_user()
    for start in range(0, 390, 130):
        tms.push(tms.serials[start : start + 130], tms.incident(tms.serials[start : start + 130]))
    for serial in tms.serials[398:]:
        tms.push([serial], olive)
    tms.run(kills_after + 11, every=5 if kills_after > 10 else 7, approver=sam)
    assert len(tms.pushed) == most
    assert not Action.objects.unfinished().exists()


def test_terminals_that_die_before_they_answer_count_as_harm(tms):
    tms.kills_after, tms.answer = 1, "sent"
    action = tms.push(tms.serials[:25], tms.incident(tms.serials[:25]))
    tms.run(10, every=5)
    assert (tms.steps, fresh(action).state) == ([5], "withdrawn")


def test_terminals_that_dropped_and_came_back_prove_nothing(tms):
    tms.push(tms.serials[:25], tms.incident(tms.serials[:25]))
    tms.run(2, every=2)
    tms.log(list(tms.pushed), "offline")
    tms.now += timedelta(minutes=8)
    tms.log(list(tms.pushed), "online")
    tms.set(tms.serials, heart=f"{tms.now:%F %T}")
    tms.run(20, every=10)
    assert tms.steps == [5]


def test_an_approved_list_grows_with_its_evidence_and_may_outlast_its_approval(tms, sam):
    set_mode("A2", "auto", approval_minutes=15)
    action = tms.push(tms.serials, tms.incident(tms.serials))
    tms.run(9, every=9, approver=sam)
    assert tms.steps == [5]
    tms.run(40, every=10)
    assert (tms.steps[:4], set(tms.pushed.values()), len(tms.pushed)) == ([5, 10, 30, 90], {1}, 135 + tms.steps[4])
    tms.run(10, every=10)
    assert (fresh(action).state, len(tms.pushed), flaw_in(fresh(action))) == ("succeeded", 400, "")


def test_what_has_long_run_on_such_terminals_needs_no_steps_and_on_others_it_does(tms, sam):
    alike, others = tms.serials[0::2], tms.serials[1::2]
    tms.took(alike[:10], LONG_AGO)
    serials = alike[10:110] + others[:100]
    tms.push(serials, tms.incident(serials))
    tms.run(approver=sam)
    assert (len(tms.pushed.keys() & alike), len(tms.pushed.keys() & others)) == (100, 5)


def test_survivors_do_not_vouch_for_a_template_that_others_had_to_be_put_back_from(tms, sam):
    restored, survivors, untried = (
        tms.serials[0:60:3],
        set(tms.serials[:60]) - set(tms.serials[0:60:3]),
        tms.serials[60:99],
    )
    tms.took(restored, LONG_AGO, applies=False)
    tms.took(sorted(survivors), LONG_AGO)
    for status, minutes in (("offline", 4), ("online", 200)):
        at = LONG_AGO + timedelta(minutes=minutes)
        tms.estate.add_all(
            tables.StatusLog, [{"serial_number": s, "status": status, "logged_at": at} for s in restored]
        )
    tms.push(restored + untried, tms.incident(restored + untried))
    tms.run(10, every=10, approver=sam)
    assert tms.steps == [5, 10]


def test_the_soak_is_as_long_as_harm_has_taken_to_show(tms):
    exposure = {"kind": "template", "median_lag_minutes": 20}
    entry = {"tool": "compare_outage_with_changes", "result": {"exposures": [exposure]}}
    report = tms.blame()
    report.body["culprit"]["template_id"] += 1
    report.save()
    StoredEvidence.objects.create(investigation=report, number=1, entry=entry)
    assert (blame.soak_of("template"), blame.soak_of("package")) == (timedelta(minutes=40), timedelta(minutes=10))
    tms.push(tms.serials[:25], tms.incident(tms.serials[:25]))
    tms.run(39, every=39)
    assert tms.steps == [5]
    tms.run(1)
    assert tms.steps == [5, 10]


@pytest.mark.parametrize(("answer", "why"), [("failed", "5 of 5 terminals refused"), ("sent", "No terminal has ack")])
def test_a_first_step_that_is_refused_or_unanswered_stops_the_rest(tms, answer, why):
    tms.answer = answer
    action = tms.push(tms.serials[:20], tms.incident(tms.serials[:20]))
    tms.run(30, every=15)
    assert (tms.steps, fresh(action).state) == ([5], "failed")
    assert why in fresh(action).explanation


def test_a_kill_switch_stops_the_next_step(tms, sam):
    action = tms.push(tms.serials[:20], tms.incident(tms.serials[:20]))
    tms.run()
    set_switch(sam, "kill_all", True)
    tms.run(10, every=10)
    assert (tms.steps, fresh(action).state) == ([5], "blocked")
    assert "It went to 5 of 20 terminals." in fresh(action).explanation


def test_two_workers_cannot_both_use_the_same_room(tms):
    actions = [tms.push(serials, tms.incident(serials)) for serials in (tms.serials[:10], tms.serials[10:20])]
    outlooks = [outlook_of(action) for action in actions]
    with chain.writing():
        assert [begin(*pair) for pair in zip(actions, outlooks, strict=True)] == [True, False]


def test_a_rollout_goes_by_the_same_steps_and_the_same_test_of_harm(tms, sam, make_user):
    package = tms.estate.add(tables.Package, version="2.1")["id"]
    rollout = tms.estate.add(tables.Rollout, package_id=package, status="running", inserted_at=NOW)["id"]
    row = {"config_id": rollout, "package_id": package, "wave": 1}
    tms.estate.add_all(tables.DeviceUpgrade, [row | {"serial_number": serial} for serial in tms.serials[:50]])
    olive = make_user()
    steps = [
        propose(olive, "expand_rollout", {"rollout_id": rollout, "serial_numbers": serials})
        for serials in (tms.serials[:25], tms.serials[25:50])
    ]
    tms.run(approver=sam)
    [sent] = [request.body["serial_numbers"] for request in tms.gateway.effects]
    tms.dying = dict.fromkeys(sent, NOW + timedelta(minutes=4))
    tms.run(10, every=5)
    assert (len(sent), len(tms.gateway.effects), {fresh(each).state for each in steps}) == (5, 1, {"withdrawn"})


def test_a_newer_report_withdraws_a_push_whether_it_waits_or_is_approved(tms, sam, make_user):
    set_mode("A2", "suggest")
    waiting, unseen, approved = (tms.push(tms.serials[n : n + 100], tms.incident(tms.serials)) for n in (0, 100, 200))
    approve(approved, sam)
    report = tms.blame()
    with pytest.raises(ActionRefused, match=f"it is withdrawn. {report.ref} finds that template 1 takes"):
        approve(waiting, sam)
    with pytest.raises(ActionRefused, match=report.ref):
        tms.push(tms.serials[:1], make_user())
    tms.run()
    assert ({fresh(each).state for each in (waiting, unseen, approved)}, tms.steps) == ({"withdrawn"}, [])


def test_a_supervisor_who_releases_a_template_has_the_last_word(tms, sam, make_user):
    olive = make_user()
    tms.blame()
    tms.run(1)
    with tms.present():
        propose(olive, "release_template", {"template_id": tms.template_id})
    tms.run(approver=sam)
    tms.push(tms.serials[:20], olive)
    tms.run(approver=sam)
    assert tms.steps == [5]


def test_an_agents_request_to_quarantine_withdraws_pushes_and_a_persons_holds_them(tms, sam, make_user):
    incident, template = tms.incident(tms.serials[:9]), {"template_id": tms.template_id}
    push = tms.push(tms.serials[:9], incident)
    propose(make_user(), "quarantine_template", template)
    tms.run()
    assert (fresh(push).state, tms.steps) == ("proposed", [])
    propose(make_decision(incident), "quarantine_template", template)
    assert fresh(push).state == "withdrawn"


def test_a_call_in_doubt_is_not_repeated_once_its_template_is_blamed(tms):
    tms.gateway.script = [(502, {})]
    action = tms.push(tms.serials[:1], tms.incident(tms.serials[:1]))
    tms.run()
    tms.blame()
    tms.run(1)
    assert (fresh(action).state, len(tms.gateway.requests)) == ("unknown", 1)


@pytest.mark.parametrize("how", ["split", "merge", "drip", "reopen"])
def test_the_cap_follows_the_template_however_incidents_are_arranged(tms, make_user, how):
    olive, later = make_user(), tms.serials[25:35]
    tms.took(tms.serials[300:], LONG_AGO)
    first = tms.incident(tms.serials[: 260 if how == "split" else 25])
    tms.push(tms.serials[:25], first)
    tms.run(180, every=180)
    with tms.present():
        if how == "split":
            second = lifecycle.split(
                first, first.findings.filter(subject_ref__in=later).values_list("pk", flat=True), olive
            )
        else:
            second = tms.incident(later)
        if how == "merge":
            lifecycle.merge(first, second, olive)
        if how == "reopen":
            lifecycle.resolve(first, "Done.", olive)
    action = tms.push(later, second)
    tms.run()
    assert (len(tms.pushed), fresh(action).state, fresh(action).tier) == (25, "awaiting_approval", "T3")


def test_a_split_earns_no_new_cap_for_commands_either(tms, make_user):
    set_mode("A1", "auto", incident_cap=2)
    whole = make_incident(tms.serials[:4], agent="A1", condition="terminal.clock_skew")

    def set_clock(incident, number):
        params = {"serial_number": tms.serials[number], "command": "sync_clock"}
        action = propose(make_decision(incident), "send_device_command", params)
        tms.run()
        return fresh(action).state

    assert [set_clock(whole, 0), set_clock(whole, 1)] == ["succeeded"] * 2
    part = lifecycle.split(whole, [whole.findings.get(subject_ref=tms.serials[3]).pk], make_user())
    assert set_clock(part, 3) == "awaiting_approval"


def test_a_push_names_who_was_left_out_and_why(tms, sam, client):
    tms.took(tms.serials[300:], LONG_AGO)
    action = tms.push(tms.serials[:125], tms.incident(tms.serials[:125]))
    tms.log(tms.serials[:28], "offline")
    tms.run(approver=sam)
    action = fresh(action)
    assert (action.state, action.reached_count, tms.steps) == ("succeeded", 97, [97])
    assert action.left_out == dict.fromkeys(tms.serials[:28], "offline")
    assert "It went to 97 of 125 terminals. Left out were 28 terminals (SN0000, " in action.explanation


def test_nothing_is_sent_while_the_evidence_cannot_be_read(tms):
    action = tms.push(tms.serials[:9], tms.incident(tms.serials[:9]))
    tms.estate.drop(tables.Push)
    tms.run(2)
    assert (fresh(action).state, tms.steps) == ("proposed", [])


def test_an_action_stored_with_no_conditions_is_held_to_all_and_goes_on_in_steps(estate, gateway):
    tms = Tms(estate, gateway, 25)
    action = tms.push(tms.serials, tms.incident(tms.serials))
    bodies = [action.params | {"serial_numbers": part} for part in (tms.serials[:3], tms.serials[3:])]
    calls = [{"key": f"{action.idempotency_key}-{n}", "body": body} for n, body in enumerate(bodies, 1)]
    calls[0] |= {"attempts": 1, "result": "done", "sent_at": NOW.isoformat()}
    with chain.writing():
        chain.change(
            action, "executing", "", state="executing", executed_at=NOW, calls=calls, conditions=None, change=""
        )
    tms.kills_after = 3
    tms.deliver(tms.serials[:3])
    tms.run(12, every=4)
    assert (tms.steps, fresh(action).state, verify(None).is_intact) == ([3, 2], "withdrawn", True)
