"""The built-in reasoner, from a question to a report or a question back."""

import re
from collections.abc import Sequence

from apps.core import wording
from apps.core.redaction import redact, redact_text
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.estate.identity import known_identifiers
from apps.estate.visibility import limited_to
from apps.investigations.examination import examine
from apps.investigations.inquiry import BudgetReached, Inquiry
from apps.investigations.open_questions import scope_shown_by_data
from apps.investigations.parsing.parser import Request, parse
from apps.investigations.querying import answer_query
from apps.investigations.readings import describe
from apps.investigations.report import NOTHING_UNUSUAL, Confidence, Report, Status
from apps.investigations.scope.subject import Choice, NeedsInput, Scope
from apps.tools.boundary import BadArguments

OF_AN_ANSWER = ("headline", "reading", "answer", "scope", "cause", "culprit", "hypotheses")


def reason(inquiry: Inquiry, thread: Sequence[Report] = ()) -> Status:
    """Fill in the inquiry's report, and return the status that it has earned. A scope with a kind is taken as given."""
    report = inquiry.report
    with limited_to(inquiry.caller.view):  # also where names are looked up, and numbers are spared from masking
        try:
            request = Request(report.scope) if report.scope.kind else _request(inquiry, thread)
            status = _answer(inquiry, request.scope)
            return (
                _answer_the_second(inquiry, request, thread) if request.then and status is Status.COMPLETE else status
            )
        except (NeedsInput, BadArguments) as unclear:
            return _ask_back(report, unclear)
        except SourceUnavailable as failure:
            report.error, report.hypotheses = str(failure), []
            return Status.FAILED


def _request(inquiry: Inquiry, thread: Sequence[Report]) -> Request:
    try:
        with explaining_failures():
            request = parse(inquiry.report.question, thread)
    except NeedsInput as unclear:
        if unclear.scope and (shown := scope_shown_by_data(inquiry, _redacted(unclear.scope))):
            return Request(shown)
        raise
    scope = _redacted(request.scope)
    request.scope = scope_shown_by_data(inquiry, scope) or scope
    return request


def _answer(inquiry: Inquiry, scope: Scope) -> Status:
    report = inquiry.report
    report.scope = scope
    if scope.query:
        return answer_query(inquiry, scope.query)
    status = examine(inquiry)
    report.reading = describe(report.scope)
    if report.confidence and (
        scope.open_kinds or scope.is_partly_read
    ):  # the tests may be sure, but not of the question
        report.confidence = report.confidence.at_most(Confidence.MEDIUM_HIGH)
    return status


def _answer_the_second(inquiry: Inquiry, request: Request, thread: Sequence[Report]) -> Status:
    """Both answers where they fit in one report, and otherwise a choice."""
    report = inquiry.report
    if request.is_a_premise and report.cause == NOTHING_UNUSUAL:
        return Status.COMPLETE
    if report.answer and not report.answer.row_count and re.search(r"\b(?:those|these|them|they)\b", request.then):
        return Status.COMPLETE  # there are none to ask about
    with inquiry.aside(request.then) as aside:
        try:
            status = reason(aside, [*thread, report])
        except BudgetReached:
            status = Status.BUDGET_TRUNCATED
    second = aside.report
    is_answered = status is Status.COMPLETE and second.confidence is not None
    if request.is_a_premise and not is_answered:
        raise NeedsInput(second.clarification or second.error or "That could not be worked out.", scope=report.scope)
    if not request.is_a_premise and not (is_answered and _fit_together(report, second)):
        if report.cause and not second.cause and not is_answered:
            report.limitations.insert(0, f'The second question, "{request.then}", was not understood. Ask it alone.')
            return Status.COMPLETE
        both = [Choice(label=each.strip(" ,"), question=each) for each in (request.first, request.then)]
        raise NeedsInput(
            f"Those are two questions. Which first: {wording.listed((f'“{c.label}”' for c in both), 'or')}?",
            both,
            Scope(),
        )
    report.confidence = (report.confidence or Confidence.LOW).at_most(second.confidence or Confidence.LOW)
    report.limitations = list(dict.fromkeys([*report.limitations, *second.limitations]))
    if request.is_a_premise or _only_leads_to(report, second):
        report.context, report.finding = [*report.finding, *report.context], second.finding
        for name in OF_AN_ANSWER:
            setattr(report, name, getattr(second, name))
        report.suggested_actions, report.merchant_message = [], None
    else:
        report.headline, report.reading = f"{report.headline} {second.headline}", f"{report.reading} {second.reading}"
        report.finding += second.finding
        if not report.cause and _has_rows(second):
            report.answer = second.answer
    return Status.COMPLETE


def _has_rows(report: Report) -> bool:
    query = report.scope.query
    return bool(
        query
        and not (query.count_groups or query.average_groups)
        and (query.group_by or query.per or not query.measures)
    )


def _only_leads_to(first: Report, second: Report) -> bool:
    """As in "RRN 1 has not reached the bank. Who else is in that batch?", which asks only the second."""
    return (
        first.scope.kind == "txn"
        and _has_rows(second)
        and first.question.count("?") < 2
        and " and " not in first.question
    )


def _fit_together(first: Report, second: Report) -> bool:
    """A report has one cause and one table."""
    if second.cause or not (first.answer and second.answer):
        return not second.cause
    return not _has_rows(first) and (not _has_rows(second) or first.answer.query.dataset == second.answer.query.dataset)


def _ask_back(report: Report, unclear: NeedsInput | BadArguments) -> Status:
    choices = unclear.choices if isinstance(unclear, NeedsInput) else []
    blank = Report(question=report.question, as_of=report.as_of)
    for name in (
        *OF_AN_ANSWER,
        "confidence",
        "finding",
        "timeline",
        "suggested_actions",
        "merchant_message",
        "affected",
    ):
        setattr(report, name, getattr(report if name == "scope" else blank, name))
    report.clarification = redact_text(str(unclear), known_identifiers)
    report.choices = [Choice(**redact(choice.model_dump(), known_identifiers)) for choice in choices]
    if isinstance(unclear, NeedsInput) and unclear.scope:
        report.scope = _redacted(unclear.scope)
    return Status.NEEDS_INPUT


def _redacted(scope: Scope) -> Scope:
    """A query's values come from the estate, or from a question that was redacted as it arrived."""
    rest = redact(scope.model_dump(mode="json", exclude={"query"}), known_identifiers)
    return Scope.model_validate(rest).model_copy(update={"query": scope.query})
