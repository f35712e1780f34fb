"""Money owed, from the rows that the query engine keeps by day, so that all time costs no more than a few days."""

from contextlib import suppress

from pydantic import TypeAdapter

from apps.estate.errors import SourceUnavailable
from apps.estate.facts.money.owed import Owed, owed_as_far_as_known
from apps.estate.facts.money.totals import MoneyOwed, OwedFilter, added_up
from apps.queries.engine import table_of
from apps.queries.query import Filter, Query


def get_money_owed(args: OwedFilter) -> MoneyOwed:
    """Money that is overdue to merchants, however old: by cause, age and merchant, and item by item.

    An item is a merchant's net total in one MIS that has not arrived, or a payment that is stuck before any MIS.
    """
    if not (args.first_date or args.last_date):
        with suppress(SourceUnavailable):  # the dataset is all or nothing, and the estate may still tell a part
            return added_up(_kept(args.mid), [])
    return added_up(*owed_as_far_as_known(args.first_date, args.last_date, args.mid))


def _kept(mid: str | None) -> list[Owed]:
    filters = [Filter(field="mid", values=[mid])] if mid else []
    columns, rows, total = table_of(Query(dataset="owed", fields=list(Owed._fields), filters=filters))
    if total > len(rows):
        raise SourceUnavailable("There are more items than a query returns.")
    places = [[column.name for column in columns].index(name) for name in Owed._fields]
    return TypeAdapter(list[Owed]).validate_python([[row[place] for place in places] for row in rows])
