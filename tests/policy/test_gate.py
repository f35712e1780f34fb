import json
from datetime import timedelta

import pytest

from apps.policy.gate import Limits, Proposal, decide
from tests.support.proposals import NOW, approved, proposal, serials

NAN = float("nan")
RUN, ASK = "execute", "await_approval"
BY_A_PERSON = {"origin": "person", "proposer": "olive", "confidence": None}


def limits(**fields):
    return Limits(**{"now": NOW, "mode": "auto", "has_gateway": True, "broker_is_healthy": True} | fields)


@pytest.mark.parametrize(
    ("mode", "verdicts"),
    [
        ("shadow", ["shadow", "shadow", "shadow", "block"]),
        ("suggest", [ASK, ASK, ASK, "block"]),
        ("auto_low_risk", [RUN, ASK, ASK, "block"]),
        ("auto", [RUN, RUN, ASK, "block"]),
    ],
)
def test_the_table_of_modes(mode, verdicts):
    assert [decide(proposal(tier=f"T{n}", confidence=1), limits(mode=mode)).verdict for n in (1, 2, 3, 4)] == verdicts


@pytest.mark.parametrize(
    ("proposed", "standing", "verdict", "words"),
    [
        ({"confidence": 0.7}, {}, RUN, "from confidence 0.70"),
        ({"confidence": 0.699}, {}, ASK, "0.699, under the 0.70"),
        ({"confidence": 0.85, "tier": "T2"}, {}, RUN, "0.85"),
        ({"confidence": 0.84, "tier": "T2"}, {}, ASK, "0.84, under the 0.85"),
        ({}, {"t1_floor": 0.95}, ASK, "under the 0.95"),
        ({"confidence": 0.5}, {"t1_floor": 0.1}, ASK, "under the 0.70"),
        ({"confidence": 0.8, "tier": "T2"}, {"t2_floor": 0.1}, ASK, "under the 0.85"),
        (BY_A_PERSON, {}, ASK, "by a person always"),
        (BY_A_PERSON | {"agent": ""}, {"mode": "shadow", "enabled": False}, ASK, "by a person always"),
        (BY_A_PERSON | {"origin": "mcp", "confidence": 1}, {"has_gateway": False}, ASK, "over MCP always"),
        ({"devices": serials(2)}, {"mode": "auto_low_risk"}, ASK, "2 devices, so it is T2"),
        ({"devices": serials(25) * 2, "tier": "T2"}, {}, RUN, "unattended"),
        ({"devices": serials(26), "tier": "T2"}, {"incident_cap": 99}, ASK, "26 devices for this incident, past"),
        ({}, {"other_devices_in_incident": 3, "incident_cap": 3}, ASK, "past the cap of 3"),
        ({}, {"other_devices_this_hour": 199}, RUN, "unattended"),
        ({}, {"other_devices_this_hour": 200, "hourly_cap": 999}, ASK, "201 devices within an hour"),
        ({"devices": (), "tier": "T2"}, {"other_devices_this_hour": 900}, RUN, "unattended"),
        ({"hourly_rate_limit": 5}, {"runs_this_hour": 4}, RUN, "unattended"),
        ({"hourly_rate_limit": 5}, {"runs_this_hour": 5}, "hold", "its limit is 5"),
        ({"needs_broker": True}, {"broker_is_healthy": False}, "hold", "broker"),
        ({}, {"broker_is_healthy": False}, RUN, "unattended"),
        ({}, {"breaker_is_open": True}, "escalate", "3 times in a row"),
        ({}, {"spent_budget": "daily token budget"}, "shadow", "spent its daily token budget"),
        ({}, {"is_demoted": True}, ASK, "demoted"),
        ({}, {"is_demoted": True, "mode": "shadow"}, "shadow", "only recorded"),
        ({}, {"enabled": False}, "block", "disabled"),
        ({}, {"all_killed": True}, "block", "all agents"),
        ({}, {"agent_killed": True}, "block", "for A2"),
        ({}, {"windows": ["Night work"]}, "hold", "Night work"),
        ({}, {"has_gateway": False}, RUN, "a person who carries it out"),
        ({"change": "template:7"}, {"other_devices_of_change": 25}, ASK, "26 devices for template 7 in a day"),
        ({}, {"has_gateway": False, "mode": "shadow"}, "shadow", "TMS_ACTIONS_URL"),
        *(({"confidence": odd}, {}, "block", "confidence") for odd in (NAN, float("inf"), -0.1, 1.1, None)),
        ({"tier": "t1"}, {}, "block", "no tier"),
        ({"origin": "model"}, {}, "block", "cannot come from"),
        ({"origin": "mcp"}, {}, "block", "who made it"),
        ({"agent": ""}, {}, "block", "no agent"),
        ({"tier": "T2"}, {"mode": "auto_low_risk"}, ASK, "In the mode “Auto, low risk”, a T2 action needs"),
        ({}, {"mode": "auto_low_risk"}, RUN, "In the mode “Auto, low risk”, a T1 action may"),
        ({}, {"mode": "AUTO"}, "block", "no mode"),
        ({}, {"t2_floor": NAN}, "block", "floor"),
        ({}, {"other_devices_this_hour": -1}, "block", "negative"),
        ({"hourly_rate_limit": -1}, {}, "block", "negative"),
    ],
)
def test_a_verdict_and_its_reason(proposed, standing, verdict, words):
    ruling = decide(proposal(**proposed), limits(**standing))
    assert ruling.verdict == verdict
    assert words in " ".join(ruling.reasons)


