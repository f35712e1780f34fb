"""A query, answered as a report."""

from apps.estate import standing
from apps.investigations import doubts
from apps.investigations.evidence import Evidence, Inquiry, Unreadable, cite
from apps.investigations.report import Confidence, Status, Table
from apps.investigations.scope.subject import NeedsInput
from apps.queries import progress
from apps.queries.answers import Answer
from apps.queries.datasets import dataset_named
from apps.queries.query import Query
from apps.queries.sentences.reading import reading_of
from apps.queries.sql.rows import UNUSABLE
from apps.tools.queries import run_query


def answer_query(inquiry: Inquiry, query: Query) -> Status:
    """Raises BadArguments, SourceUnavailable and BudgetReached."""
    report = inquiry.report
    report.reading = reading_of(query)
    report.scope.end = query.window.end if query.window else None  # a source that stopped later leaves the answer whole
    with standing.watching() as met:
        try:
            found = read_query(inquiry, query)
        except Unreadable as failure:
            if UNUSABLE in str(failure):
                raise NeedsInput(str(failure)) from None
            if not isinstance(failure.reason, standing.Unsound):
                raise failure.reason from None
            report.headline, report.confidence = f"This cannot be told. {failure}", Confidence.LOW
            report.finding = [cite(report.headline, failure)]
            return Status.COMPLETE
    answer = found.data
    report.headline, report.reading, report.confidence = answer.headline, answer.reading, Confidence.HIGH
    report.answer = Table(query=query, columns=answer.columns, rows=answer.rows, row_count=answer.all_rows)
    report.finding = [cite(answer.headline, found)]
    report.limitations = [*report.scope.assumptions, *report.limitations, dataset_named(query.dataset).meaning]
    doubts.qualify(report, met.faults)
    report.scope.start = query.window.start if query.window else None
    return Status.COMPLETE


def read_query(inquiry: Inquiry, query: Query) -> Evidence[Answer]:
    def say(step: str) -> None:
        inquiry.report.headline = step
        inquiry.announce()

    with progress.reported(say):
        return inquiry.read(run_query, **query.model_dump(exclude_defaults=True))
