"""A DuckDB of one's own for one statement. Starting one takes as long as a small query, so the last is kept."""

import glob
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "enable_external_file_cache": False,  # the system's own does that work, and outside this process's memory
    "threads": 2,
    "memory_limit": "192MB",
    "temp_directory": "",
}

_idle: dict[int, duckdb.DuckDBPyConnection] = {}  # by process, since its threads do not survive a fork


@contextmanager
def session() -> Iterator[duckdb.DuckDBPyConnection]:
    """What is registered or made as TEMP in it ends with it."""
    database = _idle.pop(os.getpid(), None) or _started()
    with database.cursor() as cursor:
        yield cursor
    _idle[os.getpid()] = database


def _started() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config=SETTINGS).execute("SET GLOBAL parquet_metadata_cache = true")  # a piece never changes


def read_parquet(files: Iterable[Path]) -> str:
    listed = ", ".join("'{}'".format(glob.escape(str(path)).replace("'", "''")) for path in files)
    return f"read_parquet([{listed}], hive_partitioning = false)"
