"""A query is a typed value that holds no SQL. Words, pickers, the REST API, MCP and a model all fill this one type."""

from datetime import time
from decimal import Decimal
from enum import StrEnum
from typing import Annotated, Self

from pydantic import Field, model_validator

from apps.estate.facts.shapes import Arguments, Moment

MOST_PARTS = 20
MOST_VALUES = 5000

Name = Annotated[str, Field(max_length=64)]
Value = bool | int | Decimal | str


class BadQuery(ValueError):
    """Its message names the part at fault, and is fit to show."""


class Op(StrEnum):
    IS = "is"
    IS_NOT = "is_not"
    OVER = "over"
    AT_LEAST = "at_least"
    UNDER = "under"
    AT_MOST = "at_most"
    BETWEEN = "between"
    CONTAINS = "contains"
    LACKS = "lacks"
    EMPTY = "empty"
    NOT_EMPTY = "not_empty"


VALUES_TAKEN = dict.fromkeys(Op, 1) | {Op.BETWEEN: 2, Op.EMPTY: 0, Op.NOT_EMPTY: 0}


class Step(StrEnum):
    HOUR = "hour"
    DAY = "day"
    WEEK = "week"
    MONTH = "month"
    WEEKDAY = "weekday"
    HOUR_OF_DAY = "hour_of_day"


class Filter(Arguments):
    """`is` and `is_not` take any number of values. `is_not` and `lacks` keep the rows that have no value at all."""

    field: Name
    op: Op = Op.IS
    values: list[Value] = Field(default=[], max_length=MOST_VALUES)

    @model_validator(mode="after")
    def _has_its_values(self) -> Self:
        wanted = VALUES_TAKEN[self.op]
        if len(self.values) != wanted and not (self.op in (Op.IS, Op.IS_NOT) and self.values):
            raise ValueError(f"{self.field} {self.op} takes {['no value', 'a value', 'two values'][wanted]}")
        return self


Filters = Annotated[list[Filter], Field(max_length=MOST_PARTS)]


class Period(Arguments):
    """From `start` up to, and without, `end`. Either may be left open."""

    start: Moment | None = None
    end: Moment | None = None
    field: Name | None = Field(default=None, description="Which time or day it applies to, if not the dataset's own.")
    from_time: time | None = Field(default=None, description="Only from this business time, on each of its days.")
    to_time: time | None = Field(default=None, description="Only before this time. It may be past midnight.")
    weekdays: list[Annotated[int, Field(ge=1, le=7)]] = Field(default=[], max_length=7, description="Monday is 1.")

    @model_validator(mode="after")
    def _runs_forward(self) -> Self:
        if self.start and self.end and self.end <= self.start:
            raise ValueError("the window must end after it starts")
        if any(at and at.tzinfo for at in (self.from_time, self.to_time)):
            raise ValueError("a time of day is business time, and takes no offset")
        if self.from_time and self.from_time == self.to_time:
            raise ValueError("from_time and to_time must differ")
        return self


class Related(Arguments):
    """Keeps the rows whose terminal or merchant has some of these rows in another dataset, or has none."""

    dataset: Name
    has: bool = True
    filters: Filters = []
    window: Period | None = None


class Order(Arguments):
    by: Name = Field(description="A field, a measure or the step of time.")
    descending: bool = False


class Query(Arguments):
    """With `measures`, figures: one row in all, or one for each group. Without, a list of rows."""

    dataset: Name
    filters: Filters = Field(default=[], description="All must hold.")
    any_of: list[Filters] = Field(default=[], max_length=MOST_PARTS, description="One of these lists must hold.")
    related: list[Related] = Field(default=[], max_length=4)
    window: Period | None = None
    fields: list[Name] = Field(default=[], max_length=50, description="A list's columns, if not the usual ones.")
    measures: list[Name] = Field(
        default=[],
        max_length=MOST_PARTS,
        description="`count`, a declared measure, or sum, avg, min, max or distinct of a field, as in `sum:amount`.",
    )
    group_by: list[Name] = Field(default=[], max_length=6)
    per: Step | None = Field(default=None, description="Also groups by time, in the business time zone.")
    having: Filters = Field(default=[], description="Filters on measures.")
    share: Filters = Field(default=[], description="Adds the part of the first measure for which these hold.")
    share_of_total: bool = Field(default=False, description="Adds each group's share of the first measure's total.")
    compare: Period | None = Field(
        default=None, description="Adds `compared:`, `change:` and `change_percent:` of each measure, for this window."
    )
    empty_groups: bool = Field(default=False, description="Also the terminals, merchants or days that have no rows.")
    count_groups: bool = Field(default=False, description="Gives just how many groups there are, after `having`.")
    average_groups: bool = Field(default=False, description="Gives just the mean of the groups' figures.")
    order: list[Order] = Field(default=[], max_length=6)
    limit: int | None = Field(default=None, ge=1, le=1_000_000)

    @model_validator(mode="after")
    def _is_figures_or_a_list(self) -> Self:
        of_figures = ("group_by", "per", "having", "share", "compare", "empty_groups", "count_groups", "average_groups")
        if not self.measures and (given := next((name for name in of_figures if getattr(self, name)), None)):
            raise ValueError(f"{given} needs a measure")
        if self.measures and self.fields:
            raise ValueError("a query has fields or measures, and not both")
        if self.compare and not self.window:
            raise ValueError("compare needs a window to compare with")
        if (self.empty_groups or self.count_groups or self.average_groups) and not (self.group_by or self.per):
            raise ValueError("empty_groups, count_groups and average_groups need group_by or per")
        if self.average_groups and (self.count_groups or self.compare or self.share or self.share_of_total):
            raise ValueError("average_groups goes with none of count_groups, compare and the shares")
        if self.share_of_total and (self.share or not (self.group_by or self.per)):
            raise ValueError("share_of_total needs group_by or per, and no other share")
        return self
