"""A table of counts, as cells for the segment search. Every column that is not a count or the time is an attribute."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from statistics import median

from apps.analysis.segments import Cell
from apps.core.spreadsheets import (
    Book,
    Layout,
    Limits,
    NoHeader,
    Table,
    UnreadableTable,
    content_of,
    parse_tables,
    plain_cell,
    totals,
)
from apps.core.spreadsheets.cells import BadCell
from apps.core.spreadsheets.dates import Dates, Order, order_stated, zone_stated

MOST_COLUMNS = 40
WHOLE_NUMBER = re.compile(r"(\d{1,15})(?:[.,]0{1,2}|[.,]0{4,})?")
GROUPED_NUMBER = re.compile(r"[1-9]\d{0,2}(?:(?:[,'’\s]\d{3}){1,4}(?:\.00?)?|(?:\.\d{3}){2,4}|(?:\.\d{3}){1,4},00?)")
NUMBER = re.compile(r"-?\d{1,19}(?:\.\d{1,17})?")
POWER_OF_TEN = re.compile(r"\d(?:\.\d{1,15})?[eE]\+?(?:0?\d|1[0-4])")

Counts = dict[tuple[str, ...], list[int]]  # failed and total, by the attributes' values
Moment = Callable[[str, str], float]  # from a cell and the name of its column


@dataclass(frozen=True)
class Columns:
    failed: str
    total: str
    time: str | None = None
    ignored: Sequence[str] = ()
    date_order: Order | None = None

    def named(self) -> list[str]:
        return [self.failed, self.total, *filter(None, [self.time]), *self.ignored]


def read_cells(
    path: Path, columns: Columns, at: str | None = None, on_note: Callable[[str], object] = lambda note: None
) -> tuple[list[Cell], list[str]]:
    """The cells at `at`, with their counts at calm earlier times, and the attributes. Raises UnreadableTable."""
    book = _book_with(path, columns)
    for note in book.notes:
        on_note(note)
    named = set(map(_key, columns.named()))
    names = [name for name in book.tables[0].header if name and _key(name) not in named]
    if not names:
        raise UnreadableTable("The file has no column to segment by, beside the counts.")

    times = [cell for table in book.tables for cell in _column(table, columns.time)] if columns.time else []
    dates = Dates(map(plain_cell, set(times)), columns.date_order or order_stated(columns.time or ""))
    moment = cache(partial(_moment, dates, zone_stated(columns.time or "")))
    by_time: dict[float, Counts] = defaultdict(lambda: defaultdict(lambda: [0, 0]))
    for table in book.tables:
        _add_up(table, columns, names, moment, by_time)

    now = _time_asked(at, moment, by_time)
    usual = _calm([counts for time, counts in by_time.items() if time < now])
    return [
        Cell({name: value or None for name, value in zip(names, key, strict=True)}, *counts, *usual.get(key, ()))
        for key, counts in sorted(by_time[now].items())
    ], names


def _add_up(
    table: Table, columns: Columns, attributes: list[str], moment: Moment, by_time: dict[float, Counts]
) -> None:
    place = _places(table.header)
    failed_at, total_at = place[_key(columns.failed)], place[_key(columns.total)]
    time_at, attributes_at = place[_key(columns.time or columns.total)], [place[_key(name)] for name in attributes]
    count, text = cache(_count), cache(plain_cell)
    for line, row in zip(table.lines, table.rows, strict=True):
        try:
            if len(row) > len(table.header):
                raise ValueError("it has more cells than the header")
            failed, total = count(row[failed_at], columns.failed), count(row[total_at], columns.total)
            if failed > total:
                raise ValueError(f"{columns.failed} is {failed:,}, which is more than the {total:,} of {columns.total}")
            time = moment(row[time_at], columns.time) if columns.time else 0
        except ValueError as problem:
            sheet = f' of the sheet "{table.sheet}"' if table.sheet else ""
            raise UnreadableTable(f"Line {line}{sheet} cannot be read: {problem}.") from None
        counts = by_time[time][tuple(text(row[index]) for index in attributes_at)]
        counts[0] += failed
        counts[1] += total


def _key(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())


def _places(header: list[str]) -> dict[str, int]:
    return {_key(name): index for index, name in enumerate(header) if name}


def _column(table: Table, name: str) -> list[str]:
    index = _places(table.header)[_key(name)]
    return [row[index] for row in table.rows]


def _book_with(path: Path, columns: Columns) -> Book:
    wanted = [_key(name) for name in columns.named()]
    if len(set(wanted)) < len(wanted):
        raise UnreadableTable("One column is named for two purposes.")

    def is_record(header: list[str], cells: list[str]) -> bool:
        counts = (_places(header)[_key(name)] for name in (columns.failed, columns.total))
        is_counted = all(index < len(cells) and cells[index].strip()[-1:].isdigit() for index in counts)
        return is_counted and sum(bool(cell.strip()) for cell in cells) > 2 and not totals.is_labelled(cells)

    layout = Layout(lambda cells: set(wanted) <= set(map(_key, cells)), is_record)
    try:
        book = parse_tables(content_of(path), layout, Limits())
    except NoHeader:
        raise UnreadableTable(f"No header row has all of these columns: {', '.join(columns.named())}.") from None
    for table in book.tables:
        names = [_key(name) for name in table.header if name]
        if len(names) > MOST_COLUMNS:
            raise UnreadableTable(f"The file has more than {MOST_COLUMNS} columns. Remove those that cannot matter.")
        if repeated := next((name for name in names if names.count(name) > 1), None):
            raise UnreadableTable(f"Two columns are called {repeated!r}.")
        if set(names) != _places(book.tables[0].header).keys():
            # One may be a summary of the other, whose failures would then count twice.
            raise UnreadableTable("The file has several tables of counts, with different columns. Keep one of them.")
    return book


def _count(cell: str, column: str) -> int:
    text = plain_cell(cell)
    if whole := WHOLE_NUMBER.fullmatch(text):
        return int(whole[1])
    if POWER_OF_TEN.fullmatch(text) and float(text).is_integer():
        return int(float(text))
    if GROUPED_NUMBER.fullmatch(text):
        return int(re.sub(r"\D|(?<=[.,])00?$", "", text))
    raise ValueError(f"{column} is {text[:80]!r}; write a count as a whole number, such as 1234")


def _moment(dates: Dates, zone: str, cell: str, column: str) -> float:
    text = plain_cell(cell)
    if NUMBER.fullmatch(text):
        return float(text)
    try:
        return dates.when(text[:80], zone).at.timestamp()
    except BadCell as problem:
        raise ValueError(f"{column} is {text[:80]!r}. {str(problem).rstrip('.')}") from None


def _time_asked(at: str | None, moment: Moment, by_time: dict[float, Counts]) -> float:
    try:
        time = 0 if at is None else moment(at, "it")
    except ValueError as problem:
        raise UnreadableTable(f"--at cannot be read: {problem}.") from None
    if time not in by_time:
        raise UnreadableTable(f"No row has the time {at}.")
    return time


def _calm(earlier: list[Counts]) -> Counts:
    """The sum of the calmer half of the earlier times. A fault often flickers before it is noticed."""
    rates = [sum(f for f, _ in counts.values()) / (sum(n for _, n in counts.values()) or 1) for counts in earlier]
    usual: Counts = defaultdict(lambda: [0, 0])
    middle = median(rates or [0])
    for counts, rate in zip(earlier, rates, strict=True):
        for key, (failed, total) in counts.items() if rate <= middle else ():
            usual[key][0] += failed
            usual[key][1] += total
    return usual
