"""Money owed, for the command, the API, the pages and the agents alike."""

from collections.abc import Iterator

from apps.core import clock
from apps.domains.settlement.tools import get_money_owed
from apps.estate.facts.money.totals import MoneyOwed, OwedItem
from apps.tools import boundary

COLUMNS = tuple(OwedItem.model_fields)


def money_owed(caller: boundary.Caller, mid: str | None = None) -> MoneyOwed:
    """With every item. Raises SourceUnavailable if nothing at all can be told."""
    return boundary.read(get_money_owed, {"mid": mid}, caller, row_cap=None).result


def as_rows(items: list[OwedItem]) -> Iterator[list[object]]:
    """Under COLUMNS, with times in business time."""
    for item in items:
        yield list((dict(item) | {"since": clock.local(item.since).isoformat()}).values())
