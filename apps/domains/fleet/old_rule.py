"""An alert for each silent terminal, beside the agent's outages."""

from datetime import timedelta
from math import ceil

from apps.agents.models.decisions import Decision
from apps.agents.readiness.old_rules import Comparison, OldRule, findings_of
from apps.core import clock, wording
from apps.policy.models import Agent
from apps.sensors.conditions import Kind

FEWEST_OUTAGES = 20
ALERTS_AFTER, ALERTS_EVERY = timedelta(minutes=10), timedelta(minutes=5)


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


OLD_RULE = OldRule(
    Agent.FLEET_HEALTH,
    "Every 5 minutes, alert on each terminal that has been silent for 10.",
    "The alerts are worked out from how long terminals were silent. The agent tells of a lone terminal later than"
    " the old rule does, and what its commands would have mended cannot be known until they run.",
    _alerts,
)
