"""Running a query. It has this one implementation, however its rows arrive."""

from datetime import UTC, date, datetime
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

import duckdb
import pyarrow as pa

from apps.core import clock
from apps.queries.answers import Cell, Column
from apps.queries.datasets import Dataset, Type
from apps.queries.query import Query, Span
from apps.queries.sql import statement_of

STORED_AS = {
    Type.TEXT: pa.string(),
    Type.WHOLE: pa.int64(),
    Type.NUMBER: pa.float64(),
    Type.MONEY: pa.decimal128(18, 3),
    Type.RATE: pa.float64(),
    Type.FLAG: pa.bool_(),
    Type.TIME: pa.timestamp("us"),
    Type.DAY: pa.date32(),
}


def table_of(query: Query) -> tuple[list[Column], list[list[Cell]]]:
    """Raises BadQuery, and SourceUnavailable."""
    statement = statement_of(query)
    with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 2}) as database:
        for name, (dataset, span) in statement.tables.items():
            database.register(name, _rows_of(dataset, span))
        rows = database.execute(statement.text, statement.params).fetchall()
    types = [column.type for column in statement.columns]
    return statement.columns, [list(map(_cell, types, row)) for row in rows]


def _rows_of(dataset: Dataset, span: Span) -> pa.Table:
    columns = list(zip(*dataset.rows(span), strict=True)) or [()] * len(dataset.stored)
    pairs = zip(dataset.stored, columns, strict=True)
    return pa.table({field.name: pa.array(values, STORED_AS[field.type]) for field, values in pairs})


def _cell(kind: Type, value: Any) -> Cell:
    if isinstance(value, datetime):
        return clock.local(value.replace(tzinfo=UTC)).isoformat()
    if isinstance(value, date):
        return value.isoformat()
    if value is not None and kind is Type.MONEY:
        exact = Decimal(str(value)).quantize(Decimal("0.001"), ROUND_HALF_UP)
        return str(exact).removesuffix("0")
    if value is not None and kind in (Type.NUMBER, Type.RATE):
        return round(float(value), 2)
    cell: Cell = value
    return cell
