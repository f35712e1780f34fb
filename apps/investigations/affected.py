"""Everyone that a report says was affected, read again without the row cap."""

from typing import Any

from apps.accounts.models import User
from apps.core import clock
from apps.estate.visibility import View
from apps.investigations.models import Investigation
from apps.investigations.rendering.tables import tabulated
from apps.tools import boundary
from apps.tools.contract import all_tools


def affected_rows(investigation: Investigation, reader: User) -> tuple[list[str], list[list[Any]]] | None:
    """Columns and rows, or None if the report lists nobody. Raises what `boundary.read` raises."""
    report = investigation.report()
    if report.affected is None:
        return None
    entry = next(entry for entry in report.evidence if entry.id == report.affected.evidence_id)
    if entry.tool not in all_tools():
        raise boundary.BadArguments(f"The tool that made this list, {entry.tool}, is no longer installed.")
    caller = boundary.Caller(f"{investigation.ref} download", reader, View(investigation.mids))
    with clock.stopped_at(investigation.as_of):
        reading = boundary.read(all_tools()[entry.tool], entry.params, caller, row_cap=None)
    return tabulated(reading.as_json[report.affected.field], report.affected.field)
