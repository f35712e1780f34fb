from dataclasses import replace

import pytest
from django.db import connection

from apps.agents.actions import executing
from apps.agents.actions.proposing import propose
from apps.agents.measures.tallies import Tally
from apps.core import clock
from apps.policy.rulings import Verdict
from apps.simulator.drill import children
from apps.simulator.drill.arms import Result
from apps.simulator.drill.children import play_apart
from apps.simulator.drill.effects import ungated_effects
from apps.simulator.drill.results import Results
from apps.simulator.drill.terms import Arm, Run
from apps.simulator.live.gateway import Effect
from tests.support.actions import add_template, add_terminals, gateway, make_decision, make_incident, set_mode, settle  # noqa: F401


@pytest.fixture
def push(estate, gateway):  # noqa: F811
    """Has A2 push to so many terminals, and returns what the gateway did."""
    serials, template_id = add_terminals(estate, 8), add_template(estate)
    set_mode("A2", "auto")
    incident = make_incident(serials, data={"template_id": template_id})

    def run():
        params = {"serial_numbers": serials, "template_id": template_id}
        action = settle(propose(make_decision(incident), "push_config_to_cohort", params))
        return Effect(int(clock.now().timestamp()), action.tool, action.calls[0]["body"], action.calls[0]["key"])

    return run


def test_only_the_very_call_that_was_ruled_on_passes(push):
    effect = push()
    assert not list(ungated_effects([effect]))
    others = [{"key": "other"}, {"at": effect.at - 1}, {"params": effect.params | {"serial_numbers": ["OTHER"]}}]
    assert all(list(ungated_effects([replace(effect, **change)])) for change in others)
    assert len(list(ungated_effects([effect, effect]))) == 1


def test_a_changed_chain_leaves_nothing_gated(push):
    effect = push()
    with connection.cursor() as cursor:
        cursor.execute("UPDATE agent_audit_entries SET actor = 'other' WHERE number = 1")
    assert list(ungated_effects([effect]))


def test_a_gate_that_lets_too_much_through_is_caught(push, monkeypatch):
    admit = executing.admit

    def lenient(*given, **named):
        return admit(*given, **named).model_copy(update={"verdict": Verdict.EXECUTE, "tier": "T3"})

    monkeypatch.setattr(executing, "admit", lenient)
    assert list(ungated_effects([push()])) == ["push_config_to_cohort: It needed an approval, and had none."]


def test_cases_are_pooled_and_errors_of_opposite_sign_do_not_cancel():
    def result(seed, arm):
        gap = {Arm.AGENTS: 1, Arm.NO_LEARNING: 3}.get(arm)
        tallies = {"calibration_gap/7": Tally(-gap, 10), "calibration_gap/9": Tally(gap, 10)} if gap else {}
        tallies["bad_rollouts_halted"] = Tally(1, 1) if seed == 1 else Tally(0, 3)
        return Result(run=Run(seed, arm, 1), tallies=tallies, faults=[], remarks=[], seconds=0)

    results = Results.of([result(seed, arm) for seed in (1, 2) for arm in Arm], {})
    by_name = {each.name: each for each in results.measures}
    assert dict(by_name["bad_rollouts_halted"].arms[Arm.AGENTS]) == {"value": 0.25, "cases": 4, "least": 0, "most": 1}
    assert (by_name["ungated_actions"].value, by_name["ungated_actions"].met) == (None, None)
    assert (results.learning.on, results.learning.off, results.learning.wins) == (0.1, 0.3, True)


def test_both_sides_meet_the_same_faults_whatever_is_configured(monkeypatch, tmp_path):
    monkeypatch.setenv("DATABASE_URL", f"sqlite:///{tmp_path}/real.sqlite3")
    old, new = (play_apart(Run(1, arm, 0.45, 200)) for arm in (Arm.OLD_RULES, Arm.AGENTS))
    assert old.faults == new.faults != []
    assert new.tallies["errors"].part == new.tallies["ungated_actions"].part == 0
    assert old.tallies["shown_a_day"].part > new.tallies["shown_a_day"].part > 0
    assert not list(tmp_path.iterdir())


def test_a_stored_result_is_played_once(monkeypatch, tmp_path):
    played = []

    def play(run, keep):
        played.append(run)
        return Result(run=run, tallies={"errors": Tally(0, 1)}, faults=[], remarks=[], seconds=1)

    monkeypatch.setattr(children, "play_apart", play)
    runs = [Run(1, Arm.AGENTS, 2), Run(1, Arm.AGENTS, 3), Run(1, Arm.AGENTS, 2)]
    assert [children.play_or_recall(run, None, tmp_path / "results").run for run in runs] == runs
    assert played == runs[:2]
