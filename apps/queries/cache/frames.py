"""Frames from the cache's pieces. A piece never changes, so what a process has converted of one stays good."""

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from apps.estate import standing
from apps.estate.dialect.currency import as_amount
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.estate.facts import frames
from apps.estate.facts.arrays import Flags, Numbers, np
from apps.estate.facts.extracts.shapes import ALL_TIME, Computed, Copied, Span
from apps.estate.facts.frames import Among, Frame
from apps.estate.facts.reading import once
from apps.queries import tables
from apps.queries.cache.folder import Folder, digest
from apps.queries.cache.pieces import Keeper
from apps.queries.cache.sources import is_on
from apps.queries.cache.survey import NotReady

log = logging.getLogger(__name__)

T = TypeVar("T")
Part = tuple[Path, list[Span] | None]  # a piece, and the spans to cut it to unless it lies wholly within one

MOST_STRETCHES = 8  # of a table, that a question stops to read; more are left to the background task
COLUMNS_HELD = 500  # of 100 or 200 kB each
SIFTED_AT_ONCE = 200_000  # rows, since each sifting first makes a hash table of the keys


def read(extract: Copied | Computed, names: Sequence[str], spans: Sequence[Span], among: Among) -> Frame | None:
    """A Computed is read whole."""

    def wanted(keeper: Keeper) -> Frame:
        if isinstance(extract, Copied):
            files, time = keeper.stretches_of(extract, *spans), "" if ALL_TIME in spans else extract.time_column
        else:
            files, time = keeper.files_of(extract, ALL_TIME), ""
        # A fleet's tables are small and read over and over. Of the others, each question wants other rows.
        sift = _held if "serial_number" in extract.kinds else _passing
        nothing = {name: np.empty(0, np.int64) for name in names}
        return frames.joined([nothing, *sift(_within(files, time, spans), time, names, among)])

    return None if {*names, *among} & extract.lacking() else _if_able(wanted)


def sums(extract: Copied, span: Span, by: str, summed: str, keys: Collection[str] | None) -> dict[str, Any] | None:
    """Every key's is worked out, and kept for as long as the span's rows are the same."""

    def wanted(keeper: Keeper) -> dict[str, Any]:
        folder, name = Folder(f"{extract.name}_{summed}_by_{by}", extract.fields()), digest(span)
        piece, rows = folder.find(name), keeper.digest_of(extract, span)
        if not piece or piece.about["key"] != rows:
            parts = [tables.schema_of(extract).empty_table().select([by, summed])]
            for file, inside in _within(keeper.stretches_of(extract, span), extract.time_column, [span]):
                parts.append(_rows(file, [by, summed], extract.time_column, inside))
            totals = pa.concat_tables(parts).group_by(by, use_threads=False).aggregate([(summed, "sum")])
            folder.discard_old()
            piece = folder.keep(name, totals, {"key": rows})
        among = {} if keys is None else {by: pa.array(list(keys), pa.string())}
        own = _sifted(_columns(piece.path, [by, f"{summed}_sum"]), among)
        return dict(zip(*own.to_pydict().values(), strict=True))

    return _if_able(wanted)


def days(extract: Computed, span: Span) -> frames.Rows | None:
    def wanted(keeper: Keeper) -> frames.Rows:
        parts = [_columns(file, [*extract.kinds]) for file in keeper.files_of(extract, span)[::-1]]
        return _Days(extract, pa.concat_tables([tables.schema_of(extract).empty_table(), *parts]))

    return _if_able(wanted)


class _Days(NamedTuple):
    extract: Computed
    rows: pa.Table

    def column(self, name: str) -> Numbers:
        return _as_numbers(self.rows[name].combine_chunks())

    def filled(self, name: str) -> Flags:
        return np.asarray(pc.binary_length(self.rows[name]).fill_null(0)) > 0

    def at(self, places: Numbers | None = None) -> list[Any]:
        rows = (self.rows if places is None else self.rows.take(places)).to_pylist()
        return [self.extract.shape(**{name: _as_read(value) for name, value in row.items()}) for row in rows]


