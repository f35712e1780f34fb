"""Frames from the cache's pieces. A piece never changes, so what a process has converted of one stays good."""

import logging
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from apps.estate import standing
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.estate.facts import frames
from apps.estate.facts.arrays import Flags, Numbers, np
from apps.estate.facts.extracts.shapes import ALL_TIME, Copied, Span
from apps.estate.facts.frames import Among, Frame
from apps.estate.facts.reading import once
from apps.queries import tables
from apps.queries.cache.folder import Folder, digest
from apps.queries.cache.pieces import Keeper
from apps.queries.cache.sources import is_on
from apps.queries.cache.survey import NotReady

log = logging.getLogger(__name__)

T = TypeVar("T")

MOST_STRETCHES = 8  # of a table, that a question stops to read; more are left to the background task
COLUMNS_HELD = 400  # of 100 or 200 kB each


def read(extract: Copied, names: Sequence[str], spans: Sequence[Span], among: Among) -> Frame | None:
    if {*names, *among} & extract.lacking():
        return None
    return _if_able(lambda keeper: _gathered(extract, keeper.stretches_of(extract, *spans), names, spans, among))


def sums(extract: Copied, span: Span, by: str, summed: str, keys: Collection[str]) -> dict[str, Any] | None:
    """Every key's is worked out, and kept for as long as the span's rows are the same."""

    def wanted(keeper: Keeper) -> dict[str, Any]:
        folder, name = Folder(f"{extract.name}_{summed}_by_{by}", extract.fields()), digest(span)
        piece, rows = folder.find(name), keeper.digest_of(extract, span)
        if not piece or piece.about["key"] != rows:
            parts = [tables.schema_of(extract).empty_table().select([by, summed])]
            for file in keeper.stretches_of(extract, span):
                inside = np.flatnonzero(frames.is_within(_as_numbers(_column(file, extract.time_column, None)), [span]))
                parts.append(pa.table({each: _column(file, each, inside) for each in (by, summed)}))
            totals = pa.concat_tables(parts).group_by(by, use_threads=False).aggregate([(summed, "sum")])
            folder.discard_old()
            piece = folder.keep(name, totals, {"key": rows})
        own = np.flatnonzero(_Passing({by: keys}).are_wanted(piece.path, by, None))
        return dict(zip(*(_column(piece.path, each, own).to_pylist() for each in (by, f"{summed}_sum")), strict=True))

    return _if_able(wanted)


def _if_able(work: Callable[[Keeper], T]) -> T | None:
    """Whatever stops the cache, the estate is read instead, and gives its own reason if it cannot be."""
    if not is_on():
        return None
    try:
        with standing.watching() as met, explaining_failures():
            result = work(keeper := _keeper())
    except (NotReady, SourceUnavailable):
        return None
    except (OSError, pa.ArrowException) as error:
        log.warning("The cache cannot be used, so the estate is read instead. %s", error)
        return None
    met.pass_on()
    keeper.note_their_age()
    return result


@once
def _keeper() -> Keeper:
    return Keeper(most_stretches=MOST_STRETCHES)


def _gathered(extract: Copied, files: list[Path], names: Sequence[str], spans: Sequence[Span], among: Among) -> Frame:
    # A fleet's tables are small and read over and over. Of the others, each question wants other rows.
    columns = _Held(among) if "serial_number" in extract.columns else _Passing(among)
    parts: dict[str, list[Numbers]] = {name: [np.empty(0, np.int64)] for name in names}
    time = "" if ALL_TIME in spans else extract.time_column
    for file in files:
        rows = None
        if time:
            rows = np.flatnonzero(frames.is_within(times := columns.numbers(file, time, None), spans))
        for name in among:
            if rows is None or len(rows):
                fits = np.flatnonzero(columns.are_wanted(file, name, rows))
                rows = fits if rows is None else rows[fits]
        for name in names if rows is None or len(rows) else ():
            parts[name].append(times[rows] if name == time else columns.numbers(file, name, rows))
    return {name: np.concatenate(parts.pop(name)) for name in names}


class _Held:
    def __init__(self, among: Among) -> None:
        numbers = {name: frames.numbered(keys) for name, keys in among.items()}
        self._wanted = {name: frames.by_text(each, values=True, otherwise=False) for name, each in numbers.items()}

    def numbers(self, file: Path, name: str, rows: Numbers | None) -> Numbers:
        return _whole(file, name) if rows is None else _whole(file, name)[rows]

    def are_wanted(self, file: Path, name: str, rows: Numbers | None) -> Flags:
        numbers, wanted = self.numbers(file, name, rows), self._wanted[name]
        return np.asarray(wanted.take(numbers, mode="clip") & (numbers < len(wanted)))


class _Passing:
    def __init__(self, among: Among) -> None:
        self._wanted = {name: pa.array(list(keys), pa.string()) for name, keys in among.items()}

    def numbers(self, file: Path, name: str, rows: Numbers | None) -> Numbers:
        return _as_numbers(_column(file, name, rows))

    def are_wanted(self, file: Path, name: str, rows: Numbers | None) -> Flags:
        return np.asarray(pc.is_in(_column(file, name, rows), self._wanted[name]), bool)


@lru_cache(maxsize=COLUMNS_HELD)
def _whole(file: Path, name: str) -> Numbers:
    return _as_numbers(_column(file, name, None))


def _column(file: Path, name: str, rows: Numbers | None) -> pa.Array:
    with pq.ParquetFile(file, page_checksum_verification=True) as piece:
        column = piece.read([name], use_threads=False)[name].combine_chunks()
    return column if rows is None else column.take(rows)


def _as_numbers(column: pa.Array) -> Numbers:
    if pa.types.is_string(column.type):
        coded = column.dictionary_encode(null_encoding="encode")
        numbers: Numbers = frames.numbered(coded.dictionary.to_pylist()).astype(np.int32)[coded.indices.to_numpy()]
        return numbers
    if pa.types.is_decimal(column.type):
        column = pc.multiply(column, pa.scalar(1000, pa.decimal128(4, 0)))
    return np.array(column.cast(pa.int64()).fill_null(frames.NULL))
