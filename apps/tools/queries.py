"""The typed query, as a read tool."""

from apps.core.redaction import redact_text
from apps.queries import engine
from apps.queries.answers import Answer
from apps.queries.query import BadQuery, Query
from apps.tools.boundary import BadArguments
from apps.tools.contract import read_tool


@read_tool("investigator", scans_fleet=True)
def run_query(args: Query) -> Answer:
    """Counts, totals, rankings, breakdowns, comparisons and lists over one dataset, for any length of time."""
    try:
        return engine.answer_to(args)
    except BadQuery as error:
        raise BadArguments(redact_text(str(error))) from None
