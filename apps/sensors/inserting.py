"""Inserting tens of thousands of rows at once. `bulk_create` spends most of its time on objects that nobody reads."""

from collections.abc import Sequence
from typing import Any

from django.db import connection, transaction
from django.db.models import Model
from django.db.models.constants import OnConflict

ROWS_A_STATEMENT = 2000


def insert(model: type[Model], columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Values are as the driver wants them. A row that repeats a unique key is passed over."""
    if not rows:
        return
    quote, verb = connection.ops.quote_name, connection.ops.insert_statement(on_conflict=OnConflict.IGNORE)
    names, places = ", ".join(map(quote, columns)), ", ".join(["%s"] * len(columns))
    with transaction.atomic(savepoint=False), connection.cursor() as cursor:
        for start in range(0, len(rows), ROWS_A_STATEMENT):
            statement = f"{verb} {quote(model._meta.db_table)} ({names}) VALUES ({places})"
            cursor.executemany(statement, rows[start : start + ROWS_A_STATEMENT])
