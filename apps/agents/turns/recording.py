"""The writing half of a turn: the decision, its evidence and its proposals."""

from dataclasses import asdict
from typing import Any

from apps.agents.actions.proposing import Resolved, propose, record_decision, resolve_ahead
from apps.agents.actions.targets import beyond
from apps.agents.actions.withdrawing import withdraw
from apps.agents.incidents import lifecycle
from apps.agents.models.decisions import Decision
from apps.agents.models.incidents import EventKind, IncidentReport
from apps.agents.models.turns import Turn
from apps.agents.turns import diagnoses
from apps.agents.turns.assignments import hand_over
from apps.agents.turns.deliberation import Deliberation
from apps.agents.turns.plans import Step
from apps.core import wording
from apps.core.jobs import Lease
from apps.policy.budgets import spent_budget
from apps.policy.calibration import calibrated
from apps.policy.models import Mode
from apps.tools.action_contract import ActionRefused


def resolve_steps(thought: Deliberation) -> dict[str, Resolved]:
    """By each step's key. This reads the estate, which may be slow, so it comes before any lock is taken."""
    resolved = {}
    for step in list(thought.steps):
        try:
            resolved[step.key] = resolve_ahead(step.tool, step.params, step.change)
        except ActionRefused as refusal:
            _set_aside(thought, step, str(refusal))
    return resolved


def record(turn: Turn, thought: Deliberation, resolved: dict[str, Resolved], lease: Lease, latency_ms: int) -> Decision:
    """Inside one transaction, so that a repeated attempt finds all of it or none."""
    context, plan, diagnosis = thought.context, thought.plan, thought.diagnosis
    incident = context.incident
    _set_aside_strays(thought, resolved)
    turn.reports.set([diagnoses.keep(report, lease) for report in context.reports.values() if not report.ref])
    if diagnosis and not incident.investigations.filter(pk=(kept := diagnoses.keep(diagnosis, lease)).pk).exists():
        IncidentReport.objects.create(incident=incident, investigation=kept)

    entries = [_entry(thought, step) for step in thought.steps]
    confidence = max(
        (entry["confidence"] for entry in entries), default=_at_the_gate(thought, thought.stated_confidence)
    )
    findings = [diagnosis.headline, *(claim.text for claim in diagnosis.finding)] if diagnosis else []
    others = [f"{report.headline} ({report.ref})" for report in context.reports.values() if report is not diagnosis]
    decision = record_decision(
        incident,
        confidence=confidence,
        mode=Mode.SHADOW if spent_budget(context.policy) else context.policy.mode,
        provider=thought.provider,
        model=thought.model,
        prompt_version=thought.prompt_version,
        input_digest=thought.input_digest(),
        reasoning=" ".join(plan.reasoning),
        hypothesis=plan.hypothesis[:128],
        evidence=[sentence for sentence in (*findings, *others, *plan.evidence) if sentence],
        proposed_actions=entries + [_entry(thought, step) | {"set_aside": why} for step, why in thought.set_aside],
        precedents=[asdict(precedent) for precedent in context.precedents],
        playbooks=[{"id": each.pk, "name": each.name, "version": each.version} for each in thought.playbooks],
        investigation_ref=diagnosis.ref if diagnosis else "",
        tokens=thought.tokens,
        latency_ms=latency_ms,
        cost=thought.cost,
    )
    lifecycle.add_event(incident, EventKind.DECISION, f"{decision.ref}: {decision.reasoning}")
    for action_id, why in plan.withdrawals.items():
        withdraw(action_id, f"{decision.ref} withdrew it. {why}")
    for step, entry in zip(thought.steps, entries, strict=True):
        given = step.tool, step.params, entry["confidence"]
        propose(decision, *given, rationale=step.why, change=step.change, resolved=resolved[step.key])
    for reason in plan.escalations:
        lifecycle.escalate(incident, reason)
    for assignment in plan.assignments:
        hand_over(incident, assignment)
    return decision


def to_be_written(thought: Deliberation) -> list[object]:
    """The words that `record` will redact."""
    plan, context = thought.plan, thought.context
    reports = [*context.reports.values(), *filter(None, [thought.diagnosis])]
    return [
        [" ".join(plan.reasoning), plan.hypothesis, plan.evidence, plan.escalations, plan.withdrawals],
        [[step.params, step.why] for step in thought.steps],
        [[step.params, step.why, why] for step, why in thought.set_aside],
        [[report.headline, *(claim.text for claim in report.finding)] for report in reports],
        [asdict(precedent) for precedent in context.precedents],
        [context.incident.title, context.incident.summary, *(playbook.name for playbook in thought.playbooks)],
    ]


def _set_aside_strays(thought: Deliberation, resolved: dict[str, Resolved]) -> None:
    """`propose` checks this again. A decision cannot be amended, so it must know first."""
    incident = thought.context.incident
    for step in list(thought.steps):
        if others := beyond(incident, resolved[step.key].targets):
            _set_aside(thought, step, f"{incident.ref} is not about {wording.listed(others[:3])}.")


def _set_aside(thought: Deliberation, step: Step, why: str) -> None:
    thought.steps.remove(step)
    thought.set_aside.append((step, why))
    thought.plan.say(f"A step of {step.tool} was refused, for what it would touch.")
    if step.key not in thought.added:
        thought.plan.escalate(f"The agent's plan needs {step.tool}, which cannot be proposed here.")


def _entry(thought: Deliberation, step: Step) -> dict[str, Any]:
    is_added = step.key in thought.added
    return {
        "tool": step.tool,
        "params": step.params,
        "why": step.why,
        "by": "model" if is_added else "builtin",
        "stated_confidence": step.confidence,
        "confidence": 0.0 if is_added else _at_the_gate(thought, step.confidence),  # under every floor
    }


def _at_the_gate(thought: Deliberation, stated: float) -> float:
    return min(calibrated(thought.context.incident.agent, stated), thought.ceiling)
