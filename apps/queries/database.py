"""Running a statement in DuckDB. It has this one implementation, however its rows arrive."""

# ruff: noqa: S608

import glob
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import duckdb
import pyarrow as pa
from django.conf import settings

from apps.estate.errors import SourceUnavailable
from apps.queries.cache.sources import Kept, Sources, uncached
from apps.queries.sql.statement import Statement

SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "enable_external_file_cache": False,  # the system's own does that work, and outside this process's memory
    "threads": 2,
    "memory_limit": "192MB",
    "temp_directory": "",
}


def run(statement: Statement, most: int) -> tuple[list[tuple[Any, ...]], int]:
    """Its first rows, and how many there are in all."""
    try:
        return _run(statement, most)
    except duckdb.IOException:  # another process replaced a piece, or someone deleted the cache, at this very moment
        with suppress(duckdb.IOException):
            return _run(statement, most)
        with uncached():
            return _run(statement, most)


def _run(statement: Statement, most: int) -> tuple[list[tuple[Any, ...]], int]:
    with duckdb.connect(config=SETTINGS) as database:
        sources = Sources()
        for (extract, span), name in statement.tables.items():
            _provide(database, name, sources.rows_of(extract, span))
        with _limited(database):
            rows = database.execute(f"FROM ({statement.text}) LIMIT {most + 1}", statement.params).fetchall()
            total = len(rows)
            if total > most:
                ((total,),) = database.execute(f"SELECT count(*) FROM ({statement.text})", statement.params).fetchall()
    sources.note_their_age()
    return rows[:most], total


def _provide(database: duckdb.DuckDBPyConnection, name: str, rows: Kept | pa.Table) -> None:
    if not isinstance(rows, Kept):
        database.register(name, rows)
        return
    files = ", ".join("'{}'".format(glob.escape(str(path)).replace("'", "''")) for path in rows.files)
    visible = ""
    if rows.column:
        database.register(f"{name}_keys", pa.table({"key": pa.array(rows.keys, pa.string())}))
        visible = f'WHERE "{rows.column}" IN (FROM {name}_keys)'
    database.execute(f"CREATE VIEW {name} AS FROM read_parquet([{files}], hive_partitioning = false) {visible}")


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
