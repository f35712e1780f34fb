"""What the rule that an agent replaces did about the same incidents, as the estate shows it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from math import ceil
from typing import Any

from apps.agents.learning.trials import Tally
from apps.agents.models.decisions import Decision
from apps.agents.models.incidents import Finding
from apps.core import clock, manifests, wording
from apps.estate.identity import having
from apps.policy.models import Agent
from apps.sensors.conditions import Kind

FEWEST_OUTAGES, FEWEST_EVENTS = 20, 3
ALERTS_AFTER, ALERTS_EVERY = timedelta(minutes=10), timedelta(minutes=5)


@dataclass
class Comparison:
    is_no_worse: bool | None  # None while it cannot be known
    finding: str
    did: dict[int, str] = field(default_factory=dict)  # what the old rule did, by decision


@dataclass(frozen=True)
class OldRule:
    """Declared in the `learning` section of a manifest."""

    agent: str
    words: str
    limitation: str
    compare: Callable[[list[Decision]], Comparison]  # given shadow decisions, newest first


def findings_of(decisions: list[Decision], *conditions: Kind) -> dict[int, list[Finding]]:
    rows = Finding.objects.filter(condition__in=conditions) if conditions else Finding.objects.all()
    found: dict[int, list[Finding]] = {decision.incident_id: [] for decision in decisions}
    for finding in having(rows.defer("attributes"), "incident", found):
        found[finding.incident_id].append(finding)
    return found


def steps_of(decision: Decision, tools: set[str]) -> list[dict[str, Any]]:
    return [step["params"] for step in decision.proposed_actions if step["tool"] in tools and "set_aside" not in step]


def _alerts(decisions: list[Decision]) -> Comparison:
    now = clock.now()
    alerts = {
        incident: sum(
            max(0, ceil(((each.cleared_at or now) - each.raised_at - ALERTS_AFTER) / ALERTS_EVERY)) for each in own
        )
        for incident, own in findings_of(decisions, Kind.OFFLINE).items()
        if own
    }
    did = {each.pk: f"It would raise {wording.count(alerts.get(each.incident_id, 0), 'alert')}." for each in decisions}
    total = sum(alerts.values())
    finding = (
        f"The agent's {wording.count(len(alerts), 'outage')} would be {wording.count(total, 'alert')} by the old rule."
    )
    if len(alerts) < FEWEST_OUTAGES:
        return Comparison(None, f"{finding} It takes {FEWEST_OUTAGES} outages to compare.", did)
    return Comparison(len(alerts) <= total, finding, did)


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


OLD_RULES: dict[str, OldRule] = {
    Agent.FLEET_HEALTH: OldRule(
        Agent.FLEET_HEALTH,
        "Every 5 minutes, alert on each terminal that has been silent for 10.",
        "The alerts are worked out from how long terminals were silent. The agent tells of a lone terminal later than"
        " the old rule does, and what its commands would have mended cannot be known until they run.",
        _alerts,
    ),
    Agent.SETTLEMENT: OldRule(
        Agent.SETTLEMENT,
        "Send mail after a checkpoint is missed.",
        "Whether a retry would have saved a checkpoint cannot be known until one runs.",
        _mails,
    ),
}


def old_rule_of(agent: str) -> OldRule | None:
    return next((rule for rule in manifests.declared("learning", OldRule) if rule.agent == agent), OLD_RULES.get(agent))
