"""The three kinds of extract: a table's own rows, rows that facts work out, and SQL over other extracts."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import cached_property
from types import NoneType
from typing import Any, NamedTuple, Protocol, get_args, get_type_hints

from django.db import models
from django.db.models import Q, QuerySet

from apps.core import clock
from apps.estate import standing
from apps.estate.columns import missing_fields
from apps.estate.dialect.currency import settlement_currency
from apps.estate.facts.reading import once, present
from apps.estate.models import EstateModel, Mis

_KINDS: dict[type, type] = {
    models.BooleanField: bool,
    models.DateTimeField: datetime,
    models.DateField: date,
    models.DecimalField: Decimal,
    models.IntegerField: int,
    models.ForeignKey: int,
}
_SIGNS = {"exact": "=", "lt": "<", "lte": "<=", "gt": ">", "gte": ">="}


class Span(NamedTuple):
    """The part of an extract's own time that is needed. Its rows may go beyond it, but must cover it."""

    start: Any = None  # times, unless the extract goes by an id
    end: Any = None

    def covering(self, column: str) -> Q:
        bounds = {f"{column}__gte": self.start, f"{column}__lt": self.end}
        return Q(**{lookup: at for lookup, at in bounds.items() if at is not None})


ALL_TIME = Span()


class Converted(NamedTuple):
    """A column that is a function of one of the table's, and of nothing else."""

    field: str
    by: Callable[[Any], Any]
    kind: type = str


@dataclass(frozen=True, eq=False)
class Copied:
    """A row for each row of one table. It depends on neither the clock nor another row, so it can be kept in pieces."""

    name: str
    model: type[EstateModel]
    needed: Mapping[str, str | Converted]  # by column, the model's field
    optional: Mapping[str, str | Converted]  # null where the estate lacks them
    time: str = ""  # the model's field to which a span applies: a time, or the id of an MIS
    # A column and another extract: only the rows whose value it has too are needed, though more may come.
    narrowed_by: "tuple[str, Copied] | None" = None

    @cached_property
    def columns(self) -> dict[str, Converted]:
        given = {**self.needed, **self.optional}
        return {name: self._plain(each) if isinstance(each, str) else each for name, each in given.items()}

    @property
    def kinds(self) -> dict[str, type]:
        return {name: each.kind for name, each in self.columns.items()}

    @cached_property
    def time_column(self) -> str:
        return next((name for name, each in self.columns.items() if each.field == self.time), "")

    def lacking(self) -> set[str]:
        return {name for name in self.optional if not is_usable(self.model, self.columns[name].field)}

    def fields(self) -> list[str]:
        """Those that are read."""
        lacking = self.lacking()
        return list(dict.fromkeys(each.field for name, each in self.columns.items() if name not in lacking))

    def rows(self, span: Span = ALL_TIME) -> QuerySet[Any]:
        return self.model.objects.filter(span.covering(self.time) if self.time else Q())

    def converted(
        self, fields: Sequence[str], rows: Sequence[Sequence[Any]], names: Iterable[str]
    ) -> dict[str, Sequence[Any]]:
        """Some of its columns, from rows of those fields. A field that was not read is null."""
        stored = dict(zip(fields, zip(*rows, strict=True), strict=bool(rows)))
        columns: dict[str, Sequence[Any]] = {}
        for name in names:
            field, convert, _ = self.columns[name]
            columns[name] = values = stored.get(field, [None] * len(rows))
            if convert is not as_it_is:
                meanings = {value: convert(value) for value in set(values)}
                columns[name] = list(map(meanings.__getitem__, values))
        return columns

    def begins(self) -> datetime | None:
        related = self.model._meta.get_field(self.time).related_model if self.time else None
        if related:
            return _first(Mis, "settlement_date")
        return _first(self.model, self.time) if self.time else None

    def _plain(self, name: str) -> Converted:
        field = self.model._meta.get_field(name)
        return Converted(name, as_it_is, next((kind for of, kind in _KINDS.items() if isinstance(field, of)), str))


def around(days_before: int, days_after: int) -> Callable[[Span], Span]:
    return lambda day: Span(day.start - timedelta(days=days_before), day.end + timedelta(days=days_after))


