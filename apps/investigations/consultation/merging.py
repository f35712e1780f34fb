"""Putting a verified answer into the report. Code can check a model's figures but not its meaning, so its words
are always shown as its own."""

from collections.abc import Sequence

from apps.core import wording
from apps.investigations.consultation.grounds import Grounds
from apps.investigations.consultation.verifier import Verified
from apps.investigations.inquiry import Inquiry
from apps.investigations.report import UNDETERMINED, Claim, Confidence, Hypothesis, Report, Status

READING = "The model's reading: "
SUGGESTION = "The model's suggestion, unverified: "
CONCLUSION = (
    *("scope", "headline", "cause", "culprit", "finding", "money_at_stake", "recovery", "affected"),
    *("merchant_message", "suggested_actions"),
)


def merge(
    inquiry: Inquiry, status: Status, verified: Verified, conjectures: Sequence[Hypothesis], grounds: Grounds
) -> Status:
    report = inquiry.report
    if verified.rejection:
        inquiry.admit(f"The model's answer was rejected, because {verified.rejection}. The built-in result stands.")
        return status
    if verified.faults:
        parts = wording.count(len(verified.faults), "part")
        inquiry.admit(f"The verifier left out {parts} of the model's answer that the evidence did not bear out.")
    claims = [Claim(text=READING + claim.text, evidence_ids=claim.evidence_ids) for claim in verified.claims]
    if verified.settled_by:
        _adopt(inquiry, verified.settled_by, verified.confidence)
    elif status is Status.NEEDS_INPUT:
        if not _answers_an_open_question(verified, grounds):
            return status
        report.headline = (SUGGESTION if verified.suggested_cause else READING) + verified.headline
        report.cause = UNDETERMINED if verified.suggested_cause else None
        report.confidence = verified.confidence.at_most(Confidence.LOW if report.cause else Confidence.MEDIUM)
        report.finding, claims = claims, []
        inquiry.admit("No built-in test covers this question. The model's figures were checked, its reasoning was not.")
    report.clarification, report.choices, report.context = None, [], [*claims, *report.context]
    if report.confidence is not Confidence.HIGH:
        report.would_confirm += [SUGGESTION + step for step in verified.would_confirm]
        _suggest(report, verified, conjectures)
    return Status.COMPLETE


def _adopt(inquiry: Inquiry, tested: Report, stated: Confidence) -> None:
    report = inquiry.report
    for name in CONCLUSION:
        setattr(report, name, getattr(tested, name) or getattr(report, name))
    for name in ("hypotheses", "timeline", "context", "would_confirm"):
        getattr(report, name).extend(getattr(tested, name))
    report.confidence = stated.at_most(tested.confidence or Confidence.LOW)
    report.limitations = list(dict.fromkeys([*tested.limitations, *report.limitations]))


def _answers_an_open_question(verified: Verified, grounds: Grounds) -> bool:
    """Here no test stands behind the model, so its answer must be faultless."""
    return bool(verified.headline) and not verified.faults and grounds.bear_on_the_question(verified.claims)


def _suggest(report: Report, verified: Verified, conjectures: Sequence[Hypothesis]) -> None:
    """Whatever the model thought of its hypotheses, only code gives verdicts."""
    proposed = {each.cause: (each.statement, f"Its test would be: {each.reason}") for each in conjectures}
    if verified.suggested_cause and verified.headline:
        proposed[verified.suggested_cause] = verified.headline, "The model favours this one."
    on_record = {hypothesis.cause for hypothesis in report.hypotheses}
    if verified.suggested_cause in on_record and verified.headline:
        report.would_confirm.append(SUGGESTION + verified.headline)
    report.hypotheses += [
        Hypothesis(statement=SUGGESTION + statement, cause=cause, verdict="untested", reason=reason)
        for cause, (statement, reason) in proposed.items()
        if cause not in on_record
    ]
