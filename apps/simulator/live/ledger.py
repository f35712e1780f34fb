"""Gathers a live estate's new and changed rows, and writes them in one transaction."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from apps.estate import models as tables
from apps.estate.models import EstateModel
from apps.simulator.recorder import Recorder, prepared, stamp
from apps.simulator.storage import EstateWriter, insertion


class Ledger(Recorder):
    """Only the transactions database changes. Threads may take turns with it."""

    def __init__(self, writer: EstateWriter, last_ids: Counter[type[EstateModel]]) -> None:
        super().__init__(writer)
        self.last_ids = last_ids
        self._changes: dict[tuple[type[EstateModel], int], dict[str, Any]] = defaultdict(dict)
        self._connection = writer.connection_of(tables.Terminal)
        self._connection.inc_thread_sharing()
        for model in (tables.Template, tables.Package, tables.Rollout):  # the history numbers these itself
            last_ids[model] = max(number for (number,) in self.read(model, "id"))

    def add_unnumbered(self, model: type[EstateModel], row: dict[str, Any]) -> None:
        self._batches[model, *row].append(tuple(row.values()))

    def change(self, model: type[EstateModel], number: int, /, **values: Any) -> None:
        self._changes[model, number] |= values

    def read(self, model: type[EstateModel], columns: str, where: str = "1 = 1") -> list[tuple[Any, ...]]:
        """Of what has been written, in the order of the ids."""
        with self._connection.cursor() as cursor:
            cursor.execute(f"SELECT {columns} FROM {model._meta.db_table} WHERE {where} ORDER BY id")  # noqa: S608
            return [tuple(map(_in_seconds, row)) for row in cursor.fetchall()]

    def flush(self, heartbeat: int | None = None) -> None:
        with self._connection.cursor() as cursor:
            cursor.execute("BEGIN")
            for statement, values in self._statements():
                cursor.executemany(statement, values)
            if heartbeat:
                beat = f"UPDATE {tables.Terminal._meta.db_table} SET heart = %s WHERE status = 'online'"  # noqa: S608
                cursor.execute(beat, [stamp(heartbeat)])
            cursor.execute("COMMIT")
        self._batches.clear()
        self._changes.clear()

    def _statements(self) -> Iterator[tuple[str, Sequence[Any]]]:
        for (model, *names), rows in self._batches.items():
            columns, values = prepared(model, names, rows)
            yield insertion(self._connection, model, columns), values
        updates = defaultdict(list)
        for (model, number), changed in self._changes.items():
            updates[model, tuple(changed)].append((*changed.values(), number))
        for (model, shape), rows in updates.items():
            columns, values = prepared(model, [*shape, "id"], rows)
            settings = ", ".join(f"{self._connection.ops.quote_name(column)} = %s" for column in columns[:-1])
            yield f"UPDATE {model._meta.db_table} SET {settings} WHERE id = %s", values  # noqa: S608


def _in_seconds(value: Any) -> Any:
    return int(value.replace(tzinfo=UTC).timestamp()) if isinstance(value, datetime) else value
