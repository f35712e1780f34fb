"""Index-led reads in batches, which remember what could not be read.

The SQL is put together here, from the models' own names, because the ORM takes longer to build a query of thousands of
keys than the database takes to answer it. These reads ignore the merchant scope, which the tracer applies
to whole payments.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import date, datetime
from itertools import repeat
from typing import Any, TypeVar

from django.db import connections, models

from apps.estate import standing
from apps.estate.columns import columns_of, missing_fields
from apps.estate.dialect.currency import decimals
from apps.estate.dialect.statements import Among, Between, rendered
from apps.estate.errors import EstateDown, SourceUnavailable, explaining_failures
from apps.estate.facts.reading import note, present
from apps.estate.facts.tracing.rows import Shape, Source
from apps.estate.facts.tracing.soundness import require_known_words
from apps.estate.identity import KEYS_PER_QUERY

Item = TypeVar("Item")
Condition = tuple[str, Sequence[Any]]  # SQL that names a source's fields as {field}, and its parameters

MANY = 1000  # payments; for so many, `shortcuts` is worth the time that it takes to load
ALTERNATIVES_PER_QUERY = 50  # each row found is tested against them all


def batches(items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def among(field: str, values: Collection[Any]) -> Condition:
    return "%s", [Among(field, sorted(values))]


def between(field: str, start: datetime, end: datetime) -> Condition:
    return "%s", [Between(field, start, end)]


def joined(word: str, conditions: Sequence[Condition]) -> Condition:
    return f" {word} ".join(f"({sql})" for sql, _ in conditions), [one for _, given in conditions for one in given]


class Reader:
    def __init__(self) -> None:
        self.gaps: dict[Source[Any], str] = {}  # why a table could not be read, in words fit to show
        self.unsound: standing.Unsound | None = None  # the last table that failed a check
        self._fields: dict[Source[Any], dict[str, Any]] = {}

    def has(self, source: Source[Any], field: str) -> bool:
        return field in self._fields_of(source)

    def having(self, source: Source[Shape], field: str, keys: Collection[Any]) -> list[Shape]:
        wanted = batches(sorted(keys), KEYS_PER_QUERY)
        return [row for batch in wanted for row in self.where(source, among(field, batch))]

    def fitting_any(self, source: Source[Shape], conditions: Sequence[Condition]) -> list[Shape]:
        wanted = batches(conditions, ALTERNATIVES_PER_QUERY)
        return [row for batch in wanted for row in self.where(source, joined("OR", batch))]

    def where(self, source: Source[Shape], condition: Condition = ("1 = 1", ()), tail: str = "") -> list[Shape]:
        fields, names = self._fields_of(source), source.shape._fields  # type: ignore[attr-defined]
        read = {name: _way_to_read(fields[name]) for name in names if name in fields}
        selected = ", ".join(sql.format(f"{{{name}}}") for name, (sql, _) in read.items())
        rows = self.select(source, selected, condition, tail)
        if not rows:
            return []
        columns: dict[str, Iterable[Any]] = {}
        for (name, (_, parse)), values in zip(read.items(), zip(*rows, strict=True), strict=True):
            try:
                require_known_words(fields[name], values)
            except standing.Unsound as failure:
                self._give_up(source, failure)
                return []
            columns[name] = map(parse, values) if parse else values
        return list(map(source.shape, *(columns.get(name) or repeat(source.constants.get(name)) for name in names)))

    def select(self, source: Source[Any], selected: str, condition: Condition, tail: str = "") -> Sequence[Any]:
        """No rows if the table cannot be read, so look in `gaps` before taking that for absence."""
        fields, connection = self._fields_of(source), connections[source.model.source]
        if source in self.gaps:
            return []
        table = connection.ops.quote_name(source.model._meta.db_table)
        statement = f"SELECT {selected} FROM {table} WHERE {condition[0]} {tail}"  # noqa: S608
        try:
            with explaining_failures(), connection.cursor() as cursor:
                cursor.execute(*rendered(statement, condition[1], fields))
                rows: Sequence[Any] = cursor.fetchall()
                return rows
        except SourceUnavailable as failure:
            self._give_up(source, failure)
            return []

    def _fields_of(self, source: Source[Any]) -> dict[str, Any]:
        if source not in self._fields:
            self._fields[source] = {}
            try:
                with explaining_failures():
                    self._fields[source] = _readable_fields(source)
            except SourceUnavailable as failure:
                self._give_up(source, failure)
        return self._fields[source]

    def _give_up(self, source: Source[Any], failure: SourceUnavailable) -> None:
        if isinstance(failure, EstateDown) and source.model.source != "jpos":
            raise failure  # without the switch most of the trail remains; without the TMS, none
        self.gaps[source] = str(failure)
        if isinstance(failure, standing.Unsound) and not failure.fault.is_accepted:
            self.unsound = failure
        note(str(failure))


def _readable_fields(source: Source[Any]) -> dict[str, Any]:
    model, table = source.model, source.model._meta.db_table
    if not columns_of(model):
        raise SourceUnavailable(f"The estate has no table {table}.")
    if missing := missing_fields(model, source.needed.values()):
        raise SourceUnavailable(f"The estate has no column {missing[0]} in {table}.")
    usable = {*source.needed.values(), *present(model, *source.wanted.values())}
    usable |= set(source.extra.values()) - set(missing_fields(model, source.extra.values()))
    standing.require(model, usable)
    by_name = {field.attname: field for field in model._meta.concrete_fields}
    columns = source.needed | source.wanted | source.extra
    return {name: by_name[column] for name, column in columns.items() if column in usable}


def in_cents(amount_sql: str) -> str:
    """Whole cents, or fils where amounts have three decimals, are exact on SQLite too, which keeps floats."""
    return f"CAST(ROUND({amount_sql} * {10 ** decimals()}) AS SIGNED INTEGER)"


def _way_to_read(field: "models.Field[Any, Any]") -> tuple[str, Callable[[str | None], Any] | None]:
    """Times come as text, which Python parses several times faster than the drivers do."""
    if isinstance(field, models.DecimalField):
        return in_cents("{}"), None
    if isinstance(field, models.DateField):
        return "CAST({} AS CHAR)", _moment if isinstance(field, models.DateTimeField) else _day
    return "NULLIF({}, '')" if isinstance(field, models.CharField) and field.null else "{}", None


def _moment(text: str | None) -> datetime | None:
    return datetime.fromisoformat(f"{text[:19]}Z") if text and text >= "1" else None  # MySQL allows 0000-00-00


def _day(text: str | None) -> date | None:
    return date.fromisoformat(text[:10]) if text and text >= "1" else None
