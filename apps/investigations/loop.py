"""The built-in reasoner, from a question to a report or a question back."""

from apps.core.redaction import redact, redact_text
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.estate.identity import known_identifiers
from apps.estate.visibility import limited_to
from apps.investigations.examination import examine
from apps.investigations.inquiry import Inquiry
from apps.investigations.open_questions import scope_shown_by_data
from apps.investigations.querying import answer_query
from apps.investigations.report import Confidence, Status
from apps.investigations.scope.parser import parse_question
from apps.investigations.scope.subject import Choice, NeedsInput, Scope
from apps.tools.boundary import BadArguments


def reason(inquiry: Inquiry, earlier: Scope | None = None) -> Status:
    """Fill in the inquiry's report, and return the status that it has earned. A scope with a kind is taken as given."""
    with limited_to(inquiry.caller.view):  # also where names are looked up, and numbers are spared from masking
        return _reason(inquiry, earlier)


def _reason(inquiry: Inquiry, earlier: Scope | None) -> Status:
    report = inquiry.report
    try:
        if not report.scope.kind:
            report.scope = _scope_of(inquiry, earlier)
        status = answer_query(inquiry, report.scope.query) if report.scope.query else examine(inquiry)
        if report.confidence and report.scope.open_kinds:  # the tests may be sure, but not of what was asked
            report.confidence = report.confidence.at_most(Confidence.MEDIUM_HIGH)
        return status
    except (NeedsInput, BadArguments) as unclear:
        report.clarification = redact_text(str(unclear), known_identifiers)
        choices = unclear.choices if isinstance(unclear, NeedsInput) else []
        report.choices = [Choice(**redact(choice.model_dump(), known_identifiers)) for choice in choices]
        report.hypotheses = []
        if isinstance(unclear, NeedsInput) and unclear.scope:
            report.scope = _redacted(unclear.scope)
        return Status.NEEDS_INPUT
    except SourceUnavailable as failure:
        report.error, report.hypotheses = str(failure), []
        return Status.FAILED


def _scope_of(inquiry: Inquiry, earlier: Scope | None) -> Scope:
    def parsed(kind: str | None) -> Scope:
        with explaining_failures():
            return _redacted(parse_question(inquiry.report.question, earlier, kind))

    try:
        scope = parsed(None)
    except NeedsInput as unclear:
        if unclear.scope and (shown := scope_shown_by_data(inquiry, unclear.scope, parsed)):
            return shown
        raise
    return scope_shown_by_data(inquiry, scope, parsed) or scope


def _redacted(scope: Scope) -> Scope:
    return Scope.model_validate(redact(scope.model_dump(mode="json"), known_identifiers))
