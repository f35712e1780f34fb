"""From a model's answer to the part of it that has been earned."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from apps.investigations.consultation.answer import Answer
from apps.investigations.consultation.coverage import left_out
from apps.investigations.consultation.grounds import Grounds, Unfounded
from apps.investigations.consultation.references import cited_in
from apps.investigations.consultation.trials import Trial
from apps.investigations.report import NOTHING_UNUSUAL, UNDETERMINED, Claim, Confidence, Report

T = TypeVar("T")


@dataclass
class Verified:
    confidence: Confidence
    faults: list[str] = field(default_factory=list)  # for the model's repair, never for a reader
    rejection: str = ""  # why none of the answer is shown; for a reader
    answers: list[Report] = field(default_factory=list)  # code's, to the model's requests; the first leads
    beside: list[Report] = field(default_factory=list)  # likewise, but they cannot stand for the question's answer
    headline: str = ""
    headline_cites: list[str] = field(default_factory=list)
    suggested_cause: str = ""
    claims: list[Claim] = field(default_factory=list)
    would_confirm: list[str] = field(default_factory=list)


def verify(answer: Answer, report: Report, trials: Mapping[str, Trial], grounds: Grounds) -> Verified:
    verified = Verified(Confidence(answer.confidence))
    _choose(answer.answered_by, verified, report, trials)
    basis = verified.answers[0] if verified.answers else report
    if answer.cause not in {"", UNDETERMINED, basis.cause, *(each.cause for each in verified.answers)}:
        if rejection := _contradiction(answer.cause, report, basis, [trial.report for trial in trials.values()]):
            return Verified(Confidence.LOW, [f"cause: {rejection}"], rejection)
        verified.suggested_cause = answer.cause
    _check_wording(answer, verified, grounds)
    return verified


def _choose(names: list[str], verified: Verified, report: Report, trials: Mapping[str, Trial]) -> None:
    named = [trials[name] for name in dict.fromkeys(names) if name in trials]
    objections = [trial.objection for trial in named if trial.objection]
    if len(named) < len(set(names)):
        objections.append("No request has this id.")
    answers = [trial.report for trial in named]
    if answers and not report.confidence and (gap := left_out(report, answers)):
        objections.append(gap)
    if not objections:
        verified.answers = answers
        return
    verified.beside = [each for each in answers if each.headline]
    if not (report.confidence and len(verified.beside) == len(set(names))):  # else they only add to an answer
        verified.faults.append(f"answered_by: {objections[0]}")


def _check_wording(answer: Answer, verified: Verified, grounds: Grounds) -> None:
    def kept(where: str, check: Callable[[], T]) -> list[T]:
        try:
            return [check()]
        except Unfounded as fault:
            verified.faults.append(f"{where}: {fault}")
            return []

    for number, claim in enumerate(answer.claims):
        verified.claims += kept(f"claims.{number}", partial(grounds.claim, claim.text, claim.evidence_ids))
    cited = [evidence_id for claim in verified.claims for evidence_id in claim.evidence_ids]
    cited += [each for found in verified.answers for claim in found.finding for each in claim.evidence_ids]
    if answer.headline and (cited or cited_in(answer.headline)):
        for headline in kept("headline", partial(grounds.claim, answer.headline, cited)):
            verified.headline, verified.headline_cites = headline.text, headline.evidence_ids
    elif answer.headline:
        verified.faults.append("headline: it rests on no claim, request or reference")
    for number, step in enumerate(answer.would_confirm if cited else ()):
        check = partial(grounds.checked, step, grounds.entries(cited))
        verified.would_confirm += kept(f"would_confirm.{number}", check)


def _contradiction(cause: str, report: Report, basis: Report, others: list[Report]) -> str:
    """A test counts whether or not the model mentions it. Those of the question's own subject count last, and most."""
    tested = [hypothesis for each in (*others, report, basis) for hypothesis in each.hypotheses]
    verdicts = {each.cause: each.verdict for each in tested if each.verdict in ("supported", "refuted")}
    if verdicts.get(cause) == "refuted" or (cause == NOTHING_UNUSUAL and basis.cause):
        return "it named a cause that a test refuted"
    is_supported = any((each.cause, each.verdict) == (cause, "supported") for each in basis.hypotheses)
    if basis is report and report.confidence and report.cause != UNDETERMINED and not is_supported:
        return "it contradicted what the built-in tests found"
    return ""
