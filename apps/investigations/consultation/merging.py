"""Putting a verified answer into the report. What code answered is fact. Code cannot check what a model's own
sentences mean, so they are always shown as its own."""

from collections.abc import Sequence

from apps.core import wording
from apps.investigations.consultation.grounds import Grounds
from apps.investigations.consultation.verifier import Verified
from apps.investigations.evidence import Inquiry
from apps.investigations.report import UNDETERMINED, Claim, Confidence, Hypothesis, Report, Status

READING = "The model's reading: "
SUGGESTION = "The model's suggestion, unverified: "
CHOSEN = "A model chose this reading of the question, and code answered it."
CONCLUSION = (
    *("scope", "headline", "cause", "culprit", "finding", "money_at_stake", "recovery", "affected"),
    *("merchant_message", "suggested_actions", "reading", "answer"),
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
    own = Claim(text=READING + verified.headline, evidence_ids=verified.headline_cites)
    if verified.answers:
        _adopt(inquiry, verified.answers, verified.confidence)
    elif status is Status.NEEDS_INPUT:
        if withheld := _against_its_own_answer(verified, claims or [own], grounds):
            inquiry.admit(withheld)
            return status
        report.headline = SUGGESTION + verified.headline if verified.suggested_cause else own.text
        report.cause = UNDETERMINED if verified.suggested_cause else None
        report.confidence = verified.confidence.at_most(Confidence.LOW if report.cause else Confidence.MEDIUM)
        report.finding, claims = claims or [own], []
        inquiry.admit("No built-in test covers this question. The model's figures were checked, its reasoning was not.")
    if verified.headline and not verified.suggested_cause and report.headline != own.text:
        claims.insert(0, own)
    beside = [claim for found in verified.beside for claim in _beside(inquiry, found)]
    report.clarification, report.choices, report.context = None, [], [*beside, *claims, *report.context]
    if report.confidence is not Confidence.HIGH:
        report.would_confirm += [SUGGESTION + step for step in verified.would_confirm]
        _suggest(report, verified, conjectures)
    return Status.COMPLETE


def _adopt(inquiry: Inquiry, answers: Sequence[Report], stated: Confidence) -> None:
    """A report has one cause and one table, which are the first answer's. The others add their sentences."""
    report, (first, *others) = inquiry.report, answers
    was_understood = report.confidence is not None
    for name in CONCLUSION:
        setattr(report, name, getattr(first, name) or getattr(report, name))
    for name in ("hypotheses", "timeline", "context", "would_confirm"):
        getattr(report, name).extend(getattr(first, name))
    for other in others:
        report.headline, report.reading = f"{report.headline} {other.headline}", f"{report.reading} {other.reading}"
        report.finding = [*report.finding, *other.finding]
    report.confidence = stated.at_most(*(each.confidence or Confidence.LOW for each in answers))
    told = [] if was_understood else [f"{CHOSEN} {report.reading}".strip()]
    told += [limitation for each in answers for limitation in each.limitations]
    report.limitations = list(dict.fromkeys([*told, *report.limitations]))


def _beside(inquiry: Inquiry, found: Report) -> list[Claim]:
    cited = list(dict.fromkeys(evidence_id for claim in found.finding for evidence_id in claim.evidence_ids))
    for limitation in found.limitations:
        inquiry.admit(limitation)
    text = " ".join(filter(None, ["The model also asked:", found.reading, "The answer:", found.headline]))
    return [Claim(text=text, evidence_ids=cited)] if cited else []


def _against_its_own_answer(verified: Verified, claims: list[Claim], grounds: Grounds) -> str:
    """Here no request stands behind the model, so its answer must be faultless."""
    if verified.faults:
        return "The model's answer was withheld, because it did not pass the verifier."
    if not verified.headline:
        return "A model was asked, and had no answer either."
    if not grounds.bear_on_the_question(claims):
        return "The model's answer was withheld, because its evidence measures nothing that the question mentions."
    return ""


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
