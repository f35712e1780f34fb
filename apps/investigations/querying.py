"""A query, answered as a report."""

from apps.estate.errors import SourceUnavailable
from apps.investigations.inquiry import Evidence, Inquiry, Unreadable, cite
from apps.investigations.report import Confidence, Status, Table
from apps.queries.answers import Answer
from apps.queries.datasets import dataset_named
from apps.queries.query import Query
from apps.tools.contract import all_tools


def answer_query(inquiry: Inquiry, query: Query) -> Status:
    """Raises BadArguments, SourceUnavailable and BudgetReached."""
    report = inquiry.report
    found = read_query(inquiry, query)
    answer = found.data
    report.headline, report.reading, report.confidence = answer.headline, answer.reading, Confidence.HIGH
    report.answer = Table(query=query, columns=answer.columns, rows=answer.rows, row_count=answer.all_rows)
    report.finding = [cite(answer.headline, found)]
    report.limitations = [*report.scope.assumptions, *report.limitations, dataset_named(query.dataset).meaning]
    return Status.COMPLETE


def read_query(inquiry: Inquiry, query: Query) -> Evidence[Answer]:
    try:
        return inquiry.read(all_tools()["run_query"], **query.model_dump(exclude_defaults=True))
    except Unreadable as failure:
        raise SourceUnavailable(str(failure)) from None
