"""Money owed, added up by cause, age and merchant."""

from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from apps.core import clock, wording
from apps.estate.dialect.currency import as_amount
from apps.estate.facts import frames
from apps.estate.facts.arrays import Flags, Numbers, np
from apps.estate.facts.merchants.names import names_of
from apps.estate.facts.money.currency import priced, settlement_currency
from apps.estate.facts.reading import shown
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
    cause: str | None = Field(default=None, description="narrows the items, and no total")
    age: str | None = Field(default=None, description="the same, by a name in by_age")
    skip: int = Field(default=0, ge=0, le=10**9, description="so many of the oldest items")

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
    item_count: int = Field(description="Of that cause and age.")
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


def added_up(owed: frames.Rows, gaps: list[str], args: OwedFilter) -> MoneyOwed:
    """Of rows that are `in_order`. Only those that will be shown are looked at one by one."""
    rows = {name: owed.column(name) for name in ("mid", "cause", "currency", "amount", "since")}
    limits = [limit // frames.TICK for limit in AGES.values()][:-1]
    rows["age"] = frames.numbered(AGES)[np.searchsorted(limits, frames.ticks(clock.now()) - rows["since"], "right")]
    fits = np.ones(len(rows["mid"]), bool)
    for name, wanted in (("cause", args.cause), ("age", args.age)):
        if wanted:
            fits &= np.array(frames.texts(rows[name]), object) == wanted
    items, merchants = owed.at(np.flatnonzero(fits)[args.skip :][shown()]), _sums(rows, "mid", most=shown().stop)
    names = names_of({mid for mid in (*(item.mid for item in items), *(mid for mid, _ in merchants)) if mid})
    by_age = [Group(name=name, **total) for name, total in _sums(rows, "age")]
    totals = [Total(**total) for _, total in _sums(rows)]
    return MoneyOwed(
        totals=sorted(totals, key=lambda total: total.currency != settlement_currency()),
        in_doubt=[Total(**total) for _, total in _sums(rows, among=owed.filled("doubt"))],
        merchant_count=len(frames.distinct(rows["mid"])),
        gaps=gaps,
        by_cause=[Group(name=name, **total) for name, total in _sums(rows, "cause")],
        by_age=sorted(by_age, key=lambda group: AGES[group.name]),
        by_merchant=[MerchantTotal(mid=mid or None, merchant=names.get(mid), **total) for mid, total in merchants],
        item_count=int(fits.sum()),
        items=[OwedItem(**item._asdict(), merchant=names.get(item.mid or "")) for item in items],
    )


def _sums(
    rows: frames.Frame, by: str = "", among: Flags | slice = slice(None), most: int | None = None
) -> list[tuple[str, dict[str, Any]]]:
    """Each group's name and what makes its Total, the largest first. Currencies are never added together."""
    currencies = rows["currency"][among]
    keys: Numbers = rows[by][among] if by else np.zeros_like(currencies)
    examples, members = frames.groups([keys, currencies], len(keys))
    amounts, since = np.zeros(len(examples), np.int64), np.full(len(examples), 2**63 - 1)
    np.add.at(amounts, members, rows["amount"][among])
    np.minimum.at(since, members, rows["since"][among])
    names, letters = ([text or "" for text in frames.texts(each[examples])] for each in (keys, currencies))
    ranked = sorted(zip((-amounts).tolist(), names, letters, range(len(names)), strict=True))[:most]
    counts, moments = np.bincount(members), frames.moments(since[[place for *_, place in ranked]])
    return [
        (
            name,
            {"currency": currency or None, "amount": as_amount(Decimal(-less).scaleb(-3))}
            | {"items": int(counts[place]), "since": moment},
        )
        for (less, name, currency, place), moment in zip(ranked, moments, strict=True)
    ]
