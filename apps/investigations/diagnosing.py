"""A trace or a "why" through its topic: orient, test each candidate cause, conclude, elaborate."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

from apps.core import clock, wording
from apps.estate import standing
from apps.estate.errors import EstateDown
from apps.investigations.doubts import qualify
from apps.investigations.evidence import BudgetReached, Inquiry, Unreadable, cite
from apps.investigations.precedents import mention_precedents
from apps.investigations.report import NOTHING_UNUSUAL, UNDETERMINED, Confidence, Hypothesis, Report, Status
from apps.investigations.scope.kinds import all_kinds
from apps.investigations.scope.subject import NeedsInput, Scope
from apps.investigations.topics import (
    Answer,
    Cause,
    Missing,
    NothingUnusual,
    Refuted,
    Situation,
    Supported,
    Topic,
    Untested,
    Verdict,
    all_topics,
)


def diagnose(inquiry: Inquiry) -> Status:
    """Raises NeedsInput, BadArguments, or EstateDown if not even the subject can be read."""
    with standing.watching() as met:
        status = _diagnose(inquiry)
    qualify(inquiry.report, met.faults)
    met.pass_on()
    return status


def _diagnose(inquiry: Inquiry) -> Status:
    if not (topic := all_topics().get(inquiry.scope.kind or "")):
        raise NeedsInput("That is not a kind of question that Tillwatch can answer. Could you put it another way?")
    report, status = inquiry.report, Status.COMPLETE
    report.hypotheses = [Hypothesis(statement=cause.statement, cause=cause.name) for cause in topic.causes]
    inquiry.announce()
    _note_missing_records(topic, inquiry.scope)
    try:
        inquiry.begin_round()
        situation = topic.orient(inquiry)
        if isinstance(situation, Answer):
            _answer(inquiry, situation)
        else:
            _explain(inquiry, topic, situation)
    except Unreadable as failure:
        if isinstance(failure.reason, EstateDown):
            raise failure.reason from None
        unknown = Situation(claims=[cite(f"What happened could not be read. {failure}", failure)])
        _conclude(report, unknown, [Missing(str(failure)) for _ in topic.causes])
    except standing.Unsound as failure:
        _conclude(report, Situation(claims=[]), [Missing(str(failure)) for _ in topic.causes])
    except BudgetReached as reached:
        status = Status.BUDGET_TRUNCATED
        inquiry.admit(f"{reached} This report is partial.")
        if report.confidence is None:
            _conclude(report, Situation(claims=[]), [Missing(str(reached)) for _ in topic.causes])
    report.timeline.sort(key=lambda event: event.at)
    report.limitations = [*report.scope.assumptions, *report.limitations, topic.limitation]
    return status


def _note_missing_records(topic: Topic[Any], scope: Scope) -> None:
    start, end = scope.start, scope.end
    if day := scope.settlement_date:  # its payments, and their run on the next morning
        start, end = clock.at(day), clock.at(day + timedelta(days=2))
    if topic.records and start and end and (fault := topic.records.shortfall(start, end)):
        standing.meet(fault)


def _answer(inquiry: Inquiry, answer: Answer) -> None:
    report = inquiry.report
    report.headline, report.finding, report.confidence = answer.headline, answer.claims, answer.confidence
    if not isinstance(answer, NothingUnusual):
        report.hypotheses = []
        return
    report.cause = NOTHING_UNUSUAL
    for hypothesis in report.hypotheses:
        _record(
            hypothesis, Refuted(answer.claims[0].model_copy(update={"text": "There is nothing unusual to explain."}))
        )


def _explain(inquiry: Inquiry, topic: Topic[Any], situation: Situation) -> None:
    outcomes: list[Verdict] = []
    try:
        inquiry.begin_round()
        for cause, hypothesis in zip(topic.causes, inquiry.report.hypotheses, strict=True):
            outcomes.append(_test(inquiry, cause, situation))
            _record(hypothesis, outcomes[-1])
            inquiry.announce()
    except BudgetReached as reached:
        outcomes += [Missing(str(reached)) for _ in topic.causes[len(outcomes) :]]
        raise
    finally:
        if len(outcomes) == len(topic.causes):
            _conclude(inquiry.report, situation, outcomes)
    for elaborate in topic.elaborations:
        with suppress(Unreadable, standing.Unsound), standing.watching() as met:  # it adds, and decides nothing
            elaborate(inquiry, situation)
        if any(fault.since for fault in met.faults):
            inquiry.report.recovery = None
    mention_precedents(inquiry)


def _test(inquiry: Inquiry, cause: Cause[Any], situation: Situation) -> Verdict:
    try:
        return cause.test(inquiry, situation)
    except (Unreadable, standing.Unsound) as failure:
        return Missing(str(failure))


def _record(hypothesis: Hypothesis, verdict: Verdict) -> None:
    match verdict:
        case Supported():
            cited = [evidence_id for claim in verdict.claims for evidence_id in claim.evidence_ids]
            hypothesis.verdict, hypothesis.reason = "supported", verdict.claims[0].text
            hypothesis.evidence_ids = list(dict.fromkeys(cited))
        case Refuted(claim):
            hypothesis.verdict, hypothesis.reason, hypothesis.evidence_ids = "refuted", claim.text, claim.evidence_ids
        case Untested(reason):
            hypothesis.verdict, hypothesis.reason = "untested", reason


def _conclude(report: Report, situation: Situation, verdicts: Sequence[Verdict]) -> None:
    """`verdicts` stand in the order of the report's hypotheses."""
    judged = list(zip(report.hypotheses, verdicts, strict=True))
    for hypothesis, verdict in judged:
        _record(hypothesis, verdict)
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


def scope_shown_by_data(inquiry: Inquiry, unsure: Scope) -> Scope | None:
    """The one open kind of question under which something happened, if there is just one.

    The kind that the words lean to needs no more than that. Its reads stay in the ledger, and are not made again.
    """
    explained, unexplained = list[Scope](), list[Scope]()
    for kind in unsure.open_kinds:
        scope = unsure.model_copy(update={"kind": kind}, deep=True)
        try:
            with inquiry.aside(inquiry.report.question) as trial:
                trial.report.scope = scope.model_copy(deep=True)
                status = diagnose(trial)
        except NeedsInput:
            continue
        if status is not Status.COMPLETE:
            return None
        if trial.report.cause not in (None, NOTHING_UNUSUAL):
            if kind == unsure.kind:
                return None
            (unexplained if trial.report.cause == UNDETERMINED else explained).append(scope)
    if len(found := explained or unexplained) != 1:
        if not found and len(unsure.open_kinds) > 1:
            tried = wording.listed(all_kinds()[kind].label.lower() for kind in unsure.open_kinds)
            unsure.assumptions.append(f"The words could mean more than one kind of fault, so each was tried: {tried}.")
        return None
    [scope] = found
    label = all_kinds()[str(scope.kind)].label
    scope.assumptions.append(f"The question does not say what went wrong, so this follows the data: {label}.")
    return scope
