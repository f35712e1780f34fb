"""From the candidate causes' verdicts to one cause and the confidence that it has earned."""

from collections.abc import Sequence

from apps.investigations.report import UNDETERMINED, Confidence, Hypothesis, Report
from apps.investigations.topics import Missing, Refuted, Situation, Supported, Untested, Verdict


def record(hypothesis: Hypothesis, verdict: Verdict) -> None:
    match verdict:
        case Supported():
            cited = [evidence_id for claim in verdict.claims for evidence_id in claim.evidence_ids]
            hypothesis.verdict, hypothesis.reason = "supported", verdict.claims[0].text
            hypothesis.evidence_ids = list(dict.fromkeys(cited))
        case Refuted(claim):
            hypothesis.verdict, hypothesis.reason, hypothesis.evidence_ids = "refuted", claim.text, claim.evidence_ids
        case Untested(reason):
            hypothesis.verdict, hypothesis.reason = "untested", reason


def conclude(report: Report, situation: Situation, verdicts: Sequence[Verdict]) -> None:
    """`verdicts` stand in the order of the report's hypotheses."""
    judged = list(zip(report.hypotheses, verdicts, strict=True))
    for hypothesis, verdict in judged:
        record(hypothesis, verdict)
    open_questions = [v.would_confirm for v in verdicts if isinstance(v, Untested) and v.would_confirm]
    supported = [(hypothesis, verdict) for hypothesis, verdict in judged if isinstance(verdict, Supported)]
    if not supported:
        report.cause, report.confidence, report.finding = UNDETERMINED, Confidence.LOW, situation.claims
        report.headline, report.would_confirm = "The data does not show a cause.", open_questions
        return

    hypothesis, leader = max(supported, key=lambda pair: pair[1].weight)
    rivals = [verdict for verdict in verdicts if verdict is not leader]
    report.cause, report.culprit, report.headline = hypothesis.cause, leader.culprit, leader.headline
    report.confidence = leader.confidence.at_most(situation.confidence, *map(_ceiling_set_by, rivals))
    report.finding = [*situation.claims, *leader.claims]
    report.would_confirm = [*leader.would_confirm, *open_questions]
    report.suggested_actions = leader.actions
    report.context += [rival.claims[0] for rival in rivals if isinstance(rival, Supported)]


def _ceiling_set_by(rival: Verdict) -> Confidence:
    if isinstance(rival, Refuted):
        return Confidence.HIGH
    return Confidence.MEDIUM if isinstance(rival, Missing) else Confidence.MEDIUM_HIGH
