"""Creates and fills a simulated estate's databases, over connections that are not the portal's."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, Self

from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.utils import ConnectionHandler
from pydantic_core import to_json

from apps.core.databases import writable_database
from apps.estate.columns import is_absent
from apps.estate.models import EstateModel
from apps.estate.names import models_by_table

LONGEST_STATEMENT = 4_000_000  # bytes, within every server's default limit


class EstateWriter:
    def __init__(self, transactions_url: str, mms_url: str) -> None:
        self.urls = {"tms": transactions_url, "jpos": transactions_url, "mms": mms_url}
        self._connections = ConnectionHandler(
            {
                "default": {},
                "transactions": writable_database(transactions_url),
                "merchants": writable_database(mms_url),
            }
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._connections.close_all()

    def connection_of(self, model: type[EstateModel]) -> BaseDatabaseWrapper:
        return self._connections["merchants" if model.source == "mms" else "transactions"]

    def create_tables(self) -> None:
        self.create_bare_tables()
        self.create_indexes()

    def create_bare_tables(self) -> None:
        for table, models in models_by_table().items():
            model, connection = models[0], self.connection_of(models[0])
            quote = connection.ops.quote_name
            columns = [
                f"{quote(field.column)} {field.db_type(connection)}{'' if field.null else ' NOT NULL'}"
                f"{' UNIQUE' if field.unique and not field.primary_key else ''}"
                for field in fields_of(model).values()
            ]
            key = ", ".join(quote(str(field.column)) for field in model._meta.pk_fields)
            self.execute(model, f"CREATE TABLE {quote(table)} ({', '.join(columns)}, PRIMARY KEY ({key}))")

    def create_indexes(self) -> None:
        for model, *_ in models_by_table().values():
            connection = self.connection_of(model)
            for index in model._meta.indexes:
                self.execute(model, str(index.create_sql(model, connection.schema_editor())))

    def insert(self, model: type[EstateModel], rows: Iterable[Mapping[str, Any]]) -> None:
        """A column that a row leaves out is null."""
        connection, fields = self.connection_of(model), fields_of(model)
        values = [[field.get_db_prep_save(row.get(name), connection) for name, field in fields.items()] for row in rows]
        self.insert_prepared(model, [field.column for field in fields.values()], values)

    def insert_prepared(self, model: type[EstateModel], columns: Sequence[str], values: Sequence[Any]) -> None:
        """Rows whose values are already as the database driver wants them."""
        connection = self.connection_of(model)
        with connection.cursor() as cursor:
            cursor.execute("BEGIN")
            statement = insertion(connection, model, columns)
            if connection.vendor == "mysql" and (listed := _as_literals(values)):
                cursor.execute(f"{statement.partition(' VALUES ')[0]} VALUES {listed}")
            else:
                cursor.executemany(statement, values)
            cursor.execute("COMMIT")

    def execute(self, model: type[EstateModel], statement: str, parameters: Iterable[Any] = ()) -> None:
        with self.connection_of(model).cursor() as cursor:
            cursor.execute(statement, list(parameters))


def _as_literals(rows: Sequence[Sequence[Any]]) -> str:
    """MySQL reads JSON's plain values as its own, and the driver takes ten times as long to quote them.

    Empty where the two differ, as on escapes and types, or where one statement would be too long.
    """
    if not set(map(type, chain.from_iterable(rows))) <= {str, int, bool, type(None)}:
        return ""
    listed = b",".join([b"(%s)" % to_json(row)[1:-1] for row in rows])
    return "" if b"\\" in listed or len(listed) > LONGEST_STATEMENT else listed.decode()


def insertion(connection: BaseDatabaseWrapper, model: type[EstateModel], columns: Sequence[str]) -> str:
    names, places = ", ".join(map(connection.ops.quote_name, columns)), ", ".join(["%s"] * len(columns))
    return f"INSERT INTO {model._meta.db_table} ({names}) VALUES ({places})"  # noqa: S608


def fields_of(model: type[EstateModel]) -> dict[str, Any]:
    """Of every model on this model's table."""
    siblings = models_by_table()[model._meta.db_table]
    fields = {field.attname: field for sibling in siblings for field in sibling._meta.concrete_fields}
    return {name: field for name, field in fields.items() if not is_absent(field)}
