"""Running a statement in DuckDB. It has this one implementation, however its rows arrive."""

# ruff: noqa: S608

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import duckdb
from django.conf import settings

from apps.estate.errors import SourceUnavailable
from apps.queries import tables
from apps.queries.sql.statement import Statement

SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "threads": 2,
    "memory_limit": "192MB",
    "temp_directory": "",
}


def run(statement: Statement, most: int) -> tuple[list[tuple[Any, ...]], int]:
    """Its first rows, and how many there are in all."""
    with duckdb.connect(config=SETTINGS) as database:
        for (extract, span), name in statement.tables.items():
            database.register(name, tables.read_afresh(extract, span))
        with _limited(database):
            rows = database.execute(f"FROM ({statement.text}) LIMIT {most + 1}", statement.params).fetchall()
            if len(rows) <= most:
                return rows, len(rows)
            ((total,),) = database.execute(f"SELECT count(*) FROM ({statement.text})", statement.params).fetchall()
            return rows[:most], total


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
