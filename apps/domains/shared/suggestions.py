"""Suggested actions that one click can file. Each names its tool only when it knows every parameter."""

from typing import Any, Literal

from apps.domains.rollouts.tools import get_package_rollouts
from apps.investigations.evidence import Inquiry
from apps.investigations.report import SuggestedAction

MOST_FOR_ONE_VISIT = 100

Tier = Literal["T1", "T2", "T3"]


def suggest(description: str, tier: Tier, tool: str, **params: Any) -> SuggestedAction:
    if None in params.values():
        return SuggestedAction(description=description, risk_tier=tier)
    return SuggestedAction(description=description, risk_tier=tier, tool=tool, params=params)


def call_field_ops(description: str, reason: str, *terminals: str | None) -> SuggestedAction:
    serial_numbers = sorted(filter(None, terminals)) if len(terminals) <= MOST_FOR_ONE_VISIT else []
    return suggest(description, "T3", "escalate_to_field_ops", serial_numbers=serial_numbers or None, reason=reason)


def pause(inquiry: Inquiry, package_id: int, description: str) -> SuggestedAction:
    return suggest(description, "T2", "pause_rollout", rollout_id=_only_rollout(inquiry, package_id, "running"))


def roll_back(inquiry: Inquiry, package_id: int, description: str) -> SuggestedAction:
    rollout_id = _only_rollout(inquiry, package_id, "running", "paused", "completed")
    return suggest(description, "T3", "rollback_package", rollout_id=rollout_id)


def _only_rollout(inquiry: Inquiry, package_id: int, *statuses: str) -> int | None:
    """Among several, a person must choose. A finding is never lost to the budget for the sake of a button."""
    found = inquiry.read_if_able(get_package_rollouts, package_id=package_id) if inquiry.calls_left > 0 else None
    fitting = [rollout.rollout_id for rollout in found.data.rollouts if rollout.status in statuses] if found else []
    return fitting[0] if len(fitting) == 1 else None
