from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied, ValidationError

from apps.core import clock
from apps.llm.errors import LimitReached
from apps.policy import breakers, demotions
from apps.policy.admission import admit, release, rule_on
from apps.policy.changes import effect_of, update_policy
from apps.policy.meter import Meter
from apps.policy.models import Breaker, Demotion, MaintenanceWindow, PastRuling, Policy, Reservation
from apps.policy.schedules import forget_old_rulings
from apps.policy.switches import set_switch
from tests.support.proposals import NOW, approved, proposal, serials

pytestmark = pytest.mark.usefixtures("auto")
RUN, ASK = "execute", "await_approval"


def cohort(count, first=0, **fields):
    return proposal(tier="T2", devices=serials(count, first), **fields)


def later(**length):
    return clock.stopped_at(NOW + timedelta(**length))


def test_an_agent_with_no_policy_is_in_shadow_and_reserves_nothing():
    assert admit(proposal(agent="A1"), "a").verdict == "shadow"
    assert not Reservation.objects.exists()


def test_an_incident_keeps_its_cap_for_good_and_counts_a_device_once():
    assert admit(cohort(25), "a").verdict == RUN
    with later(days=3):
        forget_old_rulings()
        assert admit(cohort(3), "b").verdict == RUN
        assert admit(cohort(1, 25), "c").verdict == ASK
        assert admit(cohort(1, 25, incident="INC-2"), "d").verdict == RUN


def test_the_hourly_cap_is_shared_by_all_agents_and_counts_approved_actions():
    Policy.objects.create(agent="A1", mode="auto")
    assert admit(approved(cohort(200)), "a").verdict == RUN
    other = cohort(1, 200, agent="A1", incident="INC-2")
    with later(minutes=59):
        assert admit(other, "b").verdict == ASK
    with later(minutes=60):
        assert admit(other, "b").verdict == RUN


@pytest.mark.parametrize("aim", [{}, {"devices": (), "targets": ("job:1",)}, {"devices": ()}])
def test_a_rate_limit_counts_each_key_once_and_gets_back_what_never_ran(aim):
    push = proposal(hourly_rate_limit=2, **aim)
    assert [admit(push, key).verdict for key in "aabbc"] == [RUN] * 4 + ["hold"]
    assert admit(proposal(hourly_rate_limit=2, tool="reboot", **aim), "d").verdict == RUN
    assert admit(proposal(hourly_rate_limit=2, devices=serials(1, 9)), "e").verdict == RUN
    assert admit(proposal(hourly_rate_limit=2, tool="bulk_push", rate_pool=["push"], **aim), "f").verdict == "hold"
    release("a")
    assert admit(push, "c").verdict == RUN


def test_a_key_cannot_carry_other_devices_past_a_cap():
    admit(cohort(25), "a")
    with pytest.raises(ValueError, match="another action"):
        admit(cohort(25, 25), "a")


@pytest.mark.parametrize(("name", "verdict"), [("kill_all", "block"), ("kill_A2", "block"), ("kill_A1", RUN)])
def test_a_kill_switch_stops_what_was_approved_and_admitted(supervisor, name, verdict):
    assert admit(approved(proposal()), "a").verdict == RUN
    set_switch(supervisor, name, True)
    assert admit(approved(proposal()), "a").verdict == verdict
    set_switch(supervisor, name, False)
    assert admit(approved(proposal()), "a").verdict == RUN


def test_three_failures_in_a_row_open_a_breaker_until_a_supervisor_resets_it(supervisor):
    results = [False, False, True, False, False, False, False, True]
    assert [breakers.record_result("push", "stuck", result) for result in results] == [0, 0, 0, 0, 0, 1, 0, 0]
    assert rule_on(proposal()).verdict == "escalate"
    assert rule_on(proposal(fingerprint_key="other")).verdict == rule_on(proposal(tool="reboot")).verdict == RUN
    breakers.reset_breaker(supervisor, Breaker.objects.get())
    assert not breakers.record_result("push", "stuck", False)
    assert rule_on(proposal()).verdict == RUN


