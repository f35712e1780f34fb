"""CSV and its relatives as rows, with no row lost to a stray quotation mark."""

import _csv
import csv
import io
import re
from bisect import bisect
from collections.abc import Callable, Iterator
from itertools import accumulate, islice

from apps.core.spreadsheets.limits import HEADER_WITHIN_ROWS, MAX_COLUMNS, MAX_LINES, NoHeader, TooMuch
from apps.core.spreadsheets.tables import Layout, Sheet, on_lines, without_empty_end

SEPARATORS = ",;\t|~"
NAMED_SEPARATOR = re.compile(r'"?sep=(.)"?[\r\n]', re.IGNORECASE)
MOST_LINES_IN_A_ROW = 200
LONGEST_QUOTED_LINE = 2**20
PADDED_QUOTE = re.compile(r'" +')


def sheet(text: str, layout: Layout) -> Sheet:
    """The separator is the one that splits the header into most cells."""
    if max(text.count("\n"), text.count("\r")) > MAX_LINES:
        raise TooMuch(MAX_LINES, "lines")
    named, lines = NAMED_SEPARATOR.match(text), list(io.StringIO(text, newline=""))
    headers = {}
    for separator in named[1] if named else SEPARATORS:
        filled = (cells for _, cells in _Splitter(lines, separator).rows() if any(cells))
        for cells in islice(filled, HEADER_WITHIN_ROWS):
            if layout.is_header(names := without_empty_end([cell.strip() for cell in cells])):
                headers[separator] = names
                break
    if not headers:
        raise NoHeader
    separator = max(headers, key=lambda candidate: len(headers[candidate]))
    splitter = _Splitter(lines, separator, lambda cells: layout.is_record(headers[separator], cells))
    return Sheet("", splitter.rows(), splitter.notes)


class _Splitter:
    def __init__(self, lines: list[str], separator: str, is_record: Callable[[list[str]], bool] | None = None) -> None:
        self.notes: list[str] = []
        self._lines, self._separator, self._is_record = lines, separator, is_record

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        strays, taken = [], 0
        for number, line in enumerate(self._lines, 1):
            if number <= taken or line == "\n":
                continue
            cells, is_open = self._alone(line)
            if is_open and (row := self._across_lines(number - 1)):
                cells, taken = row[0], number + row[1] - 1
            elif is_open:
                strays.append(number)
            yield number, cells
        if strays:
            self.notes.append(f"A stray quotation mark on {on_lines(strays)} was read as plain text.")

    def _alone(self, line: str) -> tuple[list[str], bool]:
        """The cells of one line by itself, and whether it leaves a quotation mark open."""
        line = line.rstrip("\r\n")
        if '"' not in line or len(line) > LONGEST_QUOTED_LINE:
            return self._split(line), False
        try:
            cells = next(self._reader([f"{line}\n"]))
        except csv.Error:  # a cell past the library's limit
            return self._split(line), False
        if cells[-1].endswith("\n"):
            return cells[:-1] + self._split(cells[-1][:-1]), True
        return cells, False

    def _across_lines(self, start: int) -> tuple[list[str], int] | None:
        """A row with line breaks in a cell, and how many lines it takes. None if it would swallow other rows."""
        lines = self._lines[start : start + MOST_LINES_IN_A_ROW]
        lines = lines[: bisect(list(accumulate(map(len, lines))), LONGEST_QUOTED_LINE) or 1]
        try:
            cells = next(reader := self._reader(lines))
            lines = lines[: reader.line_num]
            next(self._reader([PADDED_QUOTE.sub('"', line) for line in lines], strict=True))
        except csv.Error:
            return None
        apart = (self._alone(line)[0] for line in lines)
        if self._is_record and sum(len(one) >= len(cells) and self._is_record(one) for one in apart) > 1:
            return None
        return cells, len(lines)

    def _split(self, line: str) -> list[str]:
        cells = line.split(self._separator, MAX_COLUMNS)
        if len(cells) > MAX_COLUMNS:
            cells[-1] = cells[-1].strip(self._separator)
        return cells

    def _reader(self, lines: list[str], *, strict: bool = False) -> "_csv.Reader":
        return csv.reader(lines, delimiter=self._separator, skipinitialspace=True, strict=strict)
