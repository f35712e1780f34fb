"""Money owed and each day's balance, from rows that are kept by day, so that all time costs no more than a few days."""

from collections import defaultdict
from contextlib import suppress
from datetime import date
from decimal import Decimal

from pydantic import TypeAdapter

from apps.core import clock
from apps.estate.dialect.currency import as_amount
from apps.estate.errors import SourceUnavailable
from apps.estate.facts import frames
from apps.estate.facts.extracts import changes
from apps.estate.facts.extracts.money import BALANCES, Sum
from apps.estate.facts.extracts.shapes import Span
from apps.estate.facts.money.balance import Balance, DayBalance, balance_of, days_and_overpayments
from apps.estate.facts.money.owed import Owed, owed_as_far_as_known
from apps.estate.facts.money.payouts import payouts_of
from apps.estate.facts.money.totals import MoneyOwed, OwedFilter, added_up
from apps.estate.facts.money.transfers import PayoutDays
from apps.estate.facts.tracing.tracer import Tracer
from apps.queries.engine import table_of
from apps.queries.query import Filter, Query

FEWEST_PAYMENTS = 100_000  # in a smaller estate, a week is balanced as quickly as the cache is checked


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


def get_settlement_balance(args: PayoutDays) -> Balance:
    """For each settlement day: what was approved, against what was paid, fees, VAT, reversed, not yet due and owed.

    It also lists payouts that were made twice or for too much.
    """
    span = Span(clock.at(args.first_date), clock.day_bounds(args.last_date)[1])
    is_large = not args.mid and changes.size_of(BALANCES.watches[0].model) >= FEWEST_PAYMENTS
    if is_large and (sums := frames.kept_days(BALANCES, span)) is not None:
        return _balance_from(sums)
    return balance_of(*days_and_overpayments(args))


def _balance_from(sums: list[Sum]) -> Balance:
    amounts: dict[date, dict[str, Decimal]] = defaultdict(dict)
    overpaid: dict[date, set[str]] = defaultdict(set)
    for day, name, amount, mid in sorted(sums, key=lambda one: one.settlement_date):
        if mid is None:
            amounts[day][name] = as_amount(amount)
        else:
            overpaid[day].add(mid)
    tracer = Tracer()
    payouts = [one for day, mids in overpaid.items() for one in payouts_of(tracer, day, day, mids) if one.excess]
    return balance_of([DayBalance(settlement_date=day, **own) for day, own in amounts.items()], payouts, [])
