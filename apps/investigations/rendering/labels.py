"""The words in which every rendering names a report's parts."""

import re

from apps.core import wording
from apps.investigations.report import BUILTIN, Confidence, Hypothesis, Report, Status

STATUS = {
    Status.RUNNING: "Running",
    Status.COMPLETE: "Complete",
    Status.NEEDS_INPUT: "Needs an answer",
    Status.BUDGET_TRUNCATED: "Partial",
    Status.FAILED: "Failed",
}
CONFIDENCE = {
    Confidence.LOW: "Low confidence",
    Confidence.MEDIUM: "Medium confidence",
    Confidence.MEDIUM_HIGH: "Medium-high confidence",
    Confidence.HIGH: "High confidence",
}
TIERS = {"T1": "safe, one device", "T2": "bounded", "T3": "high impact", "T4": "people only"}
LOW_CONFIDENCE = "The evidence does not settle this. Treat it as a lead, and confirm it before you act."
PARTIAL = "A budget was reached before the work was done, so this report is partial."
UNCITED = "no evidence cited"

ACRONYMS = {"id", "mid", "tid", "rrn", "stan", "qr", "kyc", "mdr", "mms", "tms", "sla", "emv", "mis", "pan", "mcc"}

# Control characters, and those that reorder or hide the text around them.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u061c\u200b\u2028-\u202e\u2066-\u2069\ufeff]")


def inert(text: str) -> str:
    """One line, in which nothing can move a cursor or turn the text around."""
    return _UNSAFE.sub(lambda found: " " if found[0].isspace() else "\ufffd", text)


def title_of(name: str) -> str:
    """A field's name as a heading: "template_id" is "Template ID"."""
    text = " ".join(word.upper() if word in ACRONYMS else word for word in name.split("_"))
    return text[:1].upper() + text[1:]


def outcome_title(outcome: str) -> str:
    """A cause's name without its kind: "txn.not_in_mis" is "Not in MIS"."""
    return title_of(outcome.rpartition(".")[2])


def hypotheses_in_order(report: Report) -> list[Hypothesis]:
    """The supported first, once the run is over. While it runs, each keeps its place."""
    if report.status is Status.RUNNING:
        return report.hypotheses
    return sorted(report.hypotheses, key=lambda h: (h.verdict != "supported", h.verdict == "refuted"))


def effort(report: Report) -> list[str]:
    """Who reasoned, and what it took."""
    parts = ["Built-in reasoner" if report.model_id == BUILTIN else report.model_id]
    if report.prompt_version:
        parts.append(f"prompt {report.prompt_version}")
    parts += [wording.count(report.rounds, "round"), wording.count(report.tool_call_count, "tool call")]
    if report.input_tokens or report.output_tokens:
        parts.append(f"{report.input_tokens:,} tokens in, {report.output_tokens:,} out")
    parts.append(f"{report.cost_cents:,.2f} cents" if report.cost_cents else "no cost")
    parts.append(f"{report.duration_ms / 1000:,.2f} s")
    return parts
