"""A query's answer as a page shows it: the reading's parts, a table, and a chart where one helps."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import NamedTuple

from django.http import HttpResponse
from django.urls import reverse

from apps.console.charts import Bar, Bars, Curve, Series
from apps.console.links import subject_url
from apps.console.templatetags.charts import Drawable
from apps.core import clock
from apps.core.downloads import csv_download, file_download
from apps.queries import sheets
from apps.queries.answers import Answer, Cell, Column
from apps.queries.datasets import CURRENCY, NUMERIC, Type
from apps.queries.parts import parts_of
from apps.queries.query import BadQuery, Order, Query, Step
from apps.queries.sentences.parts import value_told

MOST_BARS = 25
FEWEST_POINTS = 5  # for a line to say more than bars


def address_of(query: Query, page: str = "explore", *arguments: str) -> str:
    return reverse(page, args=arguments, query={"q": query.model_dump_json(exclude_defaults=True)})


def sheet_download(name: str, form: str, answer: Answer) -> HttpResponse:
    if form == "xlsx":
        return file_download(f"{name}.xlsx", sheets.XLSX, sheets.as_xlsx(answer.columns, answer.rows))
    return csv_download(f"{name}.csv", [column.label for column in answer.columns], answer.rows)


class ShownCell(NamedTuple):
    text: str
    url: str
    order: str  # what it is sorted by
    is_figure: bool


@dataclass(frozen=True)
class ShownAnswer:
    query: Query
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    row_count: int

    @property
    def is_whole(self) -> bool:
        return len(self.rows) == self.row_count

    @property
    def needs_table(self) -> bool:
        """One figure is all in the headline."""
        return len(self.rows) > 1 or (bool(self.rows) and sum(each.name != CURRENCY for each in self.columns) > 1)

    @property
    def address(self) -> str:
        return address_of(self.query)

    def parts(self) -> list[tuple[str, str]]:
        try:
            return [(part.text, address_of(part.without) if part.without else "") for part in parts_of(self.query)]
        except BadQuery:  # a stored report may name what is no longer declared
            return []

    def headings(self) -> list[tuple[Column, str, bool]]:
        """Each with the address of all rows in its order, for a table that is too long to sort in the browser."""

        def ordered(column: Column) -> str:
            is_falling = self.query.order[:1] == [Order(by=column.name, descending=True)]
            return address_of(
                self.query.model_copy(update={"order": [Order(by=column.name, descending=not is_falling)]})
            )

        return [(column, ordered(column), _is_figure(column)) for column in self.columns]

    def cells(self) -> list[list[ShownCell]]:
        return [list(map(_shown, self.columns, row)) for row in self.rows]

    def chart(self) -> Drawable | None:
        """Of the first measure, by one thing, in one currency."""
        names = [column.name for column in self.columns]
        measure = next((place for place, column in enumerate(self.columns) if column.is_measure), None)
        currencies = {row[names.index(CURRENCY)] for row in self.rows} if CURRENCY in names else set()
        if measure is None or len(self.rows) < 2 or len(currencies) > 1 or self.columns[measure].type not in NUMERIC:
            return None
        if len(self.query.group_by) + bool(self.query.per) != 1 or "period" in names or not self.is_whole:
            return None
        title, figures = self.columns[measure].label, [float(row[measure] or 0) for row in self.rows]
        if self.query.per in (Step.HOUR, Step.DAY, Step.WEEK) and len(figures) >= FEWEST_POINTS:
            points = sorted(zip((_moment(str(row[0])) for row in self.rows), figures, strict=True))
            return Curve(title, [Series(title, points, filled=True)])
        if len(figures) > MOST_BARS or min(figures) < 0:
            return None
        named_by = max(place for place in range(measure) if names[place] != CURRENCY or not place)
        labels = [_shown(self.columns[named_by], row[named_by] or row[0]).text for row in self.rows]
        column, currency = self.columns[measure], str(next(iter(currencies), None) or "")
        told = [value_told(row[measure], column.type, column.unit, currency) for row in self.rows]
        bars = zip(labels, figures, told, strict=True)
        return Bars(title, [Bar(label, value, figure=figure) for label, value, figure in bars])


def _is_figure(column: Column) -> bool:
    return column.type in NUMERIC and not column.link


def _shown(column: Column, value: Cell) -> ShownCell:
    is_figure = _is_figure(column)
    kind = Type.TEXT if column.type in NUMERIC and not is_figure else column.type
    text = "" if value is None and not is_figure else value_told(value, kind, column.unit)
    order = "" if value is None else str(Decimal(str(value)) if is_figure else value)
    return ShownCell(text, subject_url(column.link or column.name, value), order, is_figure)


def _moment(text: str) -> datetime:
    return datetime.fromisoformat(text) if "T" in text else clock.at(date.fromisoformat(text))
