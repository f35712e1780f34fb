"""Redacts a table column by column: a column's name shows that it holds CVVs, and its values repeat."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import zip_longest

from apps.core.redaction import redact
from apps.core.spreadsheets import Table
from apps.estate.identity import known_identifiers

REMARK = re.compile(r"(?:\s*[(\[].*|[\s:.#*]+| code| no\.?| value)\Z", re.IGNORECASE | re.DOTALL)


def redacted(table: Table) -> Table:
    """Each row keeps its length."""
    header, sheet, title = redact([table.header, table.sheet, table.title], known_identifiers)
    columns = list(zip_longest(*table.rows, fillvalue=""))
    names = [_telling_name(name) for name in header] + [""] * (len(columns) - len(header))
    values = [list(set(column) - {""}) for column in columns]
    hidden = redact([{name: some} for name, some in zip(names, values, strict=True)], known_identifiers)
    changes = [_changes(some, *column.values()) for some, column in zip(values, hidden, strict=True)]
    rows = table.rows
    if any(changes):
        rows = [[changed.get(cell, cell) for changed, cell in zip(changes, row, strict=False)] for row in rows]
    return replace(table, header=header, rows=rows, sheet=sheet, title=title)


def redacted_texts(texts: Iterable[str]) -> list[str]:
    return list(redact(list(texts), known_identifiers))


def _telling_name(name: str) -> str:
    """Redaction knows a column by how its name ends, so "CVV (3 digits)" goes as "CVV"."""
    bare, sample = REMARK.sub("", name[:200]), "1" * 12
    return bare if bare != name and sample not in redact({bare: sample}).values() else name


def _changes(values: list[str], hidden: list[str] | str) -> dict[str, str]:
    if isinstance(hidden, str):  # a secret's column goes as a whole
        return dict.fromkeys(values, hidden)
    return {} if hidden == values else dict(zip(values, hidden, strict=True))
