"""Clean values for SQL that is written by hand, as `compiler` gives them to the ORM."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from django.db import connections

from apps.estate.columns import is_absent
from apps.estate.dialect import zones
from apps.estate.dialect.fields import Key, Of, Stored, Word
from apps.estate.dialect.samples import quoted


class Among(NamedTuple):
    field: str
    values: Sequence[Any]

    def sql(self, field: Any) -> tuple[str, Sequence[Any]]:
        forms = field.stored_forms(self.values) if isinstance(field, Key | Word) else self.values
        return f"{quoted(field)} IN ({', '.join(['%s'] * len(forms)) or 'NULL'})", forms


class Between(NamedTuple):
    field: str
    start: datetime
    end: datetime

    def sql(self, field: Any) -> tuple[str, Sequence[Any]]:
        bounds = [str(zones.as_stored(at, field.zone or UTC).replace(tzinfo=None)) for at in (self.start, self.end)]
        return f"{quoted(field)} >= %s AND {quoted(field)} < %s", bounds


def rendered(statement: str, given: Sequence[Any], fields: Mapping[str, Any]) -> tuple[str, list[Any]]:
    """In `statement`, {name} is that field's clean value. A %s may be given a whole condition, which uses an index."""
    clean = {name: _clean_sql(field) for name, field in fields.items() if f"{{{name}}}" in statement}
    first, *rest = statement.format_map(clean).split("%s")
    parts, params = [first], list[Any]()
    for one, following in zip(given, rest, strict=True):
        sql, values = one.sql(fields[one.field]) if isinstance(one, Among | Between) else ("%s", [one])
        parts += sql, following
        params += values
    return "".join(parts), params


def _clean_sql(field: Any) -> str:
    if is_absent(field):
        return "NULL"
    if isinstance(field, Key) and field.of is Of.PAYMENT:
        return field.tidy(quoted(field))
    vendor = connections[field.model.source].vendor
    return field.clean_sql(quoted(field), vendor) if isinstance(field, Stored) else quoted(field)
