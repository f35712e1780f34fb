"""Payouts, found by merchant and day or by the bank's reference."""

from datetime import date, datetime
from decimal import Decimal

from pydantic import Field

from apps.core import wording
from apps.estate.facts.merchants.names import names_of
from apps.estate.facts.money.currency import priced, settlement_currency
from apps.estate.facts.money.payouts import MerchantPayout, PayoutState, payouts_between
from apps.estate.facts.settlement.days import Amount, Days
from apps.estate.facts.shapes import Arguments, Result, Row
from apps.estate.facts.tracing.findings import Cause
from apps.estate.facts.tracing.keys import spellings
from apps.estate.models import PayoutItem


class PayoutRow(Row):
    settlement_date: date
    mid: str
    merchant: str | None
    payments: int
    gross: Decimal
    mdr: Decimal
    vat: Decimal
    net: Decimal
    sent: Decimal
    paid: Decimal = Field(description="confirmed by the bank")
    owed: Decimal = Field(description="overdue")
    excess: Decimal = Field(description="sent beyond what was due")
    state: PayoutState
    cause: Cause
    since: datetime | None
    detail: str
    items: int = Field(description="payout items that have not failed")
    batch_id: int | None
    transmitted_at: datetime | None
    confirmed_at: datetime | None
    bank_reference: str | None

    @property
    def payee(self) -> str:
        return f"{self.merchant} (MID {self.mid})" if self.merchant else f"MID {self.mid}"


def payout_rows(payouts: list[MerchantPayout]) -> list[PayoutRow]:
    names = names_of({one.mid for one in payouts})
    return [PayoutRow(**one._asdict(), excess=one.excess, merchant=names.get(one.mid)) for one in payouts]


class PayoutDays(Days):
    mid: str | None = None


class Fate(Row):
    """The payouts of one day that ended the same way."""

    settlement_date: date
    cause: Cause
    merchants: int
    net: Amount
    owed: Amount
    excess: Amount = Field(description="sent beyond what was due")
    largest: PayoutRow


class PayoutsOfDays(Result):
    currency: str | None
    gross: Amount
    mdr: Amount
    vat: Amount
    net: Amount
    paid: Amount
    fates: list[Fate]
    payouts: list[PayoutRow] = Field(description="What is overdue comes first.")

    def summary(self) -> str:
        return f"{priced(self.net)} net was due, and the bank confirmed {priced(self.paid)}."


def get_payouts(args: PayoutDays) -> PayoutsOfDays:
    """Each merchant's net total in each MIS of some settlement dates, and how far it got: approval, payout and bank."""
    rows = payout_rows(payouts_between(*args.dates, args.mid))
    rows.sort(key=lambda row: (-row.owed, row.cause is Cause.PAID, -row.net))
    alike: dict[tuple[date, Cause], list[PayoutRow]] = {}
    for row in rows:
        alike.setdefault((row.settlement_date, row.cause), []).append(row)
    fates = [
        Fate(
            settlement_date=day,
            cause=cause,
            merchants=len({row.mid for row in some}),
            net=sum((row.net for row in some), Decimal()),
            owed=sum((row.owed for row in some), Decimal()),
            excess=sum((row.excess for row in some), Decimal()),
            largest=some[0],
        )
        for (day, cause), some in alike.items()
    ]
    sums = {
        name: sum((getattr(row, name) for row in rows), Decimal()) for name in ("gross", "mdr", "vat", "net", "paid")
    }
    return PayoutsOfDays(currency=settlement_currency(), **sums, fates=fates, payouts=rows)


class BankReference(Arguments):
    bank_reference: str = Field(min_length=1, max_length=64)


class Transfer(Row):
    amount: Decimal
    status: str
    payout: PayoutRow


class Transfers(Result):
    currency: str | None
    transfers: list[Transfer] = Field(description="Several, where a bank gives one reference to a whole batch.")
    count: int
    total: Amount

    def summary(self) -> str:
        if self.count != 1:
            total = f", for {priced(self.total)}" if self.count else ""
            return f"{wording.count(self.count, 'payout')} with that bank reference{total}."
        amount, payout = self.transfers[0].amount, self.transfers[0].payout
        return f"It is the payout of {priced(amount)} to {payout.payee}, for {wording.day(payout.settlement_date)}."


def find_payout(args: BankReference) -> Transfers:
    """The payout with a bank's transfer reference: whom it paid, how much, for which day, and whether it arrived."""
    items = PayoutItem.objects.filter(bank_transfer_ref__in=spellings("bank_reference", args.bank_reference))
    names = "settlement_mis_id", "merchant_mid", "settlement_mis__settlement_date", "payout_amount", "status"
    found = list(items.order_by("id").values_list(*names))
    mids = {mid for _, mid, *_ in found}
    only = min(mids) if len(mids) == 1 else None
    payouts = [one for day in {row[2] for row in found} for one in payouts_between(day, day, only)]
    rows = dict(zip(((one.mis_id, one.mid) for one in payouts), payout_rows(payouts), strict=True))
    transfers = [
        Transfer(amount=amount, status=status, payout=rows[mis_id, mid])
        for mis_id, mid, _, amount, status in found
        if (mis_id, mid) in rows
    ]
    total = sum((one.amount for one in transfers), Decimal())
    return Transfers(currency=settlement_currency(), transfers=transfers, count=len(transfers), total=total)
