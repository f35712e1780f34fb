"""An incident as Markdown, for a review. It holds what its reader may see on its page."""

from collections.abc import Iterator
from datetime import timedelta

from django.conf import settings
from django.db.models import Count, Q

from apps.accounts.models import User
from apps.agents.incidents.lines import Line, diagnoses, lines_of
from apps.agents.models.decisions import Action
from apps.agents.models.incidents import Incident
from apps.core import wording
from apps.investigations.models import Investigation
from apps.investigations.rendering.labels import CONFIDENCE, title_of
from apps.investigations.rendering.markdown import plain
from apps.investigations.report import Report
from apps.sensors.conditions import Kind


def as_markdown(incident: Incident, user: User) -> str:
    [line] = lines_of([incident], user)
    diagnosis = diagnoses([incident.pk], user).get(incident.pk)
    report = Investigation.objects.by_ref(diagnosis.ref).report_without_ledger() if diagnosis else None
    sections = {
        "Summary": _summary(line, user),
        "Impact": _impact(line, report),
        "Cause": _cause(line, report),
        "Actions": _actions(incident, user),
        "Timeline": (f"{wording.moment(e.at)}, {e.actor}: {e.text}" for e in incident.timeline(user)),
    }
    blocks = [f"# {incident.ref}: {plain(incident.title or incident.summary)}"]
    for heading, items in sections.items():
        blocks += [f"## {heading}", "\n".join(f"- {plain(item)}" for item in items) or "None."]
    return "\n\n".join([*blocks, f"Times are in {plain(settings.TIME_ZONE)}."]) + "\n"


def _summary(line: Line, user: User) -> Iterator[str]:
    incident = line.incident
    yield f"{incident.get_severity_display()} severity, {incident.status}. Owner: {incident.get_agent_display()}."
    yield f"It began at {wording.moment(incident.started_at)}."
    steps = {"Opened": incident.opened_at, "Acknowledged": incident.acknowledged_at, "Resolved": incident.resolved_at}
    for step, at in steps.items():
        if at:
            after = max(at - incident.started_at, timedelta())
            yield f"{step} at {wording.moment(at)}, {wording.duration(after)} later."
    if resolution := incident.resolution_for(user):
        yield f"Resolution: {resolution}"
    if line.next_step:
        yield f"Next step: {line.next_step}"
    if merged := list(incident.merged.visible_to(user).order_by("pk")):
        yield f"It took in {wording.listed(each.ref for each in merged)}."


def _impact(line: Line, report: Report | None) -> Iterator[str]:
    if line.size:
        yield f"{line.size}."
    counts = line.incident.findings.values_list("condition").order_by("condition")
    for condition, found, lasting in counts.annotate(found=Count("pk"), lasting=Count("pk", filter=Q(cleared_at=None))):
        yield f"{Kind(condition).label}: {wording.count(found, 'finding')}, of which {lasting:,} not cleared."
    if report:
        yield from (claim.text for claim in (report.money_at_stake, report.recovery) if claim)


def _cause(line: Line, report: Report | None) -> Iterator[str]:
    if line.cause:
        yield line.cause
    if report and report.confidence:
        yield f"From {report.ref}. {CONFIDENCE[report.confidence]}."
        yield from (claim.text for claim in report.finding)
        yield from (f"{each.verdict.capitalize()}: {each.statement}" for each in report.hypotheses)
        yield from (f"Limitation: {limitation}" for limitation in report.limitations)


def _actions(incident: Incident, user: User) -> Iterator[str]:
    actions = Action.objects.visible_to(user).filter(Q(incident=incident) | Q(incident__merged_into=incident))
    for action in actions.select_related("proposed_by", "decided_by").prefetch_related("outcomes").order_by("pk"):
        proposer = action.proposer if action.proposed_by else action.get_agent_display()
        parts = [f"{action.ref}, {wording.moment(action.created_at)}: {action.summary}"]
        parts.append(f"{action.tier}, proposed by {proposer}. {title_of(action.state)}.")
        if action.decided_by:
            parts.append(f"Decided by {action.decided_by.username}{f': {action.note}' if action.note else '.'}")
        parts += [f"Outcome: {each.get_label_display().lower()}." for each in action.outcomes.all() if each.is_latest]
        yield " ".join(parts)
