"""The only way in: every action is filed here, with its real targets, and put to the gate."""

from collections.abc import Mapping
from typing import Any, NamedTuple
from uuid import uuid4

from django.core.exceptions import PermissionDenied
from django.db.models import Q

from apps.accounts.models import User
from apps.agents.actions import conditions, gating, states
from apps.agents.actions.executing import enqueue
from apps.agents.actions.targets import beyond, standing
from apps.agents.actions.withdrawing import withdraw
from apps.agents.audit import chain
from apps.agents.models.decisions import Action, Decision
from apps.agents.models.incidents import Incident
from apps.core import clock, wording
from apps.core.redaction import redact, redact_text
from apps.estate.facts.receipts import Change
from apps.estate.identity import known_identifiers
from apps.estate.visibility import WHOLE_ESTATE, View, limited_to
from apps.investigations.models import Investigation
from apps.policy.admission import rule_on
from apps.policy.models import Policy
from apps.policy.rulings import Proposal, Verdict
from apps.tools.action_contract import ActionRefused, Targets, tool_named

__all__ = ["ActionRefused", "Resolved", "file_suggestion", "propose", "record_decision", "resolve_ahead", "roll_back"]

LONGEST_RATIONALE = 2000
MOST_WAITING_FOR_A_USER = 200
WRITTEN = ("reasoning", "hypothesis", "evidence", "proposed_actions", "precedents", "playbooks")


class Resolved(NamedTuple):
    """All that filing an agent's action needs of the estate."""

    targets: Targets
    change: Change | None
    subjects: gating.Subjects


def resolve_ahead(tool: str, params: Mapping[str, Any], change: str = "") -> Resolved:
    """For a caller that will propose while it holds the write lock. Raises ActionRefused or SourceUnavailable."""
    with limited_to(WHOLE_ESTATE):
        targets = tool_named(tool).resolve(params)
    case = conditions.Case(Action(tool=tool, params=params, change=change))
    return Resolved(targets, case.change, gating.subjects_of(targets))


def record_decision(incident: Incident, *, confidence: float, **fields: Any) -> Decision:
    """`fields` are a Decision's. The agent is the incident's, and the mode its policy's, unless they are given."""
    if not 0 <= confidence <= 1:
        raise ValueError("A confidence is a number from 0 to 1.")
    agent = fields.setdefault("agent", incident.agent)
    fields.setdefault("mode", Policy.of(agent).mode)
    fields |= redact({name: fields[name] for name in WRITTEN if name in fields}, known_identifiers)
    decision = Decision(incident=incident, confidence=confidence, created_at=clock.now(), **fields)
    return chain.create(decision, "decided", agent)


def propose(
    by: Decision | User,
    tool: str,
    params: Mapping[str, Any],
    confidence: float | None = None,
    *,
    rationale: str = "",
    incident: Incident | None = None,
    over_mcp: bool = False,
    change: str = "",
    resolved: Resolved | None = None,
) -> Action:
    """File an action, or return the same one if it is already under way. It joins the caller's transaction.

    `confidence` can only lower a decision's. `incident` is for a person's proposal, and `change` is what it puts
    into effect where its tool does not say. Raises ActionRefused, SourceUnavailable or PermissionDenied, whose
    messages are fit to show; nothing is filed then.
    """
    action = _draft(by, tool, incident, confidence, rationale)
    action.change = change
    if over_mcp:
        action.origin = Action.Origin.MCP
    return _file(action, params, resolved)


def file_suggestion(user: User, investigation: Investigation, index: int) -> Action:
    """Propose a report's suggested action, counted from 0."""
    if not (user.may_ask and Investigation.objects.visible_to(user).filter(pk=investigation.pk).exists()):
        raise PermissionDenied("Your account may not propose actions from this report.")
    suggestions = investigation.report_without_ledger().suggested_actions
    if not 0 <= index < len(suggestions):
        raise ActionRefused(f"{investigation.ref} has no such suggestion.")
    suggestion = suggestions[index]
    if not suggestion.tool or suggestion.risk_tier == "T4":
        raise ActionRefused("No tool can do that. It is for a person.")
    incident = Incident.objects.visible_to(user).active().filter(investigations=investigation).order_by("pk").first()
    action = _draft(user, suggestion.tool, incident, None, suggestion.description)
    action.investigation_ref = investigation.ref
    return _file(action, suggestion.params)


def roll_back(by: Decision | User, done: Action, *, rationale: str = "") -> Action:
    """Propose the inverse of an action that succeeded. It passes the gate like any other."""
    if isinstance(by, User):
        if not Action.objects.visible_to(by).filter(pk=done.pk).exists():
            raise PermissionDenied("Your account may not see this action.")
    elif not done.incident or standing(done.incident) != standing(by.incident):
        raise ActionRefused(f"{done.ref} is not of this incident.")
    with chain.writing():
        original = states.intact(done.pk)
    if original is None or original.state != Action.State.SUCCEEDED:
        raise ActionRefused(f"Only an action that succeeded can be rolled back, and {done.ref} is not one.")
    if not (inverse := tool_named(original.tool).inverse):
        raise ActionRefused(f"{original.tool} has no inverse.")
    params = dict(original.params)
    if inverse.former:
        params[inverse.former] = original.calls[-1]["previous"]
        if params[inverse.former] is None:
            raise ActionRefused(f"The gateway did not say what {original.ref} replaced, so it cannot be put back.")
    action = _draft(by, inverse.tool, original.incident, None, rationale or f"Undoes {original.ref}.")
    action.origin, action.undoes, action.fingerprint_key = Action.Origin.ROLLBACK, original, original.fingerprint_key
    return _file(action, params)


