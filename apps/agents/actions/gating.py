"""An action, put in the gate's terms."""

from collections import defaultdict
from typing import Any

from apps.agents.actions.targets import related_to
from apps.agents.models.decisions import Action
from apps.agents.models.incidents import REF_PREFIX, Incident
from apps.core import clock
from apps.estate import identity
from apps.estate.errors import explaining_failures
from apps.estate.facts.deployments import attributes_of
from apps.estate.facts.receipts import Change
from apps.policy import maintenance
from apps.policy.admission import counted_against
from apps.policy.rulings import Approval, Origin, Proposal, Ruling
from apps.sensors.broker import broker_is_healthy
from apps.tools.action_contract import ActionTool, Targets, all_action_tools, tool_named

Subjects = tuple[dict[str, Any], ...]


def proposal_for(action: Action, targets: Targets, change: Change | None, subjects: Subjects | None = None) -> Proposal:
    if subjects is None:
        subjects = subjects_of(targets) if action.is_unattended else ()
    tool = tool_named(action.tool)
    person = Origin.MCP if action.origin == Action.Origin.MCP else Origin.PERSON
    approval = None
    if action.decided_by and action.decided_at:
        approval = Approval(
            approver=action.decided_by.username,
            digest=action.binding,
            given_at=action.decided_at,
            used_at=action.offered_at or action.executed_at,
        )
    return Proposal(
        agent=action.agent,
        tool=tool.name,
        tier=targets.tier or tool.tier,
        params=action.params,
        devices=tuple(targets.serial_numbers),
        targets=tuple(each for each in targets.subjects if not each.startswith("terminal:")),
        subjects=subjects,
        confidence=action.confidence,
        origin=Origin.AGENT if action.decision_id else person,
        proposer=action.proposed_by.username if action.proposed_by else "",
        incident=action.incident.ref if action.incident else "",
        related=_related(action.incident) if action.incident and targets.serial_numbers else (),
        change=change.key if change else "",
        fingerprint_key=action.fingerprint_key,
        hourly_rate_limit=tool.rate_limit.an_hour,
        rate_pool=_sharing_the_limit(tool),
        needs_broker=tool.needs_broker,
        needs_gateway=not tool.is_local,
        approval=approval,
    )


def counted_for(incident: Incident, change: Change) -> set[str]:
    """The devices that have used up the caps of the incident, or of the change."""
    asking = Proposal(agent="", tool="", tier="", incident=incident.ref, related=_related(incident), change=change.key)
    return counted_against(asking)


def _related(incident: Incident) -> tuple[str, ...]:
    return tuple(f"{REF_PREFIX}{pk}" for pk in sorted(related_to(incident) - {incident.pk}))


def has_broker_for(proposal: Proposal) -> bool:
    return not proposal.needs_broker or broker_is_healthy()


def ruled(ruling: Ruling) -> dict[str, Any]:
    return {"tier": ruling.tier, "verdict": ruling.verdict.value, "reasons": list(ruling.reasons)}


def _sharing_the_limit(tool: ActionTool[Any]) -> tuple[str, ...]:
    pool = tool.rate_limit.pool
    return tuple(name for name, other in all_action_tools().items() if pool and other.rate_limit.pool == pool)


def subjects_of(targets: Targets) -> Subjects:
    """Every value that the devices have, by which a maintenance window may cover them."""
    if not ((serials := targets.serial_numbers) and maintenance.windows_at(clock.now())):
        return ()
    with explaining_failures():
        values: dict[str, set[str | None]] = defaultdict(set)
        for attributes in attributes_of(serials).values():
            for name, value in attributes.items():
                values[name].add(value)
        values["mid"] = set(identity.owners(serials).values())
    return ({name: sorted(filter(None, found)) for name, found in values.items()},)
