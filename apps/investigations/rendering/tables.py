"""Any tool's result, as facts and tables that a person can read."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from apps.core import clock, wording
from apps.investigations.rendering.labels import inert, title_of

MOMENT = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)")
NOTHING = "—"
MOST_OPENED_OUT = 5  # records with tables of their own get blocks of their own, while they are few


@dataclass(frozen=True)
class Block:
    """Named facts, or with `columns` a table."""

    title: str
    rows: Sequence[Sequence[str]]
    columns: Sequence[str] = ()


def blocks_of(data: Mapping[str, Any], title: str = "") -> Iterator[Block]:
    if facts := [(title_of(name), shown(value)) for name, value in data.items() if not _needs_a_block(value)]:
        yield Block(title, facts)
    for name, value in data.items():
        if _needs_a_block(value):
            heading = f"{title}: {title_of(name)}" if title else title_of(name)
            if isinstance(value, dict):
                yield from blocks_of(value, heading)
            elif len(value) <= MOST_OPENED_OUT and all(map(_holds_a_table, value)):
                for number, item in enumerate(value, 1):
                    yield from blocks_of(item, f"{heading} {number}" if len(value) > 1 else heading)
            else:
                columns, rows = tabulated(value, name)
                yield Block(heading, [[shown(cell) for cell in row] for row in rows], list(map(title_of, columns)))


def tabulated(items: Sequence[Any], name: str) -> tuple[list[str], list[list[Any]]]:
    """Columns and rows. Plain values make one column, called `name`."""
    records = [item if isinstance(item, dict) else {name: item} for item in items]
    columns = list(dict.fromkeys(column for record in records for column in record)) or [name]
    return columns, [[record.get(column) for column in columns] for record in records]


def shown(value: Any) -> str:
    match value:
        case None | "" | []:
            return NOTHING
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.4g}" if abs(value) < 1 else f"{round(value, 2):.15g}"
        case dict():
            return "; ".join(f"{title_of(name)}: {shown(inner)}" for name, inner in value.items()) or NOTHING
        case list():
            return ("\n" if isinstance(value[0], dict) else ", ").join(map(shown, value))
        case str() if MOMENT.fullmatch(value):
            with suppress(ValueError, OverflowError):  # a device's text may only look like a time
                moment = datetime.fromisoformat(value)
                return f"{wording.moment(moment)}:{clock.local(moment):%S}"
    return "\n".join(map(inert, str(value).splitlines()))


def _holds_a_table(item: Any) -> bool:
    return isinstance(item, dict) and any(isinstance(value, list) and _needs_a_block(value) for value in item.values())


def _needs_a_block(value: Any) -> bool:
    if isinstance(value, list):
        return len(value) > 8 or any(isinstance(item, dict) for item in value)
    return isinstance(value, dict) and bool(value)
