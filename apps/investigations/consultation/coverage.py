"""Whether a model's requests keep all that the parser could make out of a question."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any

from apps.core import clock, wording
from apps.estate.errors import explaining_failures
from apps.estate.facts.cohorts import Cohort
from apps.investigations.parsing.reading import read
from apps.investigations.report import Report
from apps.investigations.scope.directory import Directory
from apps.investigations.scope.subject import Scope
from apps.queries.engine import filters_of
from apps.queries.query import Op

SEGMENT = frozenset(Cohort.model_fields) - {"mid", "serial_number"}
PAYMENT_KEYS = ("rrn", "auth_number", "stan", "invoice_number", "reference", "last_four", "amount")
IDENTIFYING = {"serial_number", "tid", "mid", "template_id", "package_id", "rule_id", "bank_reference", *PAYMENT_KEYS}
NAMED = IDENTIFYING | SEGMENT | {"merchant"}
PLACES = ("serial_number", "tid", "mid", "merchant", "rrn", *SEGMENT)
SETS_ASIDE = r"(?:not|non-?|except|excluding|outside|other than|apart from)(?: (?:in|on|for|of|the))*"


def left_out(asked: Report, answers: Sequence[Report]) -> str:
    """What the requests, taken together, drop from the question; empty if nothing."""
    scope, directory = asked.scope, Directory()
    named, (start, end) = [{value} for value in subjects_of(scope)], (scope.start, scope.end)
    queries = [report.scope.query for report in answers if report.scope.query]
    with explaining_failures():
        draft, window = read(asked.question, directory, None, is_query=True)
    if not (named or start):  # a question back about a query keeps no scope
        grouped = {field for query in queries for field in query.group_by}
        mentions = [each for each in draft.mentioned(*PLACES) if each.field not in grouped]
        named = [{name.value.lower() for name in each.names} for each in mentions]
        start, end = (window.start, window.end) if window else (None, None)

    kept = {value for report in answers for value in subjects_of(report.scope)}
    if any(each.field == "merchant" for query in queries for each in filters_of(query)):
        kept |= {name.value.lower() for name in directory.names("merchant") if name.spelling.lower() in kept}
    terminal = {key.lower() for key in (scope.serial_number, scope.tid) if key}  # the parser finds one from the other
    if dropped := sorted(min(each) for each in named if not each & (kept | terminal if kept & terminal else kept)):
        return f"The question names {wording.listed(dropped)}, which these requests leave out."

    negations = (each for query in queries for each in filters_of(query) if each.op is Op.IS_NOT)
    denied = {str(value).lower() for each in negations for value in each.values}
    set_aside = [each.value for each in draft.mentioned(*SEGMENT) if draft.text.follows(SETS_ASIDE, each.span)]
    if included := [value for value in set_aside if value.lower() not in denied]:
        return f"The question sets {wording.listed(included)} aside, and these requests do not."

    windows = [window for report in answers for window in _windows(report.scope)]
    if start and end and not any((first or start) < end and start < (last or end) for first, last in windows):
        return "The question names a time, which these requests leave out."
    return ""


def subjects_of(scope: Scope, fields: set[str] = NAMED) -> set[str]:
    values: list[Any] = [*scope.model_dump(include=IDENTIFYING).values(), *scope.segment.values()]
    for each in filters_of(scope.query) if scope.query else ():
        if each.op in (Op.IS, Op.IS_NOT) and each.field in fields:
            values += each.values
    return {str(value).lower() for value in values}


def _windows(scope: Scope) -> Iterable[tuple[datetime | None, datetime | None]]:
    if query := scope.query:
        periods = (query.window, query.compare, *(each.window for each in query.related))
        return [(period.start, period.end) for period in periods if period]
    if scope.settlement_date and not scope.start:
        return [(clock.at(scope.settlement_date), clock.at(scope.settlement_date + timedelta(days=2)))]
    return [(scope.start, scope.end)] if scope.start else []