@pytest.mark.parametrize(
    ("approval", "standing", "verdict"),
    [
        ({}, {}, RUN),
        ({}, {"mode": "suggest", "is_demoted": True, "windows": ["Night work"]}, RUN),
        ({}, {"now": NOW + timedelta(minutes=59)}, RUN),
        ({}, {"now": NOW + timedelta(minutes=60)}, ASK),
        ({}, {"now": NOW - timedelta(hours=1)}, "block"),
        ({"approver": ""}, {}, "block"),
        ({}, {"all_killed": True}, "block"),
        ({}, {"agent_killed": True}, "block"),
        ({}, {"mode": "shadow"}, "shadow"),
        ({}, {"breaker_is_open": True}, "escalate"),
        ({}, {"has_gateway": False}, RUN),
        ({"used_at": NOW + timedelta(minutes=59)}, {"now": NOW + timedelta(hours=3)}, RUN),
        ({"used_at": NOW + timedelta(minutes=60)}, {"now": NOW + timedelta(hours=3)}, ASK),
    ],
)
def test_an_approval_past_both_caps(approval, standing, verdict):
    ruling = decide(approved(proposal(tier="T2", devices=serials(400)), **approval), limits(**standing))
    assert (ruling.verdict, ruling.tier) == (verdict, "T3")


@pytest.mark.parametrize(
    "change", [{"tool": "reboot"}, {"params": {"force": True}}, {"devices": serials(1, 1)}, {"targets": ("job:1",)}]
)
def test_an_approval_binds_exactly_what_was_seen(change):
    assert decide(approved(proposal()).model_copy(update=change), limits()).verdict == "block"


def test_nobody_approves_their_own_proposal():
    assert decide(approved(proposal(**BY_A_PERSON)), limits()).verdict == RUN
    assert decide(approved(proposal(**BY_A_PERSON), approver="Olive"), limits()).verdict == ASK


def test_every_reason_is_given_and_the_deciding_one_comes_first():
    ruling = decide(proposal(confidence=0.1), limits(has_gateway=False, breaker_is_open=True, all_killed=True))
    assert ruling.grounds == ("kill_switch", "breaker", "confidence", "no_gateway")


@pytest.mark.parametrize("proposed", [approved(proposal(params={"n": [1.5]})), proposal(confidence=NAN)])
def test_a_stored_case_gets_the_same_ruling(proposed):
    stored = json.dumps([proposed.model_dump(mode="json"), limits().model_dump(mode="json")], allow_nan=False)
    first, second = json.loads(stored)
    assert decide(Proposal(**first), Limits(**second)) == decide(proposed, limits())
