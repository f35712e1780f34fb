"""Which of the expected columns an estate really has."""

from collections.abc import Iterable
from typing import Any
from weakref import WeakKeyDictionary

from django.db import connections
from django.db.backends.base.base import BaseDatabaseWrapper

LIST_COLUMNS = {
    "sqlite": "SELECT name FROM pragma_table_info(%s)",
    "mysql": "SELECT column_name FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = %s",
}

_known: WeakKeyDictionary[BaseDatabaseWrapper, dict[str, frozenset[str]]] = WeakKeyDictionary()


def forget_columns(connection: BaseDatabaseWrapper, **kwargs: Any) -> None:
    _known.pop(connection, None)


def columns_of(model: Any) -> frozenset[str]:
    """In lower case, and empty if the table is missing. Asked once for each connection."""
    return columns_in(model.source, model._meta.db_table)


def columns_in(source: str, table: str) -> frozenset[str]:
    connection = connections[source]
    connection.ensure_connection()
    tables = _known.setdefault(connection, {})
    if table not in tables:
        with connection.cursor() as cursor:
            cursor.execute(LIST_COLUMNS[connection.vendor], [table])
            tables[table] = frozenset(name.lower() for (name,) in cursor.fetchall())
    return tables[table]


def missing_fields(model: Any, names: Iterable[str]) -> list[str]:
    """Those of `names` that are fields of the model with no column in this estate."""
    present = columns_of(model)
    missing = {f.attname for f in model._meta.concrete_fields if is_absent(f) or f.column.lower() not in present}
    return [name for name in names if name in missing]


def is_absent(field: Any) -> bool:
    """Whether it is an optional column that the mapping does not name."""
    return bool(getattr(field, "is_optional", False) and not field.is_named)


def is_named(model: Any, name: str) -> bool:
    return not is_absent(model._meta.get_field(name))
