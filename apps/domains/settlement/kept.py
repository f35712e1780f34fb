"""Money owed and each day's balance, from rows that are kept by day, so that all time costs no more than a few days."""

from collections import defaultdict
from contextlib import suppress
from datetime import date
from decimal import Decimal

from pydantic import TypeAdapter

from apps.core import clock
from apps.estate.errors import SourceUnavailable
from apps.estate.facts import frames
from apps.estate.facts.extracts import changes
from apps.estate.facts.extracts.money import BALANCES, OWED, Sum
from apps.estate.facts.extracts.shapes import ALL_TIME, Span
from apps.estate.facts.money.balance import Balance, DayBalance, balance_of, days_and_overpayments
from apps.estate.facts.money.owed import Owed, in_order, owed_as_far_as_known
from apps.estate.facts.money.payouts import payouts_of
from apps.estate.facts.money.totals import MoneyOwed, OwedFilter, added_up
from apps.estate.facts.money.transfers import PayoutDays
from apps.estate.facts.reading import Call, during
from apps.estate.facts.tracing.tracer import Tracer
from apps.queries.engine import table_of
from apps.queries.query import Filter, Query

FEWEST_PAYMENTS = 100_000  # in a smaller estate, a week is balanced as quickly as the cache is checked


def get_money_owed(args: OwedFilter) -> MoneyOwed:
    """Money that is overdue to merchants, however old: by cause, age and merchant, and item by item.

    An item is a merchant's net total in one MIS that has not arrived, or a payment that is stuck before any MIS.
    """
    if not (args.first_date or args.last_date):
        if not args.mid and _is_large() and (rows := frames.kept_days(OWED, ALL_TIME)) is not None:
            return added_up(rows, [], args)
        with suppress(SourceUnavailable):  # the dataset is all or nothing, and the estate may still tell a part
            return added_up(frames.Listed(in_order(_kept(args.mid)), OWED.kinds), [], args)
    owed, gaps = owed_as_far_as_known(args.first_date, args.last_date, args.mid)
    return added_up(frames.Listed(owed, OWED.kinds), gaps, args)


def owed_in_all() -> MoneyOwed:
    """For whoever wants only the totals."""
    with during(Call(row_cap=1)):
        return get_money_owed(OwedFilter())


def _is_large() -> bool:
    return changes.size_of(OWED.watches[0].model) >= FEWEST_PAYMENTS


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
    if not args.mid and _is_large() and (sums := frames.kept_days(BALANCES, span)) is not None:
        return _balance_from(sums.at())
    return balance_of(*days_and_overpayments(args))


def _balance_from(sums: list[Sum]) -> Balance:
    amounts: dict[date, dict[str, Decimal]] = defaultdict(dict)
    overpaid: dict[date, set[str]] = defaultdict(set)
    for day, name, amount, mid in sums:
        if mid is None:
            amounts[day][name] = amount
        else:
            overpaid[day].add(mid)
    tracer = Tracer()
    payouts = [one for day, mids in overpaid.items() for one in payouts_of(tracer, day, day, mids) if one.excess]
    return balance_of([DayBalance(settlement_date=day, **own) for day, own in amounts.items()], payouts, [])
