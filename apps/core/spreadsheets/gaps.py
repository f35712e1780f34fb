"""Closes the wide gaps in a workbook. Calamine lays out every cell up to the farthest, which a stray one makes vast."""

import io
import re
import struct
import zipfile
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

SMALL_GRID = 500_000  # cells

SHEET_PART = re.compile(r"xl/worksheets/[^/]+\.xml", re.IGNORECASE)
PLACE = re.compile(rb"""(\sr=["'])([A-Z]{0,3})(\d{1,7})(?=["'])""")  # of a cell, or with no letters of a row

ODS_EMPTY_CELLS = re.compile(rb'(<table:table-cell [^<>]*?number-columns-repeated=")\d{3,}("(?![^<>]*value)[^<>]*/>)')
ODS_EMPTY_ROWS = re.compile(
    rb'(<table:table-row [^<>]*?number-rows-repeated=")\d{4,}'
    rb'("[^<>]*>(?:\s*<table:table-cell(?![^<>]*value)[^<>]*/>)*+\s*</table:table-row>)'
)

# The records of an xls file. Each starts with its kind and its length, and a cell's goes on with its row and column.
TWO_NUMBERS = struct.Struct("<HH")
FIRST_RECORD = b"\x09\x08\x10\x00\x00\x06\x05\x00"
BEGIN, END, SHEET_NAME, DIMENSIONS, SEVERAL_NUMBERS = 0x809, 0x0A, 0x85, 0x200, 0xBD
CELL_RECORDS = {0x06, 0xD6, 0xFD, 0x203, 0x204, 0x205, 0x27E, SEVERAL_NUMBERS}
LONGEST_RECORD = 8224


class Grid(NamedTuple):
    """Where each row and column that calamine sees really is, from 0."""

    rows: Sequence[int] = range(2**32)
    columns: Sequence[int] = range(2**32)


def closed_in_xlsx(content: bytes, archive: zipfile.ZipFile) -> tuple[bytes, Grid]:
    parts = [name for name in archive.namelist() if SHEET_PART.fullmatch(name)]
    rows, letters = set(), set()
    for part in parts:
        for place in PLACE.finditer(archive.read(part)):
            letters.add(place[2])
            rows.add(place[3])
    if not (grid := _worth_closing({int(row) - 1 for row in rows}, set(map(_column_at, letters - {b""})))):
        return content, Grid()
    row_for = {row + 1: b"%d" % new for new, row in enumerate(grid.rows, 1)}
    letters_for = {_letters_of(column): _letters_of(new) for new, column in enumerate(grid.columns)} | {b"": b""}

    def moved(place: re.Match[bytes]) -> bytes:
        return place[1] + letters_for[place[2]] + row_for[int(place[3])]

    return _repacked(archive, {part: PLACE.sub(moved, archive.read(part)) for part in parts}), grid


def closed_in_ods(archive: zipfile.ZipFile) -> tuple[bytes, Grid]:
    """A gap is one empty cell or row with a count, which is lowered. So rows past it are numbered too low."""
    xml = ODS_EMPTY_CELLS.sub(rb"\g<1>30\2", archive.read("content.xml"))
    return _repacked(archive, {"content.xml": ODS_EMPTY_ROWS.sub(rb"\g<1>999\2", xml)}), Grid()


def closed_in_xls(content: bytes) -> tuple[bytes, Grid]:
    """Only where the records lie in one piece, as they usually do."""
    try:
        records = list(_xls_records(content))
    except (ValueError, struct.error):
        return content, Grid()
    rows, columns = set(), set[int]()
    for kind, start, length in records:
        if kind in CELL_RECORDS:
            row, column = TWO_NUMBERS.unpack_from(content, start)
            rows.add(row)
            columns.update(range(column, column + (length // 6 - 1 if kind == SEVERAL_NUMBERS else 1)))
    if not (grid := _worth_closing(rows, columns)):
        return content, Grid()
    row_for, column_for = ({old: new for new, old in enumerate(places)} for places in grid)
    changed = bytearray(content)
    for kind, start, length in records:
        if kind == DIMENSIONS:
            changed[start : start + length] = bytes(length)
            continue
        row, column = TWO_NUMBERS.unpack_from(content, start)
        TWO_NUMBERS.pack_into(changed, start, row_for[row], column_for[column])
        if kind == SEVERAL_NUMBERS:  # which ends with its last column
            struct.pack_into("<H", changed, start + length - 2, column_for[column] + length // 6 - 2)
    return bytes(changed), grid


def _xls_records(content: bytes) -> Iterator[tuple[int, int, int]]:
    """The kind, start and length of those that place cells. Raises ValueError unless every sheet begins and ends."""
    place, depth, parts_left = content.index(FIRST_RECORD), 0, 1
    while parts_left:
        kind, length = TWO_NUMBERS.unpack_from(content, place)
        depth += (kind == BEGIN) - (kind == END)
        if not kind or length > LONGEST_RECORD or depth < (kind != END):
            raise ValueError
        parts_left += (kind == SHEET_NAME) - (kind == END and not depth)
        if kind in CELL_RECORDS or kind == DIMENSIONS:
            yield kind, place + TWO_NUMBERS.size, length
        place += TWO_NUMBERS.size + length


def _worth_closing(rows: Collection[int], columns: Collection[int]) -> Grid | None:
    laid_out = (max(rows, default=0) + 1) * (max(columns, default=0) + 1)
    is_sparse = laid_out > max(SMALL_GRID, 2 * len(rows) * len(columns))
    return Grid(sorted(rows), sorted(columns)) if columns and is_sparse else None


def _repacked(archive: zipfile.ZipFile, changed: dict[str, bytes]) -> bytes:
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as copy:
        for name in dict.fromkeys(archive.namelist()):
            copy.writestr(name, changed.pop(name) if name in changed else archive.read(name))
    return file.getvalue()


def _column_at(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * int(26**power) for power, letter in enumerate(reversed(letters))) - 1


def _letters_of(column: int) -> bytes:
    return (_letters_of(column // 26 - 1) if column >= 26 else b"") + bytes([ord("A") + column % 26])
