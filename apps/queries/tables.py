"""An extract's rows as Arrow columns, redacted, so that no filter can probe a secret and no cache can hold one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from django.db.models import QuerySet

from apps.core.redaction import redact
from apps.estate.errors import SourceUnavailable
from apps.estate.facts.extracts.shapes import Computed, Copied, Span
from apps.estate.identity import known_identifiers
from apps.queries.datasets import IDENTIFIERS

# Arrow's own allocator holds on to what it has freed, beside what the system's holds.
pa.set_memory_pool(pa.system_memory_pool())

BATCH = 25_000
MOST_HELD = 400_000  # rows of one extract, in memory
STORED_AS = {
    str: pa.string(),
    int: pa.int64(),
    float: pa.float64(),
    Decimal: pa.decimal128(18, 3),
    bool: pa.bool_(),
    datetime: pa.timestamp("us"),
    date: pa.date32(),
}


def schema_of(extract: Copied | Computed) -> pa.Schema:
    return pa.schema({name: STORED_AS[kind] for name, kind in extract.kinds.items()})


def read_afresh(extract: Copied | Computed, span: Span) -> pa.Table:
    if isinstance(extract, Copied):
        return copied(extract, extract.rows(span)[: MOST_HELD + 1])
    return computed(extract, extract.rows(span))


def copied(extract: Copied, rows: QuerySet[Any]) -> pa.Table:
    fields = extract.fields()
    batches = _batches(rows.values_list(*fields).iterator(BATCH))
    return _held(extract, (_table(extract, extract.converted(fields, batch, extract.columns)) for batch in batches))


def computed(extract: Computed, rows: Iterable[Sequence[Any]]) -> pa.Table:
    columns = (dict(zip(extract.kinds, zip(*batch, strict=True), strict=True)) for batch in _batches(rows))
    return _held(extract, (_table(extract, each) for each in columns))


def redacted(texts: list[str]) -> list[str]:
    return list(redact(texts, known_identifiers))


def _held(extract: Copied | Computed, pieces: Iterable[pa.Table]) -> pa.Table:
    found, rows = [schema_of(extract).empty_table()], 0
    for piece in pieces:
        found.append(piece)
        if (rows := rows + len(piece)) > MOST_HELD:
            raise SourceUnavailable(
                f"Without the cache, a query reads {MOST_HELD:,} rows at most. Ask about a shorter time."
            )
    return pa.concat_tables(found)


def _batches(rows: Iterable[Sequence[Any]]) -> Iterator[list[Sequence[Any]]]:
    remaining = iter(rows)
    while batch := list(islice(remaining, BATCH)):
        yield batch


def _table(extract: Copied | Computed, columns: Mapping[str, Sequence[Any]]) -> pa.Table:
    arrays = {}
    for name, kind in extract.kinds.items():
        try:
            arrays[name] = _text(name, columns[name]) if kind is str else pa.array(columns[name], STORED_AS[kind])
        except (pa.ArrowException, TypeError, OverflowError):  # its message would quote the row
            raise SourceUnavailable(f"A row of {extract.name} has a {name} that cannot be read.") from None
    return pa.table(arrays)


def _text(name: str, values: Sequence[Any]) -> pa.Array:
    try:
        array = pa.array(values, pa.string())
    except pa.ArrowTypeError:  # an estate may keep a code as a number
        array = pa.array([None if value is None else str(value) for value in values], pa.string())
    if name in IDENTIFIERS:
        return array
    distinct = pc.unique(array).drop_null()
    written = distinct.filter(pc.invert(pc.match_substring_regex(distinct, r"^\d{0,12}$"))).to_pylist()
    hidden = {old: new for old, new in zip(written, redacted(written), strict=True) if old != new}
    return pa.array([hidden.get(value, value) for value in array.to_pylist()], pa.string()) if hidden else array
