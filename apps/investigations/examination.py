"""One scope through its topic: orient, test each candidate cause, conclude, elaborate."""

from contextlib import suppress
from typing import Any

from apps.estate import standing
from apps.estate.errors import EstateDown
from apps.investigations.conclusion import conclude, record
from apps.investigations.doubts import qualify
from apps.investigations.inquiry import BudgetReached, Inquiry, Unreadable, cite
from apps.investigations.precedents import mention_precedents
from apps.investigations.report import NOTHING_UNUSUAL, Hypothesis, Status
from apps.investigations.scope.subject import NeedsInput
from apps.investigations.topics import (
    Answer,
    Cause,
    Missing,
    NothingUnusual,
    Refuted,
    Situation,
    Topic,
    Verdict,
    all_topics,
)


def examine(inquiry: Inquiry) -> Status:
    """Raises NeedsInput, BadArguments, or EstateDown if not even the subject can be read."""
    with standing.watching() as met:
        status = _examine(inquiry)
    qualify(inquiry.report, met.faults)
    met.pass_on()
    return status


def _examine(inquiry: Inquiry) -> Status:
    if not (topic := all_topics().get(inquiry.scope.kind or "")):
        raise NeedsInput("That is not a kind of question that Tillwatch can answer. Could you put it another way?")
    report, status = inquiry.report, Status.COMPLETE
    report.hypotheses = [Hypothesis(statement=cause.statement, cause=cause.name) for cause in topic.causes]
    inquiry.announce()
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
        conclude(report, unknown, [Missing(str(failure)) for _ in topic.causes])
    except standing.Unsound as failure:
        conclude(report, Situation(claims=[]), [Missing(str(failure)) for _ in topic.causes])
    except BudgetReached as reached:
        status = Status.BUDGET_TRUNCATED
        inquiry.admit(f"{reached} This report is partial.")
        if report.confidence is None:
            conclude(report, Situation(claims=[]), [Missing(str(reached)) for _ in topic.causes])
    report.timeline.sort(key=lambda event: event.at)
    report.limitations = [*report.scope.assumptions, *report.limitations, topic.limitation]
    return status


def _answer(inquiry: Inquiry, answer: Answer) -> None:
    report = inquiry.report
    report.headline, report.finding, report.confidence = answer.headline, answer.claims, answer.confidence
    if not isinstance(answer, NothingUnusual):
        report.hypotheses = []
        return
    report.cause = NOTHING_UNUSUAL
    for hypothesis in report.hypotheses:
        record(
            hypothesis, Refuted(answer.claims[0].model_copy(update={"text": "There is nothing unusual to explain."}))
        )


def _explain(inquiry: Inquiry, topic: Topic[Any], situation: Situation) -> None:
    outcomes: list[Verdict] = []
    try:
        inquiry.begin_round()
        for cause, hypothesis in zip(topic.causes, inquiry.report.hypotheses, strict=True):
            outcomes.append(_test(inquiry, cause, situation))
            record(hypothesis, outcomes[-1])
            inquiry.announce()
    except BudgetReached as reached:
        outcomes += [Missing(str(reached)) for _ in topic.causes[len(outcomes) :]]
        raise
    finally:
        if len(outcomes) == len(topic.causes):
            conclude(inquiry.report, situation, outcomes)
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
