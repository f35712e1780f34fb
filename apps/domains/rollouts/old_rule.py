"""The rollouts that people halted, beside those that the agent would have."""

from apps.agents.learning.trials import Tally
from apps.agents.models.decisions import Decision
from apps.agents.readiness.old_rules import FEWEST_EVENTS, Comparison, OldRule, findings_of, steps_of
from apps.estate.facts.rollouts.upgrades import HALTED, rollouts_numbered
from apps.policy.models import Agent

HALTS = {"pause_rollout", "rollback_package"}


def _rollouts(decisions: list[Decision]) -> Comparison:
    about = {
        incident: {each.data["rollout_id"] for each in own if each.data.get("rollout_id")}
        for incident, own in findings_of(decisions).items()
    }
    statuses = {rollout.id: rollout.status for rollout in rollouts_numbered(set().union(*about.values()))}
    would_halt = {params["rollout_id"] for decision in decisions for params in steps_of(decision, HALTS)}
    caught = Tally.counting(number in would_halt for number, status in statuses.items() if status in HALTED)
    did = {
        decision.pk: " ".join(
            f"Rollout {number} is {statuses[number].replace('_', ' ')}."
            for number in sorted(about[decision.incident_id] & statuses.keys())
        )
        for decision in decisions
    }
    others = sum(statuses.get(number) == "completed" for number in would_halt)
    finding = f"The agent would have halted {caught} rollouts that people halted, and {others:,} that they let finish."
    if caught.total < FEWEST_EVENTS:
        return Comparison(None, f"{finding} It takes {FEWEST_EVENTS} halted rollouts to compare.", did)
    return Comparison(caught.hits == caught.total, finding, did)


OLD_RULE = OldRule(
    Agent.ROLLOUT,
    "A person watches each rollout.",
    "The TMS does not record when a rollout was halted, so nobody can say who would have been first.",
    _rollouts,
)
