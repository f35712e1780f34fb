"""A merchant's or a terminal's latest payments."""

from datetime import datetime
from decimal import Decimal
from typing import Self

from pydantic import Field, model_validator

from apps.core import wording
from apps.estate import identity
from apps.estate.facts.money.payments import Outcome, latest_payments
from apps.estate.facts.shapes import Arguments, Result, Row


class Shop(Arguments):
    mid: str | None = None
    tid: str | None = None
    most: int = Field(default=20, ge=1, le=200)

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        if not (self.mid or self.tid):
            raise ValueError("give a MID or a TID")
        return self


class LatestPayment(Row):
    at: datetime
    channel: str
    tid: str | None
    rrn: str | None
    amount: Decimal
    currency: str | None
    kind: str
    outcome: Outcome
    response_code: str | None
    last_four: str | None


class LatestPayments(Result):
    payments: list[LatestPayment]

    def summary(self) -> str:
        return f"The latest {wording.count(len(self.payments), 'payment')}."


def get_latest_payments(args: Shop) -> LatestPayments:
    """The newest card and QR payments of a merchant or a terminal, declined and reversed ones included."""
    tids = {args.tid} if args.tid else identity.tids_of([str(args.mid)])
    return LatestPayments(
        payments=[LatestPayment(**one._asdict()) for one in latest_payments(tids, args.most, args.mid)]
    )
