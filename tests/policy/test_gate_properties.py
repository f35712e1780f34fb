import os
import subprocess
import sys
from datetime import timedelta
from itertools import pairwise

from django.conf import settings as project
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.policy.gate import Limits, Verdict, decide
from apps.policy.models import Mode
from tests.support.proposals import NOW, approved, proposal, serials

# Most cases are near to running, since that is where a fault would matter.
rarely = st.sampled_from([False] * 9 + [True])
usually = rarely.map(lambda flag: not flag)
confidences = st.sampled_from([1, 0.9, 0.85, 0.8, 0.7]) | st.floats(0, 1)
proposals = st.builds(
    proposal,
    tier=st.sampled_from(["T1", "T1", "T2", "T2", "T3", "T4"]),
    devices=st.sampled_from([1, 1, 0, 2, 10, 25, 26, 201]).map(serials),
    confidence=confidences,
    origin=st.sampled_from(["agent"] * 6 + ["person", "mcp"]),
    proposer=st.just("olive"),
    hourly_rate_limit=st.sampled_from([None, 5]),
    needs_broker=st.booleans(),
)
standings = st.builds(
    Limits,
    now=st.just(NOW),
    mode=st.sampled_from(["auto", "auto", *Mode.values]),
    t1_floor=st.sampled_from([0.7, 0, 0.95]),
    t2_floor=st.sampled_from([0.85, 0, 0.95]),
    incident_cap=st.sampled_from([25, 5, 1000]),
    hourly_cap=st.sampled_from([200, 5, 1000]),
    other_devices_of_change=st.sampled_from([0, 0, 24, 25]),
    other_devices_in_incident=st.sampled_from([0, 0, 15, 24, 25]),
    other_devices_this_hour=st.sampled_from([0, 0, 190, 199, 200]),
    runs_this_hour=st.integers(0, 5),
    enabled=usually,
    has_gateway=usually,
    broker_is_healthy=usually,
    is_demoted=rarely,
)
RESTRAINTS = {
    "all_killed": True,
    "agent_killed": True,
    "enabled": False,
    "is_demoted": True,
    "breaker_is_open": True,
    "spent_budget": "daily token budget",
    "windows": ("Night work",),
    "has_gateway": False,
    "broker_is_healthy": False,
    "now": NOW + timedelta(days=1),
}


def freedom(proposed, limits):
    return list(Verdict).index(decide(proposed, limits).verdict)


def changed(data, **fields):
    return data.model_copy(update=fields)


def never_falls(values):
    return all(earlier <= later for earlier, later in pairwise(values))


@given(proposals, standings, st.booleans())
def test_freedom_grows_with_mode_and_confidence_and_shrinks_with_count(proposed, limits, is_approved):
    def of(case, standing=limits):
        return freedom(approved(case) if is_approved else case, standing)

    assert never_falls(of(proposed, changed(limits, mode=mode)) for mode in Mode.values)
    assert never_falls(of(changed(proposed, confidence=step / 20)) for step in range(21))
    assert never_falls(of(changed(proposed, devices=serials(count))) for count in (201, 26, 25, 10, 2, 1, 0))
    assert all(of(proposed, changed(limits, **{name: value})) <= of(proposed) for name, value in RESTRAINTS.items())


@settings(max_examples=400)
@given(proposals, standings)
def test_whatever_runs_unapproved_is_within_the_outer_bounds(proposed, limits):
    ruling, count = decide(proposed, limits), proposed.device_count
    assert len(ruling.reasons) == len(ruling.grounds) > 0
    if ruling.verdict == Verdict.EXECUTE:
        assert proposed.origin == "agent"
        assert (limits.mode, ruling.tier) in {("auto", "T1"), ("auto", "T2"), ("auto_low_risk", "T1")}
        assert proposed.tier <= ruling.tier
        assert proposed.confidence >= {"T1": 0.7, "T2": 0.85}[ruling.tier]
        assert not count or count + max(limits.other_devices_in_incident, limits.other_devices_of_change) <= 25
        assert not count or count + limits.other_devices_this_hour <= 200


@given(proposals, standings)
def test_no_approval_passes_a_kill_switch_or_runs_t4(proposed, limits):
    assert decide(approved(proposed), changed(limits, all_killed=True)).verdict == Verdict.BLOCK
    assert decide(approved(changed(proposed, tier="T4")), limits).verdict == Verdict.BLOCK


def test_the_examples_take_every_branch_of_the_gate(tmp_path):
    coverage = [sys.executable, "-m", "coverage"]
    options = {"cwd": project.BASE_DIR, "env": os.environ | {"COVERAGE_FILE": str(tmp_path / "coverage")}}
    examples = ["--branch", "--include=apps/policy/gate.py", "-m", "pytest", "-q", "tests/policy/test_gate.py"]
    subprocess.run([*coverage, "run", *examples], check=True, **options)
    subprocess.run([*coverage, "report", "--show-missing", "--fail-under=100"], check=True, **options)
