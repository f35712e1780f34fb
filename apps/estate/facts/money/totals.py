"""Money owed, added up by cause, age and merchant."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from apps.core import clock, wording
from apps.estate.facts.merchants.names import names_of
from apps.estate.facts.money.currency import priced, settlement_currency
from apps.estate.facts.money.owed import Owed
from apps.estate.facts.settlement.days import SettlementDate
from apps.estate.facts.shapes import Arguments, Result, Row

AGES = {
    "under a day": timedelta(days=1),
    "1 to 7 days": timedelta(days=7),
    "7 to 30 days": timedelta(days=30),
    "over 30 days": timedelta.max,
}


class OwedFilter(Arguments):
    """With no dates, all time."""

    mid: str | None = None
    first_date: SettlementDate | None = None
    last_date: SettlementDate | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.first_date and self.last_date and self.last_date < self.first_date:
            raise ValueError("the last date must not be before the first")
        return self


class OwedItem(Row):
    mid: str | None
    amount: Decimal = Field(description="For a payout, net of fees; for a payment, before them.")
    currency: str | None
    cause: str
    settlement_date: date
    rrn: str | None
    since: datetime
    kind: Literal["payment", "payout"]
    merchant: str | None = None
    tid: str | None
    payments: int
    reason: str
    doubt: str

    @field_validator("since")
    @classmethod
    def _in_utc(cls, moment: datetime) -> datetime:
        return clock.as_utc(moment)


class Total(Row):
    currency: str | None
    amount: Decimal
    items: int
    since: datetime


class Group(Total):
    name: str


class MerchantTotal(Total):
    mid: str | None
    merchant: str | None


class MoneyOwed(Result):
    totals: list[Total] = Field(description="One for each currency.")
    in_doubt: list[Total] = Field(description="The part of them in items that have a doubt, such as confirmed fraud.")
    merchant_count: int
    gaps: list[str] = Field(description="What could not be read. With any, more may be owed than is shown.")
    by_cause: list[Group]
    by_age: list[Group]
    by_merchant: list[MerchantTotal]
    items: list[OwedItem] = Field(description="The oldest first.")

    @property
    def told(self) -> str:
        figures = wording.listed(priced(total.amount, total.currency) for total in self.totals)
        if self.gaps:
            return f"At least {figures}" if figures else "Not known"
        return figures or priced(0)

    @property
    def since(self) -> datetime | None:
        return min((total.since for total in self.totals), default=None)

    def summary(self) -> str:
        if not self.totals:
            return "What is overdue cannot be told." if self.gaps else "Nothing is overdue."
        items = wording.count(sum(total.items for total in self.totals), "item")
        told = f"{self.told} is overdue to {wording.count(self.merchant_count, 'merchant')}, in {items}."
        doubted = wording.listed(priced(total.amount, total.currency) for total in self.in_doubt)
        return f"{told} Of that, {doubted} is in doubt." if doubted else told

    def row_count(self) -> int:
        return sum(total.items for total in self.totals)


def age_of(since: datetime) -> str:
    return next(name for name, limit in AGES.items() if clock.now() - since < limit)


def added_up(owed: Sequence[Owed], gaps: list[str]) -> MoneyOwed:
    owed = sorted(owed, key=lambda item: (item.settlement_date, item.mid or "", item.rrn or "", item.amount))
    names = names_of({item.mid for item in owed if item.mid})
    by_age = [Group(name=name, **dict(total)) for name, total in _sums(owed, lambda item: age_of(item.since))]
    totals = [total for _, total in _sums(owed, lambda item: "")]
    return MoneyOwed(
        totals=sorted(totals, key=lambda total: total.currency != settlement_currency()),
        in_doubt=[total for _, total in _sums((item for item in owed if item.doubt), lambda item: "")],
        merchant_count=len({item.mid for item in owed}),
        gaps=gaps,
        by_cause=[Group(name=name, **dict(total)) for name, total in _sums(owed, lambda item: item.cause)],
        by_age=sorted(by_age, key=lambda group: AGES[group.name]),
        by_merchant=[
            MerchantTotal(mid=mid or None, merchant=names.get(mid), **dict(total))
            for mid, total in _sums(owed, lambda item: item.mid or "")
        ],
        items=[OwedItem(**item._asdict(), merchant=names.get(item.mid or "")) for item in owed],
    )


def _sums(owed: Iterable[Owed], by: Callable[[Owed], str]) -> list[tuple[str, Total]]:
    """The largest first. Currencies are never added together."""
    groups: dict[tuple[str, str | None], list[Owed]] = defaultdict(list)
    for item in owed:
        groups[by(item), item.currency].append(item)
    sums = [
        (
            name,
            Total(
                currency=currency,
                amount=sum((one.amount for one in some), Decimal()),
                items=len(some),
                since=min(one.since for one in some),
            ),
        )
        for (name, currency), some in groups.items()
    ]
    return sorted(sums, key=lambda pair: (-pair[1].amount, pair[0]))
