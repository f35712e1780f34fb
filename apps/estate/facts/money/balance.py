"""Whether each settlement day adds up, and payouts that were made twice or for too much."""

from collections.abc import Iterator
from datetime import date
from decimal import Decimal

from pydantic import Field

from apps.core import wording
from apps.estate.facts.money.books import Books, Stretch
from apps.estate.facts.money.currency import priced, settlement_currency
from apps.estate.facts.money.payouts import MerchantPayout
from apps.estate.facts.money.reading import amount_of, each_day, visible
from apps.estate.facts.money.transfers import PayoutDays, PayoutRow, payout_rows
from apps.estate.facts.shapes import Result, Row


class DayBalance(Row):
    settlement_date: date
    approved: Decimal = Field(description="the day's sales, less the refunds that were settled")
    brought_forward: Decimal = Field(description="other days' payments in this day's MIS")
    carried_forward: Decimal = Field(description="this day's payments in another day's MIS")
    paid: Decimal
    fees: Decimal
    vat: Decimal
    reversed: Decimal
    not_due: Decimal
    owed: Decimal
    remainder: Decimal = Field(description="what none of these explains; below zero if too much went out")

    @property
    def moved(self) -> Decimal:
        return self.brought_forward - self.carried_forward


class Balance(Result):
    currency: str | None
    unbalanced_days: int
    gaps: list[str] = Field(description="What could not be read, and so may be in a remainder.")
    days: list[DayBalance]
    overpayments: list[PayoutRow] = Field(description="One with several `items` was made more than once.")

    def summary(self) -> str:
        balanced = (
            f"The books balance on {len(self.days) - self.unbalanced_days:,} of {wording.count(len(self.days), 'day')}."
        )
        excess = sum((one.excess for one in self.overpayments), Decimal())
        return balanced + (f" {priced(excess)} was sent beyond what was due." if excess else "")


def days_and_overpayments(args: PayoutDays) -> tuple[list[DayBalance], list[MerchantPayout], list[str]]:
    """With what could not be read."""
    books, days, overpaid = Books(visible(args.mid)), list[DayBalance](), list[MerchantPayout]()
    for stretch in books.stretches(*args.dates):
        days += _balances(books, stretch)
        overpaid += [one for one in stretch.payouts if one.excess]
    return days, overpaid, books.gaps


def balance_of(days: list[DayBalance], overpaid: list[MerchantPayout], gaps: list[str]) -> Balance:
    return Balance(
        currency=settlement_currency(),
        unbalanced_days=sum(bool(day.remainder) for day in days),
        gaps=gaps,
        days=days,
        overpayments=payout_rows(overpaid),
    )


def _balances(books: Books, stretch: Stretch) -> Iterator[DayBalance]:
    brought = books.brought_forward(stretch)
    for day in each_day(stretch.first, stretch.last):
        own, payouts = stretch.sums[day], [one for one in stretch.payouts if one.settlement_date == day]
        if not (own or payouts):
            continue
        sources = {"approved": own["approved"], "brought_forward": brought[day]}
        came = {name: amount_of(cents) for name, cents in sources.items()}
        went = {name: amount_of(own[name]) for name in ("carried_forward", "reversed", "not_due", "owed")}
        went |= dict.fromkeys(("paid", "fees", "vat"), amount_of(0))
        for one in payouts:
            # A total below zero is the merchant's debt, which no payout collects.
            parts = {"paid": one.paid, "fees": one.mdr, "vat": one.vat, "owed": one.owed}
            for name, amount in (parts | {"not_due": one.not_due + min(one.net, Decimal())}).items():
                went[name] += amount
        remainder = sum(came.values(), Decimal()) - sum(went.values())
        yield DayBalance(settlement_date=day, **came, **went, remainder=remainder)
