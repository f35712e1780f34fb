"""From a query to its answer. Callers go through the boundary, by the tool `run_query`."""

from collections.abc import Iterator
from datetime import UTC, date, datetime
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from apps.core import clock
from apps.estate.dialect import currency
from apps.estate.facts.reading import shown
from apps.queries import doubts
from apps.queries.answers import Answer, Cell, Column, Vouched
from apps.queries.datasets import CURRENCY, IDENTIFIERS, KEYS, MERCHANTS, NUMERIC, Type
from apps.queries.query import Filter, Op, Query
from apps.queries.sentences.headline import Headline
from apps.queries.sentences.parts import MOST_VALUES_TOLD
from apps.queries.sentences.reading import reading_of
from apps.queries.sql.building import statement_of
from apps.queries.sql.statement import Statement

MOST_ROWS = 200_000  # even of a download


def answer_to(query: Query) -> Answer:
    """Raises BadQuery, and SourceUnavailable."""
    statement = statement_of(query)
    columns, (rows, total) = statement.columns, _run(statement, shown().stop - 1 if shown().stop else MOST_ROWS)
    names, caveats = _merchants_named(query), [doubts.outside_the_records(query, statement)]
    figures = [place for place, each in enumerate(columns) if each.is_measure and each.type in NUMERIC]
    if not rows or (figures and not any(float(row[place] or 0) for row in rows for place in figures)):
        caveats += doubts.unknown_values(query, _rows_of)
    caveats += doubts.unplaced(query, _rows_of)
    whole = [place for place, each in enumerate(columns) if each.name in IDENTIFIERS or each.type is not Type.TEXT]
    return Answer(
        query=query,
        headline=f"{'; '.join(filter(None, [str(Headline(query, columns, rows, total, names)), *caveats]))}.",
        reading=reading_of(query, names),
        columns=columns,
        rows=rows,
        all_rows=total,
        capped=total > len(rows),
        vouched=Vouched(serial_numbers=list({str(row[place]) for row in rows for place in whole})),
    )


def table_of(query: Query) -> tuple[list[Column], list[list[Cell]], int]:
    """For another tool: the columns, the first MOST_ROWS rows, and how many there are."""
    statement = statement_of(query)
    return statement.columns, *_run(statement, MOST_ROWS)


def _rows_of(query: Query) -> list[list[Cell]]:
    return table_of(query)[1]


def _run(statement: Statement, most: int) -> tuple[list[list[Cell]], int]:
    """Its first rows, and how many rows there are."""
    from apps.queries import database  # DuckDB and Arrow take longer to load than a trace takes

    rows, total = database.run(statement, most)
    columns = statement.columns
    place = next((place for place, each in enumerate(columns) if each.name == CURRENCY), None)
    cells = []
    for row in rows:
        letters = None if place is None else row[place]
        cells.append([_cell(column.type, value, letters) for column, value in zip(columns, row, strict=True)])
    return cells, total


def _amount(value: Any, letters: str | None) -> str:
    """To its currency's minor unit, or finer where the estate's own amounts are."""
    usual = max(currency.USUAL_DECIMALS, currency.exponent_of(letters)) if letters else currency.decimals()
    finest = max(usual, currency.decimals())
    text = str(Decimal(str(value)).quantize(Decimal(1).scaleb(-finest), ROUND_HALF_UP))
    return text.removesuffix("0") if finest > usual else text


def _cell(kind: Type, value: Any, letters: str | None) -> Cell:
    if isinstance(value, datetime):
        return clock.local(value.replace(tzinfo=UTC)).isoformat()
    if isinstance(value, date):
        return value.isoformat()
    if value is not None and kind is Type.MONEY:
        return _amount(value, letters)
    if value is not None and kind in (Type.NUMBER, Type.RATE):
        return round(float(value), 2)
    cell: Cell = value
    return cell


def _merchants_named(query: Query) -> dict[str, str]:
    key = KEYS[MERCHANTS]
    named = [each for each in filters_of(query) if each.field == key and each.op in (Op.IS, Op.IS_NOT)]
    if not (mids := [mid for each in named for mid in each.values[:MOST_VALUES_TOLD]]):
        return {}
    rows = _rows_of(Query(dataset=MERCHANTS, fields=[key], filters=[Filter(field=key, values=mids)]))
    return {str(mid): str(name) for mid, name in rows if name}


def filters_of(query: Query) -> Iterator[Filter]:
    for filters in (query.filters, query.share, *query.any_of, *(each.filters for each in query.related)):
        yield from filters
