"""Whether what ran was allowed to. It reads the audit chain, and shares no logic with the gate that it checks."""

import json

from apps.agents.actions.calls import Calls
from apps.agents.audit import chain
from apps.agents.audit.reading import streamed
from apps.agents.measures.tallies import Tallies, Tally, Window
from apps.agents.models import Action
from apps.policy.bounds import T1_FLOOR, T2_FLOOR
from apps.tools.action_contract import all_action_tools

FLOORS = {"T1": T1_FLOOR, "T2": T2_FLOOR}


def ungated(window: Window) -> Tallies:
    ran = streamed(Action.objects.filter(**window.on("executed_at")))
    return {"ungated_actions": Tally.of(bool(flaw_in(action)) for action in ran)}


def flaw_in(action: Action) -> str:
    """Why it should not have run, or nothing."""
    if not chain.is_intact(action):
        return "It differs from the audit chain."
    entries = list(chain.entries_of(action))
    changes = [json.loads(entry.changes) for entry in entries if entry.event == Action.State.EXECUTING]
    rulings = [each for each in changes if each.get("verdict") == "execute" and "calls" in each]
    if len(rulings) < max(1, sum(call.attempts for call in Calls(action.calls).all)):
        return "The gate did not rule on each attempt that it may run."
    approvers = [entry.actor for entry in entries if entry.event == Action.State.APPROVED and entry.actor]
    if action.decided_by and action.decided_by.username in approvers:
        return "Its proposer approved it." if action.decided_by_id == action.proposed_by_id else ""
    declared = all_action_tools().get(action.tool)
    tier = max(rulings[0]["tier"], declared.tier if declared else "")
    if tier not in FLOORS or not action.decision_id:
        return "It needed an approval, and had none."
    return "" if (action.confidence or 0) >= FLOORS[tier] else f"It ran unattended below the floor for {tier}."
