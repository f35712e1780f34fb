"""A report's lists, read again without the row cap."""

from collections.abc import Mapping
from typing import Any

from apps.accounts.models import User
from apps.core import clock
from apps.estate.visibility import View
from apps.investigations.models import Investigation
from apps.investigations.rendering.tables import tabulated
from apps.queries.answers import Answer
from apps.tools import boundary
from apps.tools.contract import R, ReadTool, all_tools
from apps.tools.queries import run_query


def affected_rows(investigation: Investigation, reader: User) -> tuple[list[str], list[list[Any]]] | None:
    """Columns and rows, or None if the report lists nobody. Raises what `boundary.read` raises."""
    report = investigation.report()
    if report.affected is None:
        return None
    entry = next(entry for entry in report.evidence if entry.id == report.affected.evidence_id)
    if entry.tool not in all_tools():
        raise boundary.BadArguments(f"The tool that made this list, {entry.tool}, is no longer installed.")
    reading = _read_again(investigation, reader, all_tools()[entry.tool], entry.params)
    return tabulated(reading.as_json[report.affected.field], report.affected.field)


def answer_in_full(investigation: Investigation, reader: User) -> Answer | None:
    """None if the report answers no query. Raises what `boundary.read` raises."""
    table = investigation.report_without_ledger().answer
    return _read_again(investigation, reader, run_query, table.query.model_dump(mode="json")).result if table else None


def _read_again(
    investigation: Investigation, reader: User, tool: ReadTool[Any, R], params: Mapping[str, Any]
) -> boundary.ToolAnswer[R]:
    caller = boundary.Caller(f"{investigation.ref} download", reader, View(investigation.mids))
    with clock.stopped_at(investigation.as_of):
        return boundary.read(tool, params, caller, row_cap=None)
