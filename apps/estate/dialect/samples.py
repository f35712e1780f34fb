"""A few rows of each table, exactly as they are stored. Every read here follows the primary key, and is bounded."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from django.db import connections

from apps.estate.columns import missing_fields
from apps.estate.dialect.memory import remembered

NEWEST_ROWS = 100
SPREAD_ROWS = 200
ROWS_READ_FOR_WORDS = 20_000


@remembered
def sample_of(model: Any) -> dict[str, Sequence[Any]]:
    """By field, newest first: the last rows, and others from all over the table. Empty if it has no ids."""
    fields = [field for field in model._meta.concrete_fields if getattr(field, "is_sampled", field.attname == "id")]
    missing = missing_fields(model, [field.attname for field in fields])
    if not fields or "id" in missing:
        return {}
    fields = [field for field in fields if field.attname not in missing]
    select, key = f"SELECT {', '.join(map(_unconverted, fields))} FROM {_table(model)}", quoted(model._meta.pk)  # noqa: S608
    rows = _rows(model, f"{select} ORDER BY {key} DESC LIMIT {NEWEST_ROWS}")
    if len(rows) == NEWEST_ROWS:
        place = fields.index(model._meta.pk)
        oldest = _rows(model, f"{select} ORDER BY {key} LIMIT {NEWEST_ROWS // 2}")
        between = _spread(oldest[-1][place], rows[-1][place])
        rows += _rows(model, f"{select} WHERE {key} IN ({between}) ORDER BY {key} DESC") if between else []
        rows = list({row[place]: row for row in rows + oldest[::-1]}.values())
    return {field.attname: [row[place] for row in rows] for place, field in enumerate(fields)}


@remembered
def stored_words(field: Any, most_rows: int) -> Counter[Any]:
    """How often each value stands in the newest rows. A rare word matters as much as a common one."""
    model = field.model
    if not (sampled := sample_of(model).get(field.attname)):
        return Counter()
    newest = f"SELECT {_unconverted(field)} AS word FROM {_table(model)} ORDER BY {quoted(model._meta.pk)} DESC"  # noqa: S608
    counts = _rows(model, f"SELECT word, COUNT(*) FROM ({newest} LIMIT {most_rows}) newest GROUP BY word")  # noqa: S608
    return Counter(dict(counts)) | Counter(sampled)


def quoted(field: Any) -> str:
    return connections[field.model.source].ops.quote_name(field.column)


def _unconverted(field: Any) -> str:
    """Django's SQLite driver would go by the declared type, and take a flag's 'Y' for false."""
    return f"COALESCE({quoted(field)}, NULL)"


def _spread(first: Any, last: Any) -> str:
    if not (isinstance(first, int) and isinstance(last, int)):
        return ""
    step = (last - first) // SPREAD_ROWS | 1  # odd, so as not to keep step with rows that come in pairs
    return ", ".join(map(str, range(first + 1, last, max(step, 1))))


def _table(model: Any) -> str:
    return connections[model.source].ops.quote_name(model._meta.db_table)


def _rows(model: Any, statement: str) -> list[Any]:
    with connections[model.source].cursor() as cursor:
        cursor.execute(statement)
        return list(cursor.fetchall())
