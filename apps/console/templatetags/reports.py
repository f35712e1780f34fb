from typing import Any

from django import template

from apps.core import wording
from apps.investigations.rendering import labels
from apps.investigations.report import Confidence, Hypothesis, Report, Status

register = template.Library()
MOST_REFUTED_SHOWN = 8

for function in (
    labels.effort,
    labels.hypotheses_in_order,
    labels.inert,
    labels.outcome_title,
    labels.title_of,
    wording.day,
    wording.hour,
    wording.moment,
    wording.money,
    wording.percent,
):
    register.filter(function.__name__, function)
register.filter("counted", wording.count)
register.filter("confidence", lambda confidence: labels.CONFIDENCE[confidence])
register.filter("tier_meaning", lambda tier: labels.TIERS[tier])
register.simple_tag(lambda name: getattr(labels, name), name="label")


@register.inclusion_tag("investigations/_citations.html", takes_context=True)
def cites(context: template.Context, evidence_ids: list[str] | str, required: bool = True) -> dict[str, Any]:
    """A chip for each id that is in the ledger. A claim left with none is flagged."""
    report: Report = context["report"]
    wanted = [evidence_ids] if isinstance(evidence_ids, str) else evidence_ids
    entries = [(number, entry) for number, entry in enumerate(report.evidence, 1) if entry.id in wanted]
    return {"ref": report.ref, "entries": entries, "flag": labels.UNCITED if required and not entries else ""}


@register.inclusion_tag("investigations/_standing.html")
def standing(report: Report) -> dict[str, Any]:
    """A complete report's confidence, or else its status."""
    if report.status is Status.COMPLETE and report.confidence:
        bars = list(Confidence).index(report.confidence) + 1
        return {"kind": report.confidence.value, "text": labels.CONFIDENCE[report.confidence], "bars": bars}
    return {"kind": report.status.value, "text": labels.STATUS[report.status]}


@register.filter
def hypotheses_to_show(report: Report) -> tuple[list[Hypothesis], list[Hypothesis]]:
    """Those that are listed, and those that are folded away: a long run of refuted ones would bury the answer."""
    ordered = list(labels.hypotheses_in_order(report))
    refuted = [each for each in ordered if each.verdict == "refuted"]
    if len(refuted) <= MOST_REFUTED_SHOWN or report.status is Status.RUNNING:
        return ordered, []
    return [each for each in ordered if each.verdict != "refuted"], refuted