def _draft(by: Decision | User, name: str, incident: Incident | None, confidence: float | None, why: str) -> Action:
    if isinstance(by, User) and not by.may_ask:
        raise PermissionDenied("Your role may read, but not propose actions.")
    tool = tool_named(name)
    action = Action(tool=tool.name, rationale=redact_text(why, known_identifiers)[:LONGEST_RATIONALE])
    if isinstance(by, Decision):
        if by.agent not in tool.agents:
            raise ActionRefused(f"{tool.name} is not one of {by.agent}'s tools.")
        if confidence is not None and not 0 <= confidence <= 1:
            raise ActionRefused("A confidence is a number from 0 to 1.")
        action.origin, action.decision, action.agent = Action.Origin.AGENT, by, by.agent
        action.confidence = by.confidence if confidence is None else min(confidence, by.confidence)
        incident = by.incident
    else:
        if incident and not Incident.objects.visible_to(by).filter(pk=incident.pk).exists():
            raise PermissionDenied("Your account may not see this incident.")
        action.origin, action.proposed_by = Action.Origin.PERSON, by
        action.agent = incident.agent if incident and incident.agent in tool.agents else tool.agents[0]
    if incident:
        action.incident = standing(incident)
        action.fingerprint_key = action.incident.fingerprint_key
    return action


def _file(action: Action, params: Mapping[str, Any], resolved: Resolved | None = None) -> Action:
    tool, user = tool_named(action.tool), action.proposed_by
    with limited_to(View(user.mids) if user else WHOLE_ESTATE):
        action.params = tool.checked_params(params)
        targets = resolved.targets if resolved else tool.resolve(action.params)
    _check_incident(action, targets)
    action.targets, action.created_at, case = targets.model_dump(), clock.now(), conditions.Case(action)
    if resolved:
        case.change = resolved.change
    proposal = gating.proposal_for(action, targets, case.change, resolved.subjects if resolved else None)
    action.binding, action.device_count, action.change = proposal.digest, proposal.device_count, proposal.change
    action.conditions = conditions.to_carry(case)
    if user and (stop := conditions.review(case).stop) and not stop.may_pass:
        raise ActionRefused(stop.reason.replace(conditions.CHANGED, "It cannot be sent now."))
    with chain.writing():
        return _twin(action) or _put_to_gate(action, proposal)


def _check_incident(action: Action, targets: Targets) -> None:
    if action.incident is None:
        if tool_named(action.tool).needs_incident:
            raise ActionRefused(f"{action.tool} applies to a kind of incident, so it is proposed from one.")
    elif states.has_lapsed(action):
        raise ActionRefused(f"{action.incident.ref} is resolved.")
    elif action.origin == Action.Origin.AGENT and (others := beyond(action.incident, targets)):
        raise ActionRefused(
            redact_text(f"{action.incident.ref} is not about {wording.listed(others[:3])}.", known_identifiers)
        )


def _twin(action: Action) -> Action | None:
    """So that a second click, or a turn that is run again, files nothing new."""
    same = Action.objects.filter(binding=action.binding, incident=action.incident, undoes=action.undoes)
    if action.proposed_by:
        return same.visible_to(action.proposed_by).unfinished().first()
    if not tool_named(action.tool).needs_incident:
        elsewhere = Action.objects.unfinished().filter(binding=action.binding, undoes=action.undoes)
        if twin := elsewhere.exclude(decision=None).first():
            return twin
    # A new action would repeat an unknown one under another key, which only a person may decide to do.
    return same.filter(Q(finished_at=None) | Q(decision=action.decision) | Q(state=Action.State.UNKNOWN)).first()


def _put_to_gate(action: Action, proposal: Proposal) -> Action:
    user = action.proposed_by
    if user and Action.objects.awaiting_approval().filter(proposed_by=user).count() >= MOST_WAITING_FOR_A_USER:
        raise ActionRefused(f"{MOST_WAITING_FOR_A_USER} of your proposals await approval already.")
    ruling = rule_on(proposal, broker_is_healthy=gating.has_broker_for(proposal))
    action.proposal, action.limits = proposal.model_dump(mode="json"), ruling.limits.model_dump(mode="json")
    action.tier, action.verdict, action.reasons = ruling.tier, ruling.verdict, list(ruling.reasons)
    action.state, action.explanation, action.idempotency_key = Action.State.PROPOSED, ruling.reasons[0], str(uuid4())
    action.created_at = action.due_at = clock.now()
    action.expires_at = states.expiry(action)
    chain.create(action, Action.State.PROPOSED, action.proposer)
    if ruling.verdict is Verdict.EXECUTE:
        enqueue(action.pk)
    else:
        states.follow(action, ruling)
    if tool_named(action.tool).stops and action.confidence and not action.finished_at:
        _withdraw_contradicted(action)
    return action


def _withdraw_contradicted(request: Action) -> None:
    for other in Action.objects.unfinished().filter(tool__in=tool_named(request.tool).stops):
        if other.decision_id != request.decision_id and request.params.items() <= other.params.items():
            withdraw(other.pk, f"{request.ref} asks to stop this: {request.summary}")
