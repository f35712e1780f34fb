"""Cheap signs that a table has changed: when it was last written, and checksums that its own server works out."""

import time
import zlib
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from django.db import connections
from django.db.models import CharField, Count, F, Func, IntegerField, Max, Min, QuerySet, Sum, Value
from django.db.models.fields import DateTimeField

from apps.estate.dialect.compiler import AsStored
from apps.estate.facts.extracts.shapes import Watch
from apps.estate.models import EstateModel
from apps.estate.models.base import NumberedModel

TOO_RECENT = 2  # seconds; a second write within the same tick of the server's clock would not show
LAST_WRITTEN = """
    SELECT create_time, update_time, TIMESTAMPDIFF(SECOND, update_time, NOW()) FROM information_schema.tables
    WHERE table_schema = DATABASE() AND table_name = %s AND engine = 'InnoDB'"""

Bucket = str | int  # a day in UTC, or the id that stands for one; "" holds the rows that have neither


class Write(NamedTuple):
    mark: str  # the same for as long as the table is not written
    is_recent: bool


def last_write(model: type[EstateModel]) -> Write | None:
    """None where the server does not say, as for a view."""
    connection = connections[model.source]
    if connection.vendor == "sqlite":
        path = Path(unquote(urlsplit(str(connection.settings_dict["NAME"])).path))
        files = [file.stat() for file in (path, path.with_name(f"{path.name}-wal")) if file.exists()]
        if not files:
            return None
        is_recent = any(time.time() - file.st_mtime < TOO_RECENT for file in files)
        return Write(str([(file.st_ino, file.st_mtime_ns, file.st_size) for file in files]), is_recent)
    if not getattr(connection, "mysql_is_mariadb", False):  # MySQL's answer may be a day old
        return None
    with connection.cursor() as cursor:
        cursor.execute(LAST_WRITTEN, [model._meta.db_table])
        if not (row := cursor.fetchone()):
            return None
    return Write(f"{row[0]} {row[1]}", row[2] is not None and row[2] < TOO_RECENT)


def id_range(model: type[EstateModel]) -> tuple[int, int] | None:
    """None if it has no rows, or no ids."""
    if not issubclass(model, NumberedModel):
        return None
    found = model.unscoped.aggregate(first=Min("id"), last=Max("id"))
    return None if found["first"] is None else (found["first"], found["last"])


def size_of(model: type[EstateModel]) -> int:
    """About how many rows it has; none if it has no ids."""
    ids = id_range(model)
    return ids[1] - ids[0] + 1 if ids else 0


def rows_between(model: type[EstateModel], after: int | None, last: int | None) -> QuerySet[Any]:
    bounds = {lookup: key for lookup, key in (("id__gt", after), ("id__lte", last)) if key is not None}
    return model.unscoped.filter(**bounds)


def nth_id(model: type[EstateModel], after: int | None, count: int) -> int | None:
    return next(
        iter(rows_between(model, after, None).order_by("id").values_list("id", flat=True)[count - 1 : count]), None
    )


class _Checksum(Func):
    output_field = IntegerField()

    def as_sql(self, compiler: Any, connection: Any, *args: Any, **kwargs: Any) -> Any:
        columns = [compiler.compile(each)[0] for each in self.get_source_expressions()]
        if connection.vendor == "sqlite":
            connection.ensure_connection()
            connection.connection.create_function("CRC32", 1, zlib.crc32, deterministic=True)
            parts = " || ',' || ".join(f"QUOTE({column})" for column in columns)
            return f"CRC32(CAST({parts} AS BLOB))", []
        parts = ", ".join(f"IFNULL(CAST({column} AS BINARY), 0x00)" for column in columns)
        return f"CRC32(CONCAT_WS(0x1f, {parts}))", []


def checksums(watch: Watch, after: int | None, last: int | None) -> list[tuple[Bucket, int, int]]:
    """For each day that these rows have: how many, and a sum that changes with any watched column of any of them."""
    bucket: Any = F(watch.time) if watch.time else Value("")
    if watch.time and isinstance(watch.model._meta.get_field(watch.time), DateTimeField):
        bucket = Func(bucket, function="DATE", output_field=CharField())
    keys = ["id"] if issubclass(watch.model, NumberedModel) else []
    checksum = Sum(_Checksum(*map(AsStored, dict.fromkeys([*keys, *watch.fields]))))
    rows = rows_between(watch.model, after, last).values_list(bucket).annotate(count=Count("*"), sum=checksum)
    return sorted(((bucket_of(day), count, int(total)) for day, count, total in rows.order_by() if total), key=str)


def bucket_of(value: Any) -> Bucket:
    if isinstance(value, datetime):
        return str(value.astimezone(UTC).date())
    return value if isinstance(value, int) else str(value or "")
