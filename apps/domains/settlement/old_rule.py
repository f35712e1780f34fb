"""Mail after a missed checkpoint, beside the agent's warnings."""

from apps.agents.learning.trials import Tally
from apps.agents.models.decisions import Decision
from apps.agents.readiness.old_rules import FEWEST_EVENTS, Comparison, OldRule, findings_of
from apps.core import wording
from apps.policy.models import Agent
from apps.sensors.conditions import Kind


def _mails(decisions: list[Decision]) -> Comparison:
    warned, did = Tally(), {}
    for incident, own in findings_of(decisions, Kind.CHECKPOINT_AT_RISK, Kind.CHECKPOINT_MISSED).items():
        misses = [each for each in own if each.condition == Kind.CHECKPOINT_MISSED]
        warnings = [each for each in own if each.condition == Kind.CHECKPOINT_AT_RISK]
        warned += Tally.counting(
            any(each.qualifier == miss.qualifier and each.raised_at < miss.raised_at for each in warnings)
            for miss in misses
        )
        first = min((miss.raised_at for miss in misses), default=None)
        did[incident] = (
            f"It would mail at {wording.moment(first)}, after the miss." if first else "It would send no mail."
        )
    told = {decision.pk: did[decision.incident_id] for decision in decisions}
    finding = f"The agent warned before {warned} missed checkpoints. The old rule warns before none."
    if warned.total < FEWEST_EVENTS:
        return Comparison(None, f"{finding} It takes {FEWEST_EVENTS} misses to compare.", told)
    return Comparison(True, finding, told)


OLD_RULE = OldRule(
    Agent.SETTLEMENT,
    "Send mail after a checkpoint is missed.",
    "Whether a retry would have saved a checkpoint cannot be known until one runs.",
    _mails,
)
