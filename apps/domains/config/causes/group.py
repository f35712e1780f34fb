"""Orienting on many terminals: which template is meant, and at which stages more are stuck than is usual."""

from datetime import timedelta

from apps.analysis.usual import Excess
from apps.core import wording
from apps.domains.config.causes.situation import StalledPush
from apps.domains.config.causes.terminal import orient_on_terminal, read_template
from apps.domains.config.tools import (
    get_push_norm,
    get_push_outcome_stats,
    get_template_delivery,
    segment_push_failures,
)
from apps.domains.shared.deployment_causes import above, cohort_asked_about, describe_cohort
from apps.estate.facts.config.pushes import A_HANDFUL, FAULTS, HARDLY_EVER, Outcomes, PushNorm, Stage
from apps.investigations.evidence import Inquiry, cite
from apps.investigations.report import Confidence
from apps.investigations.topics import Answer, NothingUnusual

RECENT = timedelta(days=7)
WHAT_THEY_DID = {
    Stage.REFUSED: "refused it",
    Stage.UNSENT: "were never sent it",
    Stage.UNANSWERED: "never answered",
    Stage.NOT_APPLIED: "acknowledged it but report another version",
    Stage.UNDER_WAY: "are too recent to judge",
}


def orient_on_group(inquiry: Inquiry) -> StalledPush | Answer:
    scope, cohort, confidence = inquiry.scope, cohort_asked_about(inquiry.scope), Confidence.HIGH
    template_id = scope.template_id
    if template_id is None:
        chosen = _worst_template(inquiry, cohort)
        if isinstance(chosen, Answer):
            return chosen
        template_id, confidence = chosen
    template, source = read_template(inquiry, template_id)
    delivery = inquiry.read(get_template_delivery, template_id=template_id, **cohort)
    outcomes = delivery.data
    if outcomes.terminals <= A_HANDFUL and outcomes.behind == 1:
        scope.template_id = template_id
        return orient_on_terminal(inquiry, outcomes.terminals_behind[0].serial_number)

    among = f" with {describe_cohort(cohort)}" if cohort else ""
    if not outcomes.first_pushed_at:
        text = f"No push of {template.label()} was queued for any terminal{among}."
        return NothingUnusual(headline=text, claims=[cite(text, delivery, source)], confidence=Confidence.MEDIUM)
    sent = f"{template.label()} was pushed to {wording.count(outcomes.terminals, 'terminal')}{among}"
    claims = [cite(f"From {wording.moment(outcomes.first_pushed_at)}, {sent}. {_told(outcomes)}", delivery, source)]
    inquiry.mark(outcomes.first_pushed_at, cite(f"The first push of {template.label()} was queued.", delivery, source))
    norm = inquiry.read_if_able(get_push_norm, template_id=template_id)
    if norm and norm.data.refused:
        claims.append(cite(norm.data.summary(), norm))

    levels = _levels(outcomes, norm.data if norm else None)
    if levels[Stage.REFUSED] < Excess.MARKED and outcomes.refused and norm and not cohort:
        pattern = inquiry.read_if_able(segment_push_failures, template_id=template_id)
        if pattern and any(above(part, norm.data.refused) >= Excess.MARKED for part in pattern.data.segments):
            levels[Stage.REFUSED] = Excess.MARKED
    if stages := {stage: getattr(outcomes, stage) for stage, level in levels.items() if level >= Excess.MARKED}:
        return StalledPush(
            claims=claims, confidence=confidence, template=template, cohort=cohort, stages=stages, outcomes=delivery
        )
    return NothingUnusual(
        headline=f"Pushes of {template.label()} fail no more than pushes usually do.",
        claims=claims,
        confidence=Confidence.MEDIUM if any(levels.values()) else Confidence.HIGH if norm else Confidence.MEDIUM_HIGH,
    )


def _worst_template(inquiry: Inquiry, cohort: dict[str, str]) -> tuple[int, Confidence] | Answer:
    start, end = inquiry.window(RECENT)
    config_type = inquiry.scope.config_type
    stats = inquiry.read(get_push_outcome_stats, start=start, end=end, config_type=config_type, **cohort)
    templates = stats.data.templates
    if not templates:
        text = f"No such push was queued {wording.period(start, end)}."
        return NothingUnusual(headline=text, claims=[cite(text, stats)], confidence=Confidence.MEDIUM_HIGH)
    norm = inquiry.read_if_able(get_push_norm, template_id=templates[0].template_id)
    failing = [row for row in templates if max(_levels(row, norm.data if norm else None).values()) >= Excess.MARKED]
    chosen = (failing or templates)[0]
    for other in failing[1:6]:
        inquiry.mention(cite(f"Template {other.template_id} is failing too. {_told(other)}", stats))
    if len(templates) > 1:
        inquiry.scope.assumptions.append(
            f"No template was named, so this is about template {chosen.template_id}, which left most terminals behind."
        )
    return chosen.template_id, Confidence.MEDIUM_HIGH if len(failing) > 1 else Confidence.HIGH


def _levels(outcomes: Outcomes, norm: PushNorm | None) -> dict[Stage, Excess]:
    if outcomes.terminals <= A_HANDFUL:
        return {stage: Excess.MARKED if getattr(outcomes, stage) else Excess.NONE for stage in FAULTS}
    usual = {Stage.REFUSED: norm.refused if norm else None, Stage.UNANSWERED: norm.unanswered if norm else None}
    return {stage: above(outcomes.at(stage), usual.get(stage, HARDLY_EVER)) for stage in FAULTS}


def _told(outcomes: Outcomes) -> str:
    accepted = f"{outcomes.accepted:,} took it" if outcomes.accepted else "none took it"
    others = [f"{count:,} {did}" for stage, did in WHAT_THEY_DID.items() if (count := getattr(outcomes, stage))]
    return f"Of its terminals, {wording.listed([accepted, *others])}."
