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
from typing import Any

from django.db.models import Q, QuerySet

from apps.estate import standing, visibility
from apps.estate.facts.arrays import Flags, Numbers, np
from apps.estate.facts.extracts import changes
from apps.estate.facts.extracts.shapes import ALL_TIME, Copied, Span
from apps.estate.facts.reading import caches, once
from apps.estate.lookups import KEYS_PER_QUERY, having

Frame = dict[str, Numbers]  # its rows are in the order of their ids
Among = Mapping[str, Collection[str]]  # by column, the values wanted

ZERO, TICK = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
NULL = -(2**63)  # of a time or an amount
NO_TEXT = 0
FEWEST_ROWS = 5000  # a smaller table is read as quickly as its copy is checked
FEW_KEYS = 900  # so few are found at once by the estate's own index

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
    is_few = any(len(keys) <= FEW_KEYS for name, keys in among.items() if name in ("serial_number", "tid"))
    if is_few or not (cache := _cache_of(extract, *names, *among)):
        return None
    frame: Frame | None = cache.read(extract, names, spans, among)
    return frame


def kept_sums(extract: Copied, span: Span, by: str, summed: str, keys: Collection[str]) -> dict[str, Any] | None:
    """For each key that has rows in the span, their sum; or None unless the cache has them ready."""
    cache = _cache_of(extract, by, summed)
    sums: dict[str, Any] | None = cache.sums(extract, span, by, summed, keys) if cache else None
    return sums


def _cache_of(extract: Copied, *names: str) -> ModuleType | None:
    if not caches or visibility.is_limited() or _size(extract) < FEWEST_ROWS:
        return None
    standing.require(extract.model, {extract.time, *(extract.columns[name].field for name in names)})
    return import_module(caches[0])


@once
def _size(extract: Copied) -> int:
    return changes.size_of(extract.model)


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
    distinct, places = np.unique(times, return_inverse=True)
    made = [None if time == NULL else ZERO + time * TICK for time in distinct.tolist()]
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


def joined(parts: Sequence[Frame]) -> Frame:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def counted(columns: Sequence[Numbers]) -> Counter[tuple[Any, ...]]:
    """How many rows have each combination of these texts."""
    examples, members = groups(columns, len(columns[0]))
    keys = zip(*(texts(column[examples]) for column in columns), strict=True)
    return Counter(dict(zip(keys, np.bincount(members).tolist(), strict=True)))


def is_within(times: Numbers, spans: Iterable[Span]) -> Flags:
    inside = np.zeros(len(times), bool)
    first, last = (int(times.min()), int(times.max())) if len(times) else (0, 0)
    for span in spans:
        start, end = (ticks(edge) if isinstance(edge, datetime) else edge for edge in span)
        start, end = NULL + 1 if start is None else start, last + 1 if end is None else end
        if start <= last and first < end:
            inside |= (start <= times) & (times < end)
    return inside


def groups(columns: Iterable[Numbers], rows: int) -> tuple[Numbers, Numbers]:
    """For the distinct combinations of some columns of texts: a row of each, and which of them each row has."""
    keys, bound = np.zeros(rows, np.int64), 1
    for column in columns:
        ranks = np.cumsum(np.bincount(column, minlength=1) > 0)
        if bound * (size := int(ranks[-1]) + 1) >= 2**62:
            keys, bound = np.unique(keys, return_inverse=True)[1], rows
        keys, bound = keys * size + ranks[column], bound * size
    distinct, members = np.unique(keys, return_inverse=True)
    examples = np.empty(len(distinct), np.int64)
    examples[members] = np.arange(rows)
    return examples, members