def _as_read(stored: Any) -> Any:
    if isinstance(stored, datetime):
        return stored.replace(tzinfo=UTC)
    return as_amount(stored) if isinstance(stored, Decimal) else stored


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


def _within(files: list[Path], time: str, spans: Sequence[Span]) -> Iterator[Part]:
    for file in files:
        if not time:
            yield file, None
            continue
        first, last, has_nulls = _extent(file, time)
        met = [each for each in map(frames.bounds_of, spans) if each.start <= last and first < each.end]
        if not has_nulls and any(each.start <= first and last < each.end for each in met):
            yield file, None
        elif met:
            yield file, met


@lru_cache(maxsize=20_000)
def _extent(file: Path, time: str) -> tuple[int, int, bool]:
    column = _columns(file, [time])[time].cast(pa.int64())
    first, last = (frames.NULL if end is None else end for end in pc.min_max(column).as_py().values())
    return first, last, bool(column.null_count)


def _held(parts: Iterator[Part], time: str, names: Sequence[str], among: Among) -> Iterator[Frame]:
    # The last place is False, and stands for every text that is numbered later.
    wanted = {
        name: np.append(frames.by_text(frames.numbered(keys), True, False), False) for name, keys in among.items()
    }
    for file, spans in parts:
        rows = np.flatnonzero(frames.is_within(_whole(file, time), spans)) if spans else None
        for name, is_wanted in wanted.items():
            column = _whole(file, name)
            fits = np.flatnonzero(is_wanted.take(column if rows is None else column[rows], mode="clip"))
            rows = fits if rows is None else rows[fits]
        if rows is None or len(rows):
            yield {name: _whole(file, name) if rows is None else _whole(file, name)[rows] for name in names}


def _passing(parts: Iterator[Part], time: str, names: Sequence[str], among: Among) -> Iterator[Frame]:
    wanted = {name: pa.array(list(keys), pa.string()) for name, keys in among.items()}
    unsifted = (_rows(file, [*names, *among], time, spans) for file, spans in parts)
    while batch := list(_until_full(unsifted)):
        rows = _sifted(pa.concat_tables(batch), wanted)
        yield {name: _as_numbers(rows[name].combine_chunks()) for name in names}


def _until_full(parts: Iterator[pa.Table]) -> Iterator[pa.Table]:
    rows = 0
    while rows < SIFTED_AT_ONCE and (part := next(parts, None)) is not None:
        rows += len(part)
        yield part


def _sifted(rows: pa.Table, wanted: dict[str, pa.Array]) -> pa.Table:
    for name, keys in wanted.items():
        rows = rows.filter(pc.is_in(rows[name], keys))
    return rows


def _rows(file: Path, names: Sequence[str], time: str, spans: list[Span] | None) -> pa.Table:
    names = list(dict.fromkeys(names))
    if not spans:
        return _columns(file, names)
    rows = _columns(file, list(dict.fromkeys([*names, time])))
    return rows.select(names).filter(frames.is_within(_as_numbers(rows[time].combine_chunks()), spans))


@lru_cache(maxsize=COLUMNS_HELD)
def _whole(file: Path, name: str) -> Numbers:
    return _as_numbers(_columns(file, [name])[name].combine_chunks())


def _columns(file: Path, names: list[str]) -> pa.Table:
    with pq.ParquetFile(file, page_checksum_verification=True) as piece:
        return piece.read(names, use_threads=False).replace_schema_metadata()


def _as_numbers(column: pa.Array) -> Numbers:
    if pa.types.is_string(column.type):
        coded = column.dictionary_encode(null_encoding="encode")
        numbers: Numbers = frames.numbered(coded.dictionary.to_pylist()).astype(np.int32)[coded.indices.to_numpy()]
        return numbers
    if pa.types.is_decimal(column.type):
        column = pc.multiply(column, pa.scalar(1000, pa.decimal128(4, 0)))
    return np.array(column.cast(pa.int64()).fill_null(frames.NULL))
