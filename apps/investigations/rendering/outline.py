"""A report as sections of plain lines, which Markdown and the terminal each dress in their own way."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.conf import settings

from apps.core import wording
from apps.investigations.rendering import labels
from apps.investigations.report import Claim, Confidence, Report, Status
from apps.queries.datasets import NUMERIC, Type
from apps.queries.sentences.parts import value_told

ROWS_SHOWN = 50


@dataclass(frozen=True)
class Line:
    text: str
    label: str = ""  # a verdict, a time, a tier or an evidence id
    detail: str = ""
    evidence_ids: Sequence[str] = ()
    is_uncited: bool = False

    @property
    def citation(self) -> str:
        return labels.UNCITED if self.is_uncited else ", ".join(self.evidence_ids)


@dataclass(frozen=True)
class Outline:
    title: str
    answer: str
    standing: list[str]
    warnings: list[str]
    table: list[list[str]]  # a query's answer, under its headings
    sections: dict[str, list[Line]]
    footer: list[str]


def outline_of(report: Report) -> Outline:
    standing = [labels.CONFIDENCE[report.confidence] if report.confidence else labels.STATUS[report.status]]
    standing += filter(None, [report.cause, *(f"{labels.title_of(k)} {v}" for k, v in report.culprit.items())])
    warnings = {
        labels.LOW_CONFIDENCE: report.confidence is Confidence.LOW,
        labels.PARTIAL: report.status is Status.BUDGET_TRUNCATED,
    }
    return Outline(
        title=f"{report.ref}: {report.question}" if report.question else report.ref,
        answer=report.error or report.clarification or report.headline,
        standing=standing,
        warnings=[warning for warning, applies in warnings.items() if applies],
        table=_table(report),
        sections={heading: lines for heading, lines in _sections(report).items() if lines},
        footer=[f"As of {wording.moment(report.as_of)} ({settings.TIME_ZONE})", *labels.effort(report)],
    )


def _sections(report: Report) -> dict[str, list[Line]]:
    stakes = {"Money at stake": report.money_at_stake, "Recovery": report.recovery}
    impact = [_cited(claim, label) for label, claim in stakes.items() if claim]
    if report.affected:
        impact.append(Line(f"{report.affected.count:,}", "Affected", evidence_ids=[report.affected.evidence_id]))
    return {
        "You could ask": [Line(choice.label, detail=choice.question) for choice in report.choices],
        "Read as": [Line(report.reading)] if report.reading else [],
        "Finding": [_cited(claim) for claim in report.finding],
        "Timeline": [_cited(event, wording.moment(event.at)) for event in report.timeline],
        "Impact": impact,
        "Also found": [_cited(claim) for claim in report.context],
        "For the merchant": [Line(report.merchant_message)] if report.merchant_message else [],
        "What would confirm it": [Line(text) for text in report.would_confirm],
        "Suggested actions": [Line(action.description, action.risk_tier) for action in report.suggested_actions],
        "Candidate causes": [
            Line(h.statement, h.verdict, h.reason, h.evidence_ids) for h in labels.hypotheses_in_order(report)
        ],
        "Limitations": [Line(text) for text in report.limitations],
        "Evidence": [
            Line(f"{entry.summary} ({entry.tool}, {wording.count(entry.row_count, 'row')})", entry.id)
            for entry in report.evidence
        ],
    }


def _cited(claim: Claim, label: str = "") -> Line:
    return Line(claim.text, label, evidence_ids=claim.evidence_ids, is_uncited=not claim.evidence_ids)


def _table(report: Report) -> list[list[str]]:
    if not (answer := report.answer) or not answer.rows:
        return []
    kinds = [Type.TEXT if column.link and column.type in NUMERIC else column.type for column in answer.columns]
    units = [column.unit for column in answer.columns]
    rows = [list(map(value_told, row, kinds, units)) for row in answer.rows[:ROWS_SHOWN]]
    if more := answer.row_count - len(rows):
        rows.append([f"and {more:,} more", *[""] * (len(kinds) - 1)])
    return [[column.label for column in answer.columns], *rows]
