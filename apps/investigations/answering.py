"""From a question to a report or a question back: the built-in reasoner first, then a model if one is on."""

import re
from collections.abc import Callable, Sequence

from apps.core import clock, wording
from apps.core.redaction import redact, redact_text
from apps.estate import standing
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.estate.identity import known_identifiers
from apps.estate.visibility import limited_to
from apps.investigations import doubts
from apps.investigations.diagnosing import diagnose, scope_shown_by_data
from apps.investigations.evidence import Budget, BudgetReached, Inquiry
from apps.investigations.models import Investigation
from apps.investigations.parsing.parser import Request, parse
from apps.investigations.querying import answer_query
from apps.investigations.readings import describe
from apps.investigations.report import NOTHING_UNUSUAL, UNDETERMINED, Confidence, Report, Status
from apps.investigations.scope.subject import NOT_UNDERSTOOD, Choice, NeedsInput, Scope
from apps.llm.errors import ModelError
from apps.policy.meter import Meter
from apps.policy.models import Agent, Consult, Policy
from apps.tools.boundary import BadArguments, Caller

EARLIER_REPORTS_SHOWN = 3
OF_AN_ANSWER = ("headline", "reading", "answer", "scope", "cause", "culprit", "hypotheses")


def answer(
    investigation: Investigation, report: Report, caller: Caller, on_progress: Callable[[Report], None] | None
) -> Status:
    """Fill in `report`, and return the status that it has earned."""
    policy = Policy.of(Agent.INVESTIGATION)
    try:
        choice = policy.model_choice(investigation.provider, investigation.model)
    except ModelError as error:
        report.error = str(error)
        return Status.FAILED
    if _is_over_quota(investigation, policy):
        quota = f"Your daily quota of {wording.count(policy.daily_questions, 'question')} was reached"
        report.headline, report.cause, report.confidence = f"{quota}.", UNDETERMINED, Confidence.LOW
        report.limitations = [f"{quota}, so nothing was read. It renews at midnight, or a supervisor can raise it."]
        return Status.BUDGET_TRUNCATED

    earlier = _thread_before(investigation)
    inquiry = Inquiry(report, caller, Budget(policy.rounds, policy.tool_calls), on_progress)
    status = reason(inquiry, earlier)
    is_insisted_on = bool(investigation.provider) or policy.consult == Consult.ALWAYS
    if choice and _is_for_a_model(report, status, is_insisted_on):
        from apps.investigations.consultation.dialogue import consult  # most runs need none of it

        with limited_to(caller.view), standing.watching() as met:
            status = consult(inquiry, status, Meter(policy, choice, report.ref), earlier)
        doubts.qualify(report, [fault for fault in met.faults if fault.text not in report.limitations])
    return status


def _is_over_quota(investigation: Investigation, policy: Policy) -> bool:
    """By the real day on which it was asked, and by the order of asking, so that workers cannot race past it."""
    if investigation.user is None:
        return False
    midnight = clock.at(clock.local(investigation.created_at).date())
    before = investigation.user.investigations.filter(created_at__gte=midnight, pk__lt=investigation.pk)
    return before.count() >= policy.daily_questions


def _thread_before(investigation: Investigation) -> list[Report]:
    """Oldest first."""
    thread: list[Report] = []
    while investigation.parent and len(thread) < EARLIER_REPORTS_SHOWN:
        investigation = investigation.parent
        thread.insert(0, investigation.report())
    return thread


def _is_for_a_model(report: Report, status: Status, is_insisted_on: bool) -> bool:
    if status is Status.NEEDS_INPUT:  # a real ambiguity is for the asker to resolve, whoever insists
        return (report.clarification or "").startswith(NOT_UNDERSTOOD)
    return status is Status.COMPLETE and (is_insisted_on or report.confidence is Confidence.LOW)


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
    status = diagnose(inquiry)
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
    if not request.is_a_premise and not (
        is_answered and (_fit_together(report, second) or _only_leads_to(report, second))
    ):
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
    """As in "RRN 1 has not reached the bank. Who else is in that batch?", or "Any stuck? List them."."""
    one, other = first.scope.query, second.scope.query
    if one and other and one.measures in ([], ["count"]):
        rows = {"dataset", "filters", "any_of", "related", "window"}
        is_reshaped = one.model_dump(include=rows) == other.model_dump(include=rows)
        return is_reshaped and _has_rows(first)
    return (
        first.scope.kind == "txn"
        and not second.cause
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
