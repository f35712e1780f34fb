"""A table of counts, as cells for the segment search. Every column that is not a count or the time is an attribute."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path
from statistics import median

from apps.analysis.segments import Cell
from apps.core import clock
from apps.core.spreadsheets import NoHeader, Table, UnreadableTable, plain_cell, read_table

MOST_COLUMNS = 40
WHOLE_NUMBER = re.compile(r"(\d{1,15})(?:[.,]0{1,2}|[.,]0{4,})?")
GROUPED_NUMBER = re.compile(r"[1-9]\d{0,2}(?:(?:[,'’\s]\d{3}){1,4}(?:\.00?)?|(?:\.\d{3}){2,4}|(?:\.\d{3}){1,4},00?)")
NUMBER = re.compile(r"-?\d{1,19}(?:\.\d{1,17})?")
POWER_OF_TEN = re.compile(r"\d(?:\.\d{1,15})?[eE]\+?(?:0?\d|1[0-4])")

Counts = dict[tuple[str, ...], list[int]]  # failed and total, by the attributes' values


@dataclass(frozen=True)
class Columns:
    failed: str
    total: str
    time: str | None = None
    ignored: Sequence[str] = ()

    def named(self) -> list[str]:
        return [self.failed, self.total, *filter(None, [self.time]), *self.ignored]


def read_cells(path: Path, columns: Columns, at: str | None = None) -> tuple[list[Cell], list[str]]:
    """The cells at `at`, with their counts at calm earlier times, and the attributes. Raises UnreadableTable."""
    table = _table_with(path, columns)
    place = {_key(name): index for index, name in enumerate(table.header)}
    named = {place[_key(name)] for name in columns.named()}
    attributes = {index: name for index, name in enumerate(table.header) if name and index not in named}
    if not attributes:
        raise UnreadableTable("The file has no column to segment by, beside the counts.")

    by_time: dict[float, Counts] = defaultdict(lambda: defaultdict(lambda: [0, 0]))
    failed_at, total_at = place[_key(columns.failed)], place[_key(columns.total)]
    time_at = place[_key(columns.time or columns.total)]
    count, moment, text = cache(_count), cache(_moment), cache(plain_cell)
    for line, row in zip(table.lines, table.rows, strict=True):
        try:
            if len(row) > len(table.header):
                raise ValueError("it has more cells than the header")
            failed, total = count(row[failed_at], columns.failed), count(row[total_at], columns.total)
            if failed > total:
                raise ValueError(f"{columns.failed} is {failed:,}, which is more than the {total:,} of {columns.total}")
            time = moment(row[time_at], columns.time) if columns.time else 0
        except ValueError as problem:
            raise UnreadableTable(f"Line {line} cannot be read: {problem}.") from None
        counts = by_time[time][tuple(text(row[index]) for index in attributes)]
        counts[0] += failed
        counts[1] += total

    now = _time_asked(at, by_time)
    usual = _calm([counts for time, counts in by_time.items() if time < now])
    names = list(attributes.values())
    return [
        Cell({name: value or None for name, value in zip(names, key, strict=True)}, *counts, *usual.get(key, ()))
        for key, counts in sorted(by_time[now].items())
    ], names


def _key(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())


def _table_with(path: Path, columns: Columns) -> Table:
    wanted = [_key(name) for name in columns.named()]
    if len(set(wanted)) < len(wanted):
        raise UnreadableTable("One column is named for two purposes.")
    try:
        table = read_table(path, lambda cells: set(wanted) <= set(map(_key, cells)))
    except NoHeader:
        raise UnreadableTable(f"No header row has all of these columns: {', '.join(columns.named())}.") from None
    names = [_key(name) for name in table.header if name]
    if len(names) > MOST_COLUMNS:
        raise UnreadableTable(f"The file has more than {MOST_COLUMNS} columns. Remove those that cannot matter.")
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise UnreadableTable(f"Two columns are called {repeated!r}.")
    if not table.rows:
        raise UnreadableTable("The file has a header, and no rows under it.")
    return table


def _count(cell: str, column: str) -> int:
    text = plain_cell(cell)
    if whole := WHOLE_NUMBER.fullmatch(text):
        return int(whole[1])
    if POWER_OF_TEN.fullmatch(text) and float(text).is_integer():
        return int(float(text))
    if GROUPED_NUMBER.fullmatch(text):
        return int(re.sub(r"\D|(?<=[.,])00?$", "", text))
    raise ValueError(f"{column} is {text[:80]!r}; write a count as a whole number, such as 1234")


def _moment(cell: str, column: str) -> float:
    text = plain_cell(cell)
    if NUMBER.fullmatch(text):
        return float(text)
    try:
        return clock.as_utc(datetime.fromisoformat(text.replace("/", "-"))).timestamp()
    except (ValueError, OverflowError):
        raise ValueError(f"{column} is {text[:80]!r}; write a time as a number, or as in 2031-03-20 09:00") from None


def _time_asked(at: str | None, by_time: dict[float, Counts]) -> float:
    try:
        time = 0 if at is None else _moment(at, "it")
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
