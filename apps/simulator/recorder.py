"""Takes a simulation's rows one at a time, numbers them, and writes them in batches."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime
from functools import cache
from typing import Any

from apps.estate import models as tables
from apps.estate.models import EstateModel
from apps.estate.names import models_by_table
from apps.simulator.storage import EstateWriter, fields_of

BATCH_ROWS = 10_000
CARD_SECRETS = ("encrypted_pan", "hash_pan", "encrypted_track2", "encrypted_expiry")
# A real estate has these columns and no model does, so a simulated one must have them for a leak to be possible.
SECRET_COLUMNS: dict[type[EstateModel], tuple[str, ...]] = {
    tables.ApprovedPayment: CARD_SECRETS,
    tables.FailedPayment: CARD_SECRETS,
    tables.Reversal: CARD_SECRETS[:2],
    tables.Merchant: ("password",),
}


@cache
def _minute(minutes: int) -> str:
    return f"{datetime.fromtimestamp(minutes * 60, UTC):%Y-%m-%d %H:%M}"


def stamp(seconds: int) -> str:
    return f"{_minute(seconds // 60)}:{seconds % 60:02}"


CONVERTERS: dict[str, Callable[[Any], str]] = {
    "DateTimeField": stamp,
    "DateField": date.isoformat,
    "DecimalField": lambda hundredths: f"{hundredths / 100:.2f}",
    "JSONField": json.dumps,
}


class Recorder:
    """Times are given in epoch seconds, and decimals in hundredths."""

    def __init__(self, writer: EstateWriter) -> None:
        self.writer = writer
        self.last_ids: Counter[type[EstateModel]] = Counter()
        self._batches: dict[tuple[Any, ...], list[tuple[Any, ...]]] = defaultdict(list)

    def begin(self) -> None:
        self.writer.create_bare_tables()
        for model, columns in SECRET_COLUMNS.items():
            for column in columns:
                self.writer.execute(model, f"ALTER TABLE {model._meta.db_table} ADD COLUMN {column} VARCHAR(255)")

    def next_id(self, model: type[EstateModel]) -> int:
        self.last_ids[model] += 1
        return self.last_ids[model]

    def add(self, model: type[EstateModel], /, **row: Any) -> int:
        """Returns the row's id."""
        row["id"] = number = row.get("id") or self.next_id(model)
        self.add_unnumbered(model, row)
        return number

    def add_unnumbered(self, model: type[EstateModel], row: dict[str, Any]) -> None:
        shape = (model, *row)
        batch = self._batches[shape]
        batch.append(tuple(row.values()))
        if len(batch) >= BATCH_ROWS:
            self._write(shape)

    def finish(self) -> None:
        """Indexes come last, since building one is faster than keeping it up."""
        for shape in list(self._batches):
            self._write(shape)
        self.writer.create_indexes()
        for table, (model, *_) in models_by_table().items():
            is_sqlite = self.writer.connection_of(model).vendor == "sqlite"
            self.writer.execute(model, f"ANALYZE {table}" if is_sqlite else f"ANALYZE TABLE {table}")

    def _write(self, shape: tuple[Any, ...]) -> None:
        model, *names = shape
        self.writer.insert_prepared(model, *prepared(model, names, self._batches.pop(shape)))


def prepared(
    model: type[EstateModel], names: Sequence[str], rows: Sequence[Sequence[Any]]
) -> tuple[list[str], list[tuple[Any, ...]]]:
    """The columns' names, and the rows as the database driver wants them."""
    fields, columns = fields_of(model), list(zip(*rows, strict=True))
    for place, name in enumerate(names):
        if name in fields and (convert := CONVERTERS.get(fields[name].get_internal_type())):
            columns[place] = tuple([None if value is None else convert(value) for value in columns[place]])
    return [fields[name].column if name in fields else name for name in names], list(zip(*columns, strict=True))
