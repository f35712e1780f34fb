"""What the rule that an agent replaces did about the same incidents, as the estate shows it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from apps.agents.models.decisions import Decision
from apps.agents.models.incidents import Finding
from apps.core import manifests
from apps.estate.identity import having
from apps.sensors.conditions import Kind

FEWEST_EVENTS = 3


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


def old_rule_of(agent: str) -> OldRule | None:
    return next((rule for rule in manifests.declared("learning", OldRule) if rule.agent == agent), None)
