"""From a model's answer to the part of it that has been earned."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from apps.investigations.consultation.answer import Answer
from apps.investigations.consultation.grounds import Grounds, Unfounded
from apps.investigations.consultation.trials import Trial
from apps.investigations.report import NOTHING_UNUSUAL, UNDETERMINED, Claim, Confidence, Report

T = TypeVar("T")


@dataclass
class Verified:
    confidence: Confidence
    faults: list[str] = field(default_factory=list)  # for the model's repair, never for a reader
    rejection: str = ""  # why none of the answer is shown; for a reader
    settled_by: Report | None = None
    headline: str = ""
    suggested_cause: str = ""
    claims: list[Claim] = field(default_factory=list)
    would_confirm: list[str] = field(default_factory=list)


def verify(answer: Answer, report: Report, trials: Mapping[str, Trial], grounds: Grounds) -> Verified:
    verified = Verified(Confidence(answer.confidence))
    if answer.test:
        trial = trials.get(answer.test)
        if trial and not trial.objection:
            verified.settled_by = trial.report
        else:
            verified.faults.append(f"test: {trial.objection if trial else 'no test has this id'}")

    basis = verified.settled_by or report
    if answer.cause not in {"", UNDETERMINED, basis.cause}:
        if rejection := _contradiction(answer.cause, report, basis):
            return Verified(Confidence.LOW, [f"cause: {rejection}"], rejection)
        verified.suggested_cause = answer.cause
    _check_wording(answer, verified, grounds)
    return verified


def _check_wording(answer: Answer, verified: Verified, grounds: Grounds) -> None:
    def kept(where: str, check: Callable[[], T]) -> list[T]:
        try:
            return [check()]
        except Unfounded as fault:
            verified.faults.append(f"{where}: {fault}")
            return []

    for number, claim in enumerate(answer.claims):
        verified.claims += kept(f"claims.{number}", partial(grounds.claim, claim.text, claim.evidence_ids))
    if cited := [evidence_id for claim in verified.claims for evidence_id in claim.evidence_ids]:
        entries = grounds.entries(cited)
        if answer.headline:
            verified.headline = "".join(kept("headline", partial(grounds.checked, answer.headline, entries)))
        for number, step in enumerate(answer.would_confirm):
            verified.would_confirm += kept(f"would_confirm.{number}", partial(grounds.checked, step, entries))


def _contradiction(cause: str, report: Report, basis: Report) -> str:
    verdicts = {hypothesis.cause: hypothesis.verdict for hypothesis in [*report.hypotheses, *basis.hypotheses]}
    if verdicts.get(cause) == "refuted" or (cause == NOTHING_UNUSUAL and basis.cause):
        return "it named a cause that a test refuted"
    if basis is report and report.confidence and report.cause != UNDETERMINED and verdicts.get(cause) != "supported":
        return "it contradicted what the built-in tests found"
    return ""
