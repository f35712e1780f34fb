"""Running a statement in DuckDB. It has this one implementation, however its rows arrive."""

# ruff: noqa: S608

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

import duckdb
import pyarrow as pa
from django.conf import settings

from apps.estate.errors import SourceUnavailable
from apps.estate.facts.extracts.shapes import Computed, Copied, Span
from apps.queries.cache.folder import constants_of
from apps.queries.cache.sources import Kept, Sources, uncached
from apps.queries.session import read_parquet, session
from apps.queries.sql.statement import Statement


def run(statement: Statement, most: int) -> tuple[list[tuple[Any, ...]], int]:
    """Its first rows, and how many there are in all."""
    try:
        return _run(statement, most)
    except (
        duckdb.IOException,
        OSError,
    ):  # another process replaced a piece, or someone deleted the cache, at this very moment
        with suppress(duckdb.IOException, OSError):
            return _run(statement, most)
        with uncached():
            return _run(statement, most)


def _run(statement: Statement, most: int) -> tuple[list[tuple[Any, ...]], int]:
    with session() as database:
        sources = Sources()
        for (extract, span), name in statement.tables.items():
            _provide(database, name, sources.rows_of(extract, span), extract, span)
        with _limited(database):
            rows = database.execute(f"FROM ({statement.text}) LIMIT {most + 1}", statement.params).fetchall()
            total = len(rows)
            if total > most:
                ((total,),) = database.execute(f"SELECT count(*) FROM ({statement.text})", statement.params).fetchall()
    sources.note_their_age()
    return rows[:most], total


def _provide(
    database: duckdb.DuckDBPyConnection, name: str, rows: Kept | pa.Table, extract: Copied | Computed, span: Span
) -> None:
    """Pieces are cut to the span, so that a statement meets just the rows that the estate would give."""
    if not isinstance(rows, Kept):
        database.register(name, rows)
        return
    tests = ["TRUE"]
    if isinstance(extract, Copied) and extract.time:
        edges = zip((">=", "<"), span, strict=True)
        tests += [f'"{extract.time_column}" {sign} {_literal(edge)}' for sign, edge in edges if edge is not None]
    if rows.column:
        database.register(f"{name}_keys", pa.table({"key": pa.array(rows.keys, pa.string())}))
        tests.append(f'"{rows.column}" IN (FROM {name}_keys)')
    # A column with one value, as most estates' currency is, need not be read, and what depends on it is done once.
    same = {
        column: "CAST(NULL AS TEXT) AS " if text is None else f"'{text}' AS "
        for column, text in frozenset.intersection(*map(constants_of, rows.files))
        if extract.kinds.get(column) is str and (text is None or text.isalnum())
    }
    columns, where = ", ".join(f'{same.get(column, "")}"{column}"' for column in extract.kinds), " AND ".join(tests)
    database.execute(f"CREATE TEMP VIEW {name} AS SELECT {columns} FROM {read_parquet(rows.files)} WHERE {where}")


def _literal(edge: datetime | int) -> str:
    return f"TIMESTAMP '{edge.astimezone(UTC).replace(tzinfo=None)}'" if isinstance(edge, datetime) else str(int(edge))


@contextmanager
def _limited(database: duckdb.DuckDBPyConnection) -> Iterator[None]:
    timer = threading.Timer(settings.ESTATE_QUERY_SECONDS, database.interrupt)
    timer.start()
    try:
        yield
    except duckdb.InterruptException:
        raise SourceUnavailable("The query passed its time limit. Ask about a shorter time.") from None
    except duckdb.OutOfMemoryException:
        raise SourceUnavailable("The query passed its limit on memory. Ask for fewer rows or groups.") from None
    finally:
        timer.cancel()
        timer.join()
