"""Frames from the cache's pieces. A piece never changes, so a process converts each of its columns just once."""

import logging
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from apps.estate import standing
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.estate.facts import frames
from apps.estate.facts.extracts.shapes import Copied, Span
from apps.estate.facts.frames import Among, Frame, Numbers
from apps.estate.facts.reading import once
from apps.queries.cache.pieces import Keeper
from apps.queries.cache.sources import is_on
from apps.queries.cache.survey import NotReady

log = logging.getLogger(__name__)

MOST_STRETCHES = 8  # of a table, that a question stops to read; more are left to the background task
COLUMNS_HELD = 500  # of 100 or 200 kB each


def read(extract: Copied, names: Sequence[str], spans: Sequence[Span], among: Among) -> Frame | None:
    """Whatever stops the cache, the estate is read instead, and gives its own reason if it cannot be."""
    if not is_on() or {*names, *among} & extract.lacking():
        return None
    starts, ends = zip(*spans, strict=True)
    whole = Span(min(starts) if all(starts) else None, max(ends) if all(ends) else None)
    try:
        with standing.watching() as met, explaining_failures():
            files = _keeper().files_of(extract, whole)
        frame = _gathered(extract, files, names, spans, among)
    except (NotReady, SourceUnavailable):
        return None
    except (OSError, pa.ArrowException) as error:
        log.warning("The cache cannot be used, so the estate is read instead. %s", error)
        return None
    met.pass_on()
    _keeper().note_their_age()
    return frame


@once
def _keeper() -> Keeper:
    return Keeper(most_stretches=MOST_STRETCHES)


def _gathered(extract: Copied, files: list[Path], names: Sequence[str], spans: Sequence[Span], among: Among) -> Frame:
    time = extract.time_column
    wanted = {name: frames.by_text(frames.numbered(keys), values=True, otherwise=False) for name, keys in among.items()}
    parts: dict[str, list[Numbers]] = {name: [np.empty(0, np.int64)] for name in names}
    for file in files:
        rows = np.flatnonzero(frames.is_within(_column(file, time), spans)) if time else None
        for name, table in wanted.items():
            if rows is None or len(rows):
                numbers = _column(file, name) if rows is None else _column(file, name)[rows]
                fits = np.flatnonzero(table.take(numbers, mode="clip") & (numbers < len(table)))
                rows = fits if rows is None else rows[fits]
        for name in names if rows is None or len(rows) else ():
            parts[name].append(_column(file, name) if rows is None else _column(file, name)[rows])
    return {name: np.concatenate(parts.pop(name)) for name in names}


@lru_cache(maxsize=COLUMNS_HELD)
def _column(file: Path, name: str) -> Numbers:
    with pq.ParquetFile(file, read_dictionary=[name], page_checksum_verification=True) as piece:
        column = piece.read([name], use_threads=False)[name].combine_chunks()
    if pa.types.is_dictionary(column.type):
        numbers = np.append(frames.numbered(column.dictionary.to_pylist()), frames.NO_TEXT).astype(np.int32)
        return numbers[column.indices.fill_null(-1).to_numpy()]  # type: ignore[no-any-return]
    if pa.types.is_decimal(column.type):
        column = pc.multiply(column, pa.scalar(1000, pa.decimal128(4, 0)))
    return np.array(column.cast(pa.int64()).fill_null(frames.NULL))
