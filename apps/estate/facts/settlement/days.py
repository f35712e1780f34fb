"""What the settlement tools share: their dates, and exact amounts."""

from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from apps.core import clock
from apps.estate.dialect.currency import as_amount
from apps.estate.facts.shapes import WINDOW_DAYS, Arguments

SettlementDate = Annotated[
    date,
    Field(ge=date(1971, 1, 1), le=date(2200, 1, 1), description="the day of the payments; its run is the next morning"),
]

# SQLite adds decimals as floats, and a sum of no rows is null.
Amount = Annotated[Decimal, BeforeValidator(lambda total: as_amount(total or 0))]


class OneDay(Arguments):
    settlement_date: SettlementDate


class Days(Arguments):
    """Both dates are included."""

    first_date: SettlementDate
    last_date: SettlementDate

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if self.last_date < self.first_date:
            raise ValueError("the last date must not be before the first")
        if (self.last_date - self.first_date).days > WINDOW_DAYS:
            raise ValueError(f"a window covers {WINDOW_DAYS} days at most")
        return self

    @property
    def dates(self) -> tuple[date, date]:
        return self.first_date, self.last_date


def days_touched(start: datetime, end: datetime) -> tuple[date, date]:
    """The first and last business day that a window has any part of."""
    return clock.local(start).date(), clock.local(end - timedelta(microseconds=1)).date()


def days_around(day: date) -> tuple[date, date]:
    """The settlement dates from which a usual run is measured."""
    return day - timedelta(days=35), day + timedelta(days=14)


def by_now(moment: datetime | None) -> datetime | None:
    """With the clock set back, what came later has not happened."""
    return moment if moment and moment <= clock.now() else None