def test_a_demotion_holds_for_one_fingerprint_until_it_is_lifted(supervisor):
    assert [demotions.demote("A2", "stuck", "3 of 12 worked.") for _ in range(2)] == [True, False]
    assert (rule_on(proposal()).verdict, rule_on(proposal(fingerprint_key="other")).verdict) == (ASK, RUN)
    demotions.lift_demotion(supervisor, Demotion.objects.get())
    assert rule_on(proposal()).verdict == RUN
    assert demotions.demote("A2", "stuck", "2 of 10 worked.")
    assert rule_on(proposal()).verdict == ASK


def test_a_budget_too_small_for_the_next_request_drops_the_agent_to_shadow(supervisor):
    policy = update_policy(supervisor, "A2", provider="anthropic", daily_tokens=100)
    assert rule_on(proposal()).verdict == RUN
    with pytest.raises(LimitReached):
        Meter(policy, policy.model_choice(), "INC-1").permit(101)
    assert rule_on(proposal()).verdict == "shadow"
    update_policy(supervisor, "A2", daily_tokens=5000)
    assert rule_on(proposal()).verdict == RUN


@pytest.mark.parametrize(
    ("reach", "attribute", "inside", "outside"),
    [
        ("terminal", "", "sn0", "SN1"),
        ("merchant", "", "M1", "M2"),
        ("segment", "area", "Quay", "Hill"),
        ("agent", "", "A2", "A1"),
    ],
)
def test_a_window_holds_only_unattended_actions_on_what_it_covers(reach, attribute, inside, outside):
    push = proposal(subjects=[{"mid": "M1", "area": "Quay"}])
    times = {"starts_at": NOW, "ends_at": NOW + timedelta(hours=1)}
    MaintenanceWindow.objects.create(name="Works", reach=reach, attribute=attribute, value=outside, **times)
    assert rule_on(push).verdict == RUN
    MaintenanceWindow.objects.update(value=inside)
    assert (rule_on(push).verdict, rule_on(approved(push)).verdict) == ("hold", RUN)
    with later(hours=1):
        assert rule_on(push).verdict == RUN


def test_the_broker_is_taken_to_be_down_unless_the_caller_knows_better():
    assert rule_on(proposal(needs_broker=True)).verdict == "hold"
    assert rule_on(proposal(needs_broker=True), broker_is_healthy=True).verdict == RUN


@pytest.mark.parametrize(
    "change",
    [
        {"incident_cap": 26},
        {"hourly_cap": 201},
        {"t1_floor": 0.69},
        {"t2_floor": 0.84},
        {"t1_floor": float("nan")},
        {"mode": "yolo"},
        {"approval_minutes": 0},
        {"environment": "other"},
    ],
)
def test_a_policy_can_only_be_stricter(supervisor, change):
    with pytest.raises(ValidationError) as refusal:
        update_policy(supervisor, "A2", **change)
    assert refusal.value.message_dict.keys() == change.keys()


@pytest.mark.parametrize("who", [{"role": "operator"}, {"role": "auditor"}, {"role": "supervisor", "merchants": ["M"]}])
def test_only_a_supervisor_of_the_whole_estate_changes_limits(make_user, who):
    user = make_user(**who)
    with pytest.raises(PermissionDenied):
        update_policy(user, "A2", mode="suggest")
    with pytest.raises(PermissionDenied):
        set_switch(user, "kill_all", False)


def test_a_replay_counts_what_would_have_run_against_the_caps(auto):
    Policy.objects.update(mode="shadow")
    for number in [*range(30), 0]:
        rule_on(proposal(devices=serials(1, number)))
    assert effect_of(auto).totals == [(RUN, 0, 25), (ASK, 0, 5), ("shadow", 30, 0)]
    assert not Reservation.objects.exists()
    with later(days=31):
        forget_old_rulings()
    assert not PastRuling.objects.exists()
