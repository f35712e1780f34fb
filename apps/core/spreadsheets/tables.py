"""Finds the tables in a file's sheets. Every row with something in it joins a table, or is named in a note."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from apps.core.spreadsheets import totals
from apps.core.spreadsheets.limits import (
    HEADER_WITHIN_ROWS,
    LONGEST_CELL,
    MAX_COLUMNS,
    MAX_SHEETS,
    TOO_WIDE,
    Limits,
    NoHeader,
    TooMuch,
    UnreadableTable,
)

STRAY_AFTER = 20  # empty columns, past which a cell is no part of the table
LINES_NAMED = 20
LONGEST_FOOTER = 20  # rows
NUMBER = re.compile(r"\d{3}")
UNIT = re.compile(r"[-$€£₹%]?|[(\[]\D*[)\]]")
TOO_LONG = "[omitted]"

TITLE = "Passed over as a title, above the header"
FOOTER = "Passed over as a total or a footer"
REPEATED = "Passed over as a repeated header or a ruled line"
SECOND_LINE = "Read as part of the header"
NEW_HEADER = "Read as the header of another table"
STRAY = "A stray cell, far to the right of the table, was left out"
CUT = f"A cell of more than {LONGEST_CELL:,} characters was left out"


class Layout(NamedTuple):
    """How the reader of a kind of table knows its header, and under that header a row that is surely one of its own."""

    is_header: Callable[[list[str]], bool]
    is_record: Callable[[list[str], list[str]], bool]


class Sheet(NamedTuple):
    name: str  # empty where the file has only one
    rows: Iterator[tuple[int, list[str]]]
    notes: list[str]  # complete once the rows have been read
    is_hidden: bool = False


@dataclass
class Table:
    """Cells are text, as saved. A short row is padded to the header; a row is longer only if more cells are filled."""

    header: list[str]
    rows: list[list[str]] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)  # where each row starts in its sheet, from 1
    sheet: str = ""
    title: str = ""  # what stands above the header, and in the footer


class Book(NamedTuple):
    tables: list[Table]  # each has rows
    notes: list[str]  # what is in none of them, unredacted

    @property
    def row_count(self) -> int:
        return sum(len(table.rows) for table in self.tables)


def book_of(sheets: Iterable[Sheet], layout: Layout, limits: Limits) -> Book:
    finder = _Finder(layout, limits)
    for sheet in sheets:
        finder.read(sheet)
    if not finder.tables:
        raise NoHeader
    if not (tables := [table for table in finder.tables if table.rows]):
        raise UnreadableTable(" ".join(["The file has a header, but no rows under it.", *finder.notes]))
    return Book(tables, finder.notes)


def on_lines(lines: Sequence[int]) -> str:
    if len(lines) == 1:
        return f"line {lines[0]}"
    more = f" and {len(lines) - LINES_NAMED:,} more" if len(lines) > LINES_NAMED else ""
    return f"{len(lines):,} lines ({', '.join(map(str, sorted(lines)[:LINES_NAMED]))}{more})"


def without_empty_end(cells: list[str]) -> list[str]:
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


class _Finder:
    def __init__(self, layout: Layout, limits: Limits) -> None:
        self.tables: list[Table] = []
        self.notes: list[str] = []
        self._layout, self._limits = layout, limits
        self._rows = self._cells = self._text = 0
        self._noted: dict[str, list[int]] = defaultdict(list)

    def read(self, sheet: Sheet) -> None:
        rows, above = self._filled(sheet.rows), list[tuple[int, list[str]]]()
        for line, cells in islice(rows, 0 if sheet.is_hidden else HEADER_WITHIN_ROWS):
            if self._layout.is_header(_names(cells)):
                self._noted[TITLE] = [line for line, _ in above]
                title = " ".join(cell for _, row in above for cell in row if cell)
                self._read_under(self._begin(line, cells, sheet.name, title[:LONGEST_CELL]), rows)
                break
            above.append((line, cells))
        else:
            if count := len(above) + sum(1 for _ in rows):
                why = "is hidden" if sheet.is_hidden else "has no header with the columns needed"
                self.notes.append(f'The sheet "{sheet.name}" {why}, so its rows were not read ({count:,} in all).')
        where = f' of the sheet "{sheet.name}"' if sheet.name else ""
        self.notes += sheet.notes
        self.notes += [f"{what}: {on_lines(lines)}{where}." for what, lines in self._noted.items() if lines]
        self._noted.clear()

    def _filled(self, rows: Iterable[tuple[int, list[str]]]) -> Iterator[tuple[int, list[str]]]:
        for line, cells in rows:
            text = "".join(cells)
            if not text.strip():
                continue
            if len(text) > LONGEST_CELL and max(map(len, cells)) > LONGEST_CELL:
                # Whole, since cutting it could leave most of a card number that is no longer known for one.
                cells[:] = [cell if len(cell) <= LONGEST_CELL else TOO_LONG for cell in cells]
                self._noted[CUT].append(line)
            self._text += len(text)
            if self._text > self._limits.text_mb << 20:
                raise TooMuch(self._limits.text_mb, "MB of text")
            yield line, cells

    def _begin(self, line: int, cells: list[str], sheet: str, title: str) -> Table:
        if len(self.tables) >= MAX_SHEETS:
            raise TooMuch(MAX_SHEETS, "tables")
        first = next(position for position, cell in enumerate(cells) if cell.strip())
        self.tables.append(Table(_names(self._without_strays(line, cells, first)), sheet=sheet, title=title))
        return self.tables[-1]

    def _read_under(self, table: Table, rows: Iterable[tuple[int, list[str]]]) -> None:
        page_start = 0
        for line, cells in rows:
            width = len(table.header)
            if len(cells) != width:
                if not self._without_strays(line, cells, width):
                    continue
                cells.extend([""] * (width - len(cells)))
            if not NUMBER.search("".join(cells)) or cells[0] == table.header[0] != "":
                if (names := _names(cells)) == table.header:
                    self._close(table, page_start)
                    page_start = len(table.rows)
                if names == table.header or totals.is_rule(cells):
                    self._noted[REPEATED].append(line)
                    continue
                if self._starts_a_table(names, table):
                    self._close(table)
                    self._noted[NEW_HEADER].append(line)
                    table, page_start = self._begin(line, cells, table.sheet, table.title), 0
                    continue
                if not table.rows and self._finishes_the_header(cells, table):
                    self._noted[SECOND_LINE].append(line)
                    continue
            if "" in cells and totals.is_labelled(cells) and not self._layout.is_record(table.header, cells):
                self._noted[FOOTER].append(line)
            else:
                self._add(table, line, cells)
        self._close(table)

    def _starts_a_table(self, names: list[str], table: Table) -> bool:
        """One word alone may be a row's remark, and so may a few in a row of the table's own."""
        is_like_a_header = sum(map(bool, names)) >= min(2, len(table.header))
        return is_like_a_header and self._layout.is_header(names) and not self._layout.is_record(table.header, names)

    def _finishes_the_header(self, cells: list[str], table: Table) -> bool:
        """As the rest of each name, or as the columns' units. If so, it is added to them."""
        names = [f"{name} {cell}".strip() for name, cell in zip(table.header, cells, strict=False)]
        are_units = len(cells) > 1 and TOO_LONG not in cells and all(UNIT.fullmatch(cell.strip()) for cell in cells)
        are_words = len(cells) > 1 and all(cell.replace(" ", "").isalpha() for cell in cells)
        if (are_units or are_words) and self._layout.is_header(names):
            table.header = names
            return True
        return are_units

    def _add(self, table: Table, line: int, cells: list[str]) -> None:
        table.rows.append(cells)
        table.lines.append(line)
        self._rows += 1
        self._cells += len(cells)
        if self._rows > self._limits.rows:
            raise TooMuch(self._limits.rows, "rows")
        if self._cells > self._limits.cells:
            raise TooMuch(self._limits.cells, "cells")

    def _close(self, table: Table, start: int = 0) -> None:
        """Takes the footer off the table, or off the page of it that begins at `start`."""
        for _ in range(min(len(table.rows) - start, LONGEST_FOOTER)):
            last = table.rows.pop()
            if self._layout.is_record(table.header, last) or not totals.is_footer(last, table.rows[start:]):
                table.rows.append(last)
                break
            table.title = f"{table.title}; {' '.join(last)}"[:LONGEST_CELL]
            self._noted[FOOTER].append(table.lines.pop())

    def _without_strays(self, line: int, cells: list[str], start: int) -> list[str]:
        """In place. It looks for a wide gap from `start` on."""
        gap = 0
        for position in range(start, len(without_empty_end(cells))):
            gap = 0 if cells[position].strip() else gap + 1
            if gap == STRAY_AFTER:
                del cells[position:]
                self._noted[STRAY].append(line)
                break
        if len(without_empty_end(cells)) > MAX_COLUMNS:
            raise UnreadableTable(TOO_WIDE)
        return cells


def _names(cells: list[str]) -> list[str]:
    return without_empty_end([cell.strip().lstrip("\ufeff") for cell in cells])