class Watch(NamedTuple):
    """Columns of the estate on which an extract depends."""

    model: type[EstateModel]
    fields: tuple[str, ...]
    time: str = ""
    reach: Callable[[Span], Span] | None = None  # from a day, to the rows by `time` that bear on it
    settles: bool = False  # later rows too may close what a day left open


class LooseEnds(NamedTuple):
    """A quicker way to a settled day's rows, for when only later rows and time can have changed them."""

    of: Callable[[date, Sequence[Any], Collection[str]], Collection[str] | None]  # given its rows, and the earlier ends
    rows: Callable[[date, Collection[str]], Iterable[Sequence[Any]]]


class Daily(NamedTuple):
    """For rows that can be worked out, and kept, a business day at a time."""

    first_day: Callable[[], date]
    settles_within: timedelta  # of a day's start; after that, time alone changes only a day that is open
    is_open: Callable[[date, Sequence[Any]], bool]  # given its rows
    loose_ends: LooseEnds | None = None


@dataclass(frozen=True, eq=False)
class Computed:
    """Rows that facts work out. They can be kept if they depend on nothing but what it `watches`, or are `daily`."""

    name: str
    shape: type[tuple[Any, ...]]  # a NamedTuple
    rows: Callable[[Span], Iterable[Sequence[Any]]]
    watches: tuple[Watch, ...] = ()  # the largest table first
    lacking: Callable[[], set[str]] = set  # the columns that this estate cannot fill
    daily: Daily | None = None
    oldest: tuple[type[EstateModel], str] | None = None  # the table and the time that say how far back it goes

    @cached_property
    def kinds(self) -> dict[str, type]:
        hints = get_type_hints(self.shape)
        return {name: next(k for k in get_args(hint) or [hint] if k is not NoneType) for name, hint in hints.items()}

    def begins(self) -> datetime | None:
        if self.daily:
            return clock.at(self.daily.first_day())
        return _first(*self.oldest) if self.oldest else None


class Builder(Protocol):
    def table(self, extract: "Extract", span: Span = ALL_TIME) -> str:
        """What to select its rows from. Times are in UTC."""

    def bind(self, value: Any) -> str: ...

    def local(self, column: str) -> str:
        """A time in UTC, as business time."""


Derived = Callable[[Builder, Span], str]
Extract = Copied | Computed | Derived


def _first(model: type[EstateModel], time: str) -> datetime | None:
    """By id, since the time may have no index."""
    found = model.unscoped.order_by("id").values_list(time, flat=True).first()
    return found if isinstance(found, datetime | None) else clock.at(found)


@once
def is_usable(model: type[EstateModel], field: str) -> bool:
    """A column that fails a check spoils only the queries that name it."""
    try:
        with standing.watching():
            if missing_fields(model, [field]) or standing.emptiness(model, field):
                return False
            standing.require(model, [field])
    except standing.Unsound as error:
        return isinstance(error, standing.Stale)
    return True


def as_it_is(value: Any) -> Any:
    return value


def same(*names: str) -> dict[str, str | Converted]:
    return {name: name for name in names}


def read(rows: QuerySet[Any], needed: Sequence[str], optional: Sequence[str] = ()) -> list[dict[str, Any]]:
    """Each row's columns, with None for the optional ones that the estate lacks."""
    blank = dict.fromkeys(optional)
    return [blank | row for row in rows.values(*needed, *present(rows.model, *optional))]


def lacking(model: type[EstateModel], **fields: str) -> Callable[[], set[str]]:
    """For a Computed, given the model's field behind each optional column."""
    return lambda: {name for name, field in fields.items() if not is_usable(model, field)}


def in_settlement_currency(sql: Builder) -> str:
    """The column that goes with the amounts of the TMS's tables."""
    return f"CAST({sql.bind(settlement_currency())} AS TEXT) AS currency"


def holds(sql: Builder, condition: Q, **columns: str) -> str:
    """A fact's condition on a model, for a copy of its rows. `columns` names those that the copy calls otherwise."""
    tests = []
    for child in condition.children:
        if isinstance(child, Q):
            tests.append(holds(sql, child, **columns))
        elif isinstance(child, tuple):
            field, _, lookup = child[0].partition("__")
            tests.append(f'"{columns.get(field, field)}" {_SIGNS[lookup or "exact"]} {sql.bind(child[1])}')
    return f"(({f' {condition.connector} '.join(tests) or 'TRUE'}) IS {'NOT ' * condition.negated}TRUE)"
