"""Many rows of one table as arrays: from the cache where that is ready, and else from the estate.

Times are microseconds since 1970, amounts are thousandths, and each text has a number for as long as the process lives.
"""

import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import reduce
from importlib import import_module
from operator import itemgetter, or_
from types import ModuleType
from typing import Any, NamedTuple, Protocol

from django.db.models import Q, QuerySet

from apps.analysis.cells import CellTable, Column
from apps.estate import standing, visibility
from apps.estate.facts.arrays import Flags, Numbers, np
from apps.estate.facts.extracts import changes
from apps.estate.facts.extracts.shapes import ALL_TIME, Computed, Copied, Span
from apps.estate.facts.reading import caches, once
from apps.estate.lookups import KEYS_PER_QUERY, having
from apps.estate.models import EstateModel

Frame = dict[str, Numbers]  # its rows are in the order of their ids
Among = Mapping[str, Collection[str]]  # by column, the values wanted

ZERO, TICK = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
NULL = -(2**63)  # of a time or an amount
NO_TEXT = 0
FEWEST_ROWS = 5000  # a smaller table is read as quickly as its copy is checked
FEW_KEYS = 100  # so few are found at once by the estate's own index

_texts: list[Any] = [None]
_numbers: dict[Any, int] = {None: NO_TEXT}
_numbering = threading.Lock()


def read(extract: Copied, names: Sequence[str], spans: Sequence[Span] = (ALL_TIME,), **among: Collection[str]) -> Frame:
    """The rows within any of the spans. The first of `among` is the one that an index leads to, if any does."""
    if not (spans and all(among.values())):
        return {name: np.empty(0, np.int64) for name in names}
    frame = kept(extract, names, spans, **among)
    return _afresh(extract, names, spans, among) if frame is None else frame


def kept(extract: Copied, names: Sequence[str], spans: Sequence[Span], **among: Collection[str]) -> Frame | None:
    """As `read`, but None unless the cache has them ready; for rows that the estate would count sooner than send."""
    if _are_few(among) or not (cache := _cache_of(extract, *names, *among)):
        return None
    frame: Frame | None = cache.read(extract, names, spans, among)
    return frame


def worked_out(
    extract: Computed, key: str, keys: Collection[str], afresh: Callable[[Collection[str]], Iterable[Sequence[Any]]]
) -> Frame:
    """The rows with these keys, of an extract that has only texts. `afresh` is asked for those that are not kept."""
    names, parts = list(extract.kinds), []
    cache = None if _are_few({key: keys}) else _cache_if_large(extract.watches[0].model)
    if cache and (frame := cache.read(extract, names, [ALL_TIME], {key: keys})) is not None:
        parts, wanted = [frame], numbered(keys)
        keys = texts(wanted[~is_among(wanted, frame[key])])
    rows = list(afresh(keys))
    return joined([*parts, {name: numbered([row[place] for row in rows]) for place, name in enumerate(names)}])


def _are_few(among: Among) -> bool:
    return any(len(keys) <= FEW_KEYS for name, keys in among.items() if name in ("serial_number", "tid"))


def kept_sums(extract: Copied, span: Span, by: str, summed: str, keys: Collection[str] | None) -> dict[str, Any] | None:
    """For each of the keys, or of all, that has rows in the span, their sum. None unless the cache has them ready."""
    cache = _cache_of(extract, by, summed)
    sums: dict[str, Any] | None = cache.sums(extract, span, by, summed, keys) if cache else None
    return sums


class Rows(Protocol):
    """Many rows, of which a few are wanted whole."""

    def column(self, name: str) -> Numbers: ...

    def filled(self, name: str) -> Flags:
        """Of a text that is too varied to be numbered."""

    def at(self, places: Numbers | None = None) -> list[Any]: ...


class Listed(NamedTuple):
    """`Rows` that were read afresh."""

    rows: Sequence[Any]
    kinds: Mapping[str, type]

    def column(self, name: str) -> Numbers:
        return _as_numbers(self.kinds[name], [getattr(row, name) for row in self.rows])

    def filled(self, name: str) -> Flags:
        return np.array([bool(getattr(row, name)) for row in self.rows], bool)

    def at(self, places: Numbers | None = None) -> list[Any]:
        return list(self.rows) if places is None else [self.rows[place] for place in places]


def kept_days(extract: Computed, span: Span) -> Rows | None:
    """The rows of a daily extract, oldest day first, or None unless the cache can give them."""
    cache = _cache_if_large(extract.watches[0].model)
    rows: Rows | None = cache.days(extract, span) if cache else None
    return rows


def _cache_of(extract: Copied, *names: str) -> ModuleType | None:
    if cache := _cache_if_large(extract.model):
        standing.require(extract.model, {extract.time, *(extract.columns[name].field for name in names)})
    return cache


@once
def _cache_if_large(model: type[EstateModel]) -> ModuleType | None:
    if not caches or visibility.is_limited() or changes.size_of(model) < FEWEST_ROWS:
        return None
    return import_module(caches[0])


def _afresh(extract: Copied, names: Sequence[str], spans: Sequence[Span], among: Among) -> Frame:
    rows = extract.model.objects.all()
    if extract.time:
        rows = rows.filter(reduce(or_, (span.covering(extract.time) for span in spans), Q()))
    keys = [(extract.columns[name].field, values) for name, values in among.items()]
    if keys and len(keys[0][1]) > KEYS_PER_QUERY and extract.time and all(map(all, spans)):
        # So many keys are not worth looking up: the spans are read whole.
        (name, wanted), *others = among.items()
        whole = _afresh(extract, [name, *names], spans, dict(others))
        fits = is_among(whole[name], numbered(wanted))
        return {name: whole[name][fits] for name in names}
    return of_rows(extract, rows.filter(**{f"{field}__in": values for field, values in keys[1:]}), names, *keys[:1])


