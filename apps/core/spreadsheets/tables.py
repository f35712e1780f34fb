"""Finds the table in a CSV or xlsx file, among title rows, empty rows, repeated headers and footers."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from apps.core.spreadsheets.limits import HEADER_WITHIN_ROWS, MAX_FILE_MB, MAX_ROWS, TooManyRows, UnreadableTable

IsHeader = Callable[[list[str]], bool]
NumberedRows = Iterator[tuple[int, list[str]]]

# Left to choose among all, the library takes short UTF-8 for one of many rare code pages.
ENCODINGS = ["utf_8", "utf_16", "cp1252", "cp1256"]
SEPARATORS = ",;\t|"
NAMED_SEPARATOR = re.compile(r'"?sep=(.)"?[\r\n]', re.IGNORECASE)
ZIP_SIGNATURE, OLE_SIGNATURE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
TOTAL_LABEL = re.compile(r"(grand |sub-? ?)?(totals?|sum)\b", re.IGNORECASE)
WORD = re.compile(r"[^\W\d_]{2}")


class NoHeader(UnreadableTable):
    """Catch it to say which columns were wanted."""

    def __init__(self) -> None:
        super().__init__(f"None of the first {HEADER_WITHIN_ROWS} rows is a header with the columns needed.")


@dataclass(frozen=True)
class Table:
    """Cells are text, as saved. A short row is padded to the header; a row is longer only if more cells are filled."""

    header: list[str]
    rows: list[list[str]]
    lines: list[int]  # where each row starts in the file, from 1
    footer_lines: list[int]  # totals and notes under the table, which are not among the rows


def read_table(path: Path, is_header: IsHeader, max_rows: int = MAX_ROWS) -> Table:
    return parse_table(content_of(path), is_header, max_rows)


def content_of(path: Path) -> bytes:
    """One byte past the limit at most, by which `parse_table` knows to refuse it."""
    try:
        with path.open("rb") as file:
            return file.read(MAX_FILE_MB * 2**20 + 1)
    except OSError as error:
        raise UnreadableTable(f"{path} cannot be read: {error.strerror}.") from None


def parse_table(content: bytes, is_header: IsHeader, max_rows: int = MAX_ROWS) -> Table:
    """The table under the first row whose stripped cells satisfy `is_header`. The content tells xlsx from CSV."""
    if len(content) > MAX_FILE_MB * 2**20:
        raise UnreadableTable(f"The file is larger than {MAX_FILE_MB} MB. Split it into smaller files.")
    if not content.strip():
        raise UnreadableTable("The file is empty.")
    if content.startswith(OLE_SIGNATURE):
        raise UnreadableTable("This is an old .xls file, or has a password. Save it as .xlsx or CSV, without one.")
    if content.startswith(ZIP_SIGNATURE):
        return _workbook_table(content, is_header, max_rows)
    return _csv_table(_decoded(content), is_header, max_rows)


def _workbook_table(content: bytes, is_header: IsHeader, max_rows: int) -> Table:
    from apps.core.spreadsheets.workbooks import sheets  # openpyxl is slow to import

    with closing(sheets(content)) as workbook:
        for rows in workbook:
            if header := _header_in(rows, is_header):
                return _table(header, rows, max_rows)
    raise NoHeader


def _decoded(content: bytes) -> str:
    from charset_normalizer import from_bytes

    if (text := from_bytes(content, cp_isolation=ENCODINGS).best()) is None:
        raise UnreadableTable("The file is neither CSV text nor an xlsx workbook. Save it as xlsx or as UTF-8 CSV.")
    return str(text)


def _csv_table(text: str, is_header: IsHeader, max_rows: int) -> Table:
    """The separator is the one that splits the header into most cells."""
    named, file = NAMED_SEPARATOR.match(text), io.StringIO(text, newline="")
    headers = {}
    for separator in named[1] if named else SEPARATORS:
        with suppress(UnreadableTable):
            if header := _header_in(_csv_rows(file, separator), is_header):
                headers[separator] = header
    if not headers:
        raise NoHeader
    separator = max(headers, key=lambda candidate: len(headers[candidate]))
    rows = _csv_rows(file, separator)
    _header_in(rows, is_header)
    return _table(headers[separator], rows, max_rows)


def _csv_rows(file: io.StringIO, separator: str) -> NumberedRows:
    end = file.seek(0, io.SEEK_END)
    file.seek(0)
    reader, line = csv.reader(file, delimiter=separator, skipinitialspace=True), 1
    try:
        for cells in reader:
            if reader.line_num > line and file.tell() == end and cells[-1].endswith(("\n", "\r")):
                raise csv.Error  # the rest of the file has run into one cell
            yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise UnreadableTable(f"Line {line} has a quotation mark that is never closed, or a huge cell.") from None


def _header_in(rows: NumberedRows, is_header: IsHeader) -> list[str] | None:
    for _, cells in islice(rows, HEADER_WITHIN_ROWS):
        names = _without_empty_end([cell.strip() for cell in cells])
        if names and is_header(names):
            return names
    return None


def _table(header: list[str], numbered: Iterable[tuple[int, list[str]]], max_rows: int) -> Table:
    table, width = Table(header, [], [], []), len(header)
    for line, cells in numbered:
        if len(cells) != width:
            cells = _without_empty_end(cells)
            cells += [""] * (width - len(cells))
        if cells != header and (cells[0].strip() or "".join(cells).strip()):
            table.rows.append(cells)
            table.lines.append(line)
            if len(table.rows) > max_rows:
                raise TooManyRows(max_rows)
    while table.rows and _is_footer(table.rows[-1]):
        table.rows.pop()
        table.footer_lines.insert(0, table.lines.pop())
    return table


def _without_empty_end(cells: list[str]) -> list[str]:
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


def _is_footer(cells: list[str]) -> bool:
    """A total, or a note: words in the first cell and nothing beside them."""
    first, *others = [cell.strip() for cell in cells if cell.strip()]
    if others:
        return bool(TOTAL_LABEL.fullmatch(first.rstrip(": ")))
    return bool(TOTAL_LABEL.match(first) or (cells[0].strip() and " " in first and WORD.search(first)))
