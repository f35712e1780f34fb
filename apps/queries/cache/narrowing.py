"""The few rows of a large extract that share a key with a small one, kept so that a join need not go through all."""

# ruff: noqa: S608

from bisect import bisect_left, bisect_right
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from apps.queries.cache.folder import Folder

SOURCE = "from_piece"


def narrowed(folder: Folder, files: list[Path], column: str, others: list[Path]) -> list[Path]:
    """Of the rows in `files`, at least those whose `column` is in `others`. A piece's name changes with its rows."""
    from apps.queries.session import read_parquet, session  # whoever reads only frames needs no DuckDB

    if not (files and others):
        return []
    last, names = folder.find("narrowed"), [path.name for path in others]
    ranges: dict[str, list[str]] = {}  # for each piece that has been gone through, its least and greatest key
    if last:
        new = sorted(_keys([path for path in others if path.name not in last.about["others"]], column).to_pylist())
        current, earlier = {path.name for path in files[0].parent.iterdir()}, last.about["ranges"]
        ranges = {name: ends for name, ends in earlier.items() if name in current and not _has_any(new, *ends)}
        if not new and ranges == earlier and all(path.name in ranges for path in files):
            return [last.path]
    parts = [f"FROM {read_parquet([last.path])} WHERE {SOURCE} IN (FROM held)"] if last else []
    if unread := [path for path in files if path.name not in ranges]:
        parts.append(f"""
            SELECT *, parse_filename(filename) AS {SOURCE} FROM {read_parquet(unread)}
            WHERE "{column}" IN (SELECT "{column}" FROM {read_parquet(others)})""")
    with session() as database:
        database.register("held", pa.table({"name": pa.array(list(ranges), pa.string())}))
        rows = database.sql(" UNION ALL ".join(parts)).to_arrow_table()
    ranges |= {path.name: [end or "" for end in pc.min_max(_keys([path], column)).as_py().values()] for path in unread}
    return [folder.keep("narrowed", rows, {"others": names, "ranges": ranges}).path]


def _keys(files: list[Path], column: str) -> pa.ChunkedArray:
    chunks = [chunk for path in files for chunk in pq.ParquetFile(path).read([column])[column].chunks]
    return pa.chunked_array(chunks, pa.string()).drop_null()


def _has_any(keys: list[str], least: str, greatest: str) -> bool:
    return bisect_left(keys, least) < bisect_right(keys, greatest)