def of_rows(
    extract: Copied, rows: QuerySet[Any], names: Sequence[str], keys: tuple[str, Collection[str]] | None = None
) -> Frame:
    """From a query of the extract's table, narrowed by a field's values however many they are."""
    fields = list(dict.fromkeys(["id", *(extract.columns[name].field for name in names)]))
    listed = rows.values_list(*fields)
    columns = extract.converted(fields, sorted(having(listed, *keys) if keys else listed, key=itemgetter(0)), names)
    return {name: _as_numbers(extract.kinds[name], columns[name]) for name in names}


def _as_numbers(kind: type, values: Sequence[Any]) -> Numbers:
    if kind is str:
        return numbered(values)
    convert: Callable[[Any], int] = {datetime: ticks, Decimal: _thousandths}.get(kind, int)  # type: ignore[assignment]
    return np.array([NULL if value is None else convert(value) for value in values], np.int64)


def _thousandths(amount: Decimal) -> int:
    return round(amount * 1000)


def total_of(amounts: Numbers) -> Decimal:
    return Decimal(int(amounts[amounts != NULL].sum())).scaleb(-3)


def ticks(moment: datetime) -> int:
    return (moment - ZERO) // TICK


def moments(times: Numbers) -> list[Any]:
    """With None for NULL."""
    found, places = np.unique(times, return_inverse=True)
    made = [None if time == NULL else ZERO + time * TICK for time in found.tolist()]
    return list(map(made.__getitem__, places.tolist()))


def numbered(values: Collection[Any]) -> Numbers:
    try:
        return np.fromiter(map(_numbers.__getitem__, values), np.int64, len(values))
    except KeyError:
        with _numbering:
            new = [value for value in dict.fromkeys(values) if value not in _numbers]
            _texts.extend(new)
            _numbers.update(zip(new, range(len(_texts) - len(new), len(_texts)), strict=True))
        return numbered(values)


def texts(numbers: Numbers) -> list[Any]:
    return list(map(_texts.__getitem__, numbers.tolist()))


def by_text(numbers: Numbers, values: Any, otherwise: Any) -> "np.typing.NDArray[Any]":
    """A look-up for every text numbered so far. Of several values for one text, the last counts."""
    table = np.full(len(_texts), otherwise)
    table[numbers] = values
    return table


def is_among(numbers: Numbers, wanted: Numbers) -> Flags:
    """Of texts."""
    return by_text(wanted, values=True, otherwise=False)[numbers]


def distinct(numbers: Numbers) -> Numbers:
    """Of texts."""
    return np.flatnonzero(np.bincount(numbers))


def joined(parts: Sequence[Frame]) -> Frame:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def counted(columns: Sequence[Numbers]) -> Counter[tuple[Any, ...]]:
    """How many rows have each combination of these texts."""
    examples, members = groups(columns, len(columns[0]))
    keys = zip(*(texts(column[examples]) for column in columns), strict=True)
    return Counter(dict(zip(keys, np.bincount(members).tolist(), strict=True)))


def cell_table(columns: Frame, counts: Sequence[Any]) -> CellTable:
    """In the order of their texts, so that no sum depends on which texts this process met first."""
    ranked = {name: _ranked(column) for name, column in columns.items()}
    order = np.argsort(_combined([(len(each.values), each.places) for each in ranked.values()], len(counts[0])))
    ranked = {name: each._replace(places=each.places[order]) for name, each in ranked.items()}
    return CellTable(ranked, np.array(counts, float).take(order, axis=1))


def cells_having(cells: CellTable, wanted: Among) -> Flags:
    fits = np.ones(cells.counts.shape[1], bool)
    for name, among in wanted.items():
        values, places = cells.columns[name]
        fits &= np.array([value in among for value in values], bool)[places]
    return fits


def _ranked(column: Numbers) -> Column:
    values = sorted(texts(distinct(column)), key=str)
    return Column(values, by_text(numbered(values), np.arange(len(values)), 0)[column])


def bounds_of(span: Span) -> Span:
    """As numbers, with neither end open. NULL is outside."""
    start, end = (ticks(edge) if isinstance(edge, datetime) else edge for edge in span)
    return Span(NULL + 1 if start is None else start, 2**63 - 1 if end is None else end)


def is_within(times: Numbers, spans: Iterable[Span]) -> Flags:
    inside = np.zeros(len(times), bool)
    for start, end in map(bounds_of, spans):
        inside |= (start <= times) & (times < end)
    return inside


def groups(columns: Iterable[Numbers], rows: int) -> tuple[Numbers, Numbers]:
    """For the distinct combinations of some columns of texts: a row of each, and which of them each row has."""
    ranks = ((np.cumsum(np.bincount(column, minlength=1).clip(max=1)), column) for column in columns)
    keys = _combined(((int(rank[-1]) + 1, rank[column]) for rank, column in ranks), rows)
    found, members = np.unique(keys, return_inverse=True)
    examples = np.empty(len(found), np.int64)
    examples[members] = np.arange(rows)
    return examples, members


def _combined(digits: Iterable[tuple[int, Numbers]], rows: int) -> Numbers:
    """One number for each row, which sorts as its columns do. Each column comes after a bound on its values."""
    keys, bound = np.zeros(rows, np.int64), 1
    for size, column in digits:
        if bound * size >= 2**62:
            keys, bound = np.unique(keys, return_inverse=True)[1], rows
        keys, bound = keys * size + column, bound * size
    return keys
