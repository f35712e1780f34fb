"""The tables, columns and indexes that an estate lacks."""

from collections.abc import Collection, Iterator
from difflib import get_close_matches
from typing import Any, Literal

from django.db import connections
from pydantic import BaseModel

from apps.estate import mapping
from apps.estate.columns import columns_in, columns_of, is_absent
from apps.estate.models import EstateModel
from apps.estate.names import models_by_own_name

MOST_COLUMNS = 0.75
LIST_INDEXES = {
    "sqlite": (
        "SELECT i.name, c.name FROM pragma_index_list(%s) i, pragma_index_info(i.name) c"
        " WHERE NOT i.partial ORDER BY i.name, c.seqno"
    ),
    "mysql": (
        "SELECT index_name, column_name FROM information_schema.statistics"
        " WHERE table_schema = DATABASE() AND table_name = %s ORDER BY index_name, seq_in_index"
    ),
}


class Gap(BaseModel):
    """`table` and `column` are Tillwatch's own names, by which the names file knows them."""

    kind: Literal["table", "column", "index"]
    table: str
    column: str | None = None
    looked_for: str
    similar: list[str] = []
    others: list[str] = []  # the table's columns that Tillwatch does not read


def gaps_in(source: str) -> Iterator[Gap]:
    tables = models_by_own_name()
    with connections[source].cursor() as cursor:
        kinds = {table.name: table.type for table in connections[source].introspection.get_table_list(cursor)}
    spare = set(kinds)
    spare -= {models[0]._meta.db_table for models in tables.values()}
    for table, models in sorted(tables.items()):
        unused = given.unused if (given := mapping.of(models[0])) else False
        if models[0].source != source or unused is True:
            continue
        if present := columns_of(models[0]):
            yield from (gap for gap in _missing_columns(table, models, present) if gap.column not in (unused or ()))
            if kinds.get(models[0]._meta.db_table) != "v":  # a view uses the indexes of its tables
                yield from _missing_indexes(table, models[0], present)
        else:
            stored_as = models[0]._meta.db_table
            yield Gap(
                kind="table",
                table=table,
                looked_for=stored_as,
                similar=_with_its_columns(models[0], spare) or _similar(stored_as, spare),
            )


def _missing_columns(table: str, models: list[type[EstateModel]], present: frozenset[str]) -> Iterator[Gap]:
    fields = [field for model in models for field in model._meta.concrete_fields if not is_absent(field)]
    wanted = {field.attname: str(field.column) for field in fields}
    spare = present - {column.lower() for column in wanted.values()}
    for name, column in wanted.items():
        if column.lower() not in present:
            similar = _similar(column, spare)
            yield Gap(kind="column", table=table, column=name, looked_for=column, similar=similar, others=sorted(spare))


def _missing_indexes(table: str, model: type[EstateModel], present: frozenset[str]) -> Iterator[Gap]:
    """Any index that begins with the same columns will do, whatever its name."""
    found: dict[str, list[str]] = {}
    connection = connections[model.source]
    with connection.cursor() as cursor:
        cursor.execute(LIST_INDEXES[connection.vendor], [model._meta.db_table])
        for index, column in cursor.fetchall():
            found.setdefault(index, []).append(str(column).lower())
    for fields in _expected_indexes(model):
        columns = [field.column.lower() for field in fields]
        if present.issuperset(columns) and columns not in (index[: len(columns)] for index in found.values()):
            yield Gap(kind="index", table=table, looked_for=", ".join(columns))


def _expected_indexes(model: type[EstateModel]) -> Iterator[list[Any]]:
    yield from ([field] for field in model._meta.concrete_fields if field.unique and not field.primary_key)
    yield from ([model._meta.get_field(name) for name in index.fields] for index in model._meta.indexes)


def _with_its_columns(model: type[EstateModel], spare: Collection[str]) -> list[str]:
    """Tables that have most of the columns, the best fit first."""
    wanted = {str(field.column).lower() for field in model._meta.concrete_fields if not is_absent(field)}
    has = {name: columns_in(model.source, name) for name in sorted(spare)}
    fitting = [name for name, columns in has.items() if len(wanted & columns) >= MOST_COLUMNS * len(wanted)]
    by_name = _similar(model._meta.db_table, fitting)
    return sorted(fitting, key=lambda name: (len(wanted ^ has[name]), name not in by_name))[:3]


def _similar(name: str, spare: Collection[str]) -> list[str]:
    by_lower_case = {candidate.lower(): candidate for candidate in sorted(spare)}
    return [by_lower_case[close] for close in get_close_matches(name.lower(), by_lower_case, n=3)]
