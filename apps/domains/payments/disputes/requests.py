"""Each row of a table as a payment's key, or as the reason why it is none."""

from typing import Any, NamedTuple

from apps.core import clock
from apps.core.spreadsheets import Table
from apps.domains.payments.disputes.cells import BadCell, cents, cleaned, identifier
from apps.domains.payments.disputes.dates import DateColumn, Order
from apps.domains.payments.disputes.headers import columns_in
from apps.estate.facts.tracing.keys import WHAT_FINDS_A_PAYMENT, Key

# Strongest first. A row is refused for a bad cell that would have led its search, never for one that only narrows it.
STRENGTH = ("core_id", "rrn", "tid", "auth_number", "date", "stan", "invoice_number", "amount")
ROUNDED_ENDING = "00000"  # a spreadsheet shows six of an RRN's twelve digits, and may save just those


class Request(NamedTuple):
    key: Key | None
    problem: str = ""  # why there is no key, or else what was left out of it
    doubt: str = ""  # if the key finds nothing, this is the likelier reason


def requests_in(table: Table, order: Order | None = None) -> list[Request]:
    columns, width = columns_in(table.header), len(table.header)
    dates = DateColumn([cleaned(row[columns["date"]]) for row in table.rows] if "date" in columns else [], order)
    requests = []
    for row in table.rows:
        request = request_for({field: row[position] for field, position in columns.items()}, dates)
        if len(row) > width:
            request = request._replace(doubt="The row has more cells than the header, so they may have shifted.")
        requests.append(request)
    return requests


def request_for(cells: dict[str, str], dates: DateColumn) -> Request:
    values: dict[str, Any] = {}
    problems: dict[str, str] = {}
    for field, cell in cells.items():
        try:
            if text := cleaned(cell):
                _enter(values, field, text, dates)
        except BadCell as bad:
            problems[field] = str(bad)
    key, problem = Key(**values), " ".join(problems.values())
    lead = key.lead
    if lead is None or lead == "start":
        return Request(None, problem or f"A payment is found by {WHAT_FINDS_A_PAYMENT}, and none of these is given.")
    if problems and problems.keys() & STRENGTH[: STRENGTH.index("amount" if lead == "cents" else lead)]:
        return Request(None, problem)
    if key.rrn and key.rrn.endswith(ROUNDED_ENDING):
        return Request(key, problem, "The RRN ends in zeros, as when a spreadsheet has rounded it, and fits nothing.")
    return Request(key, problem)


def _enter(values: dict[str, Any], field: str, text: str, dates: DateColumn) -> None:
    if field == "date":
        values["start"], values["end"] = clock.day_bounds(dates.day(text))
    elif field == "amount":
        values["cents"] = cents(text)
    else:
        value = identifier(field, text)
        values[field] = int(value) if field == "core_id" else value
