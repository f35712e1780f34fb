"""The order of the approval queue, and which of its actions share a card."""

import json
from collections import defaultdict
from collections.abc import Iterable

from apps.agents.actions.calls import purpose_of
from apps.agents.models import Action
from apps.agents.models.incidents import Severity
from apps.tools.action_contract import all_action_tools

MOST_ALIKE = 25  # on one card


def stops_harm(action: Action) -> bool:
    tool = all_action_tools().get(action.tool)
    return bool(tool and tool.stops)


def grouped(actions: Iterable[Action]) -> list[list[Action]]:
    """The most urgent first: what stops harm, then by the incident's severity, the tier, the devices and the age."""
    alike = defaultdict(list)
    for action in sorted(actions, key=lambda each: each.pk):
        alike[_likeness(action)].append(action)
    groups = [each[n : n + MOST_ALIKE] for each in alike.values() for n in range(0, len(each), MOST_ALIKE)]
    return sorted(groups, key=_urgency)


def _likeness(action: Action) -> object:
    """The same thing, done to one terminal each, by one proposer and for one reason."""
    if action.device_count != 1:
        return action.pk
    purpose = json.dumps(purpose_of(action.tool, action.params), sort_keys=True)
    return purpose, action.tier, action.proposer, action.rationale


def _urgency(group: list[Action]) -> tuple[object, ...]:
    first = group[0]
    severity = max((Severity.rank(each.incident.severity) for each in group if each.incident), default=0)
    return not stops_harm(first), -severity, first.tier != "T3", -sum(each.device_count for each in group), first.pk
