"""The program that `workbooks` runs: a workbook on standard input, and its rows as JSON on standard output."""

import io
import json
import re
import resource
import sys
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, time
from decimal import Decimal
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from apps.core.spreadsheets import gaps

EXACT_BELOW = 1e15  # a spreadsheet keeps fifteen digits
UNSAVED_FORMULA = re.compile(rb'<c (?![^<>]*t="str")[^<>]*><f[^<>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')


class Refusal(Exception):
    pass


class Reader:
    def __init__(self, allowed: dict[str, int]) -> None:
        self._allowed, self._left = allowed, dict(allowed)
        self._grid, self._unsaved, self._has_merges = gaps.Grid(), 0, True

    def read(self, content: bytes) -> dict[str, Any]:
        content, self._grid = self._closed_in_zip(content) if content.startswith(b"PK") else gaps.closed_in_xls(content)
        book, sheets = CalamineWorkbook.from_filelike(io.BytesIO(content)), []
        for about in book.sheets_metadata:
            self._spend("sheets", 1)
            if about.typ == SheetTypeEnum.WorkSheet:
                rows = self._rows(book.get_sheet_by_name(about.name, load_merged_cells=self._has_merges))
                sheets.append([about.name[:100], about.visible != SheetVisibleEnum.Visible, list(rows)])
        return {"sheets": sheets, "unsaved": self._unsaved}

    def _closed_in_zip(self, content: bytes) -> tuple[bytes, gaps.Grid]:
        archive = zipfile.ZipFile(io.BytesIO(content))
        # zipfile reads no more of a member than the size that it declares.
        self._spend("unpacked", sum(member.file_size for member in archive.infolist()))
        names = archive.namelist()
        if "content.xml" in names:
            self._has_merges = False  # calamine does not read those of an ods file
            return gaps.closed_in_ods(archive)
        if not any(name.lower().startswith("xl") for name in names):
            raise Refusal("archive")
        for xml in map(archive.read, filter(gaps.SHEET_PART.fullmatch, names)):
            self._unsaved += len(UNSAVED_FORMULA.findall(xml)) if b"</f>" in xml else 0
        return gaps.closed_in_xlsx(content, archive)

    def _rows(self, sheet: CalamineSheet) -> Iterator[tuple[int, list[str]]]:
        """A cell that is merged down a column belongs to each of its rows."""
        if sheet.start is None:
            return
        merges: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for (top, column), (bottom, right) in sheet.merged_cell_ranges if self._has_merges else ():
            merges[top] += [(column, bottom)] if column == right else []
        merged: dict[int, tuple[int, str]] = {}
        columns = self._grid.columns[sheet.start[1] : sheet.start[1] + sheet.width]
        rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
        for row, values in zip(self._grid.rows, rows, strict=False):
            if values.count("") == len(values):
                continue
            cells = {column: self._text(one) for column, one in zip(columns, values, strict=True) if one != ""}
            merged = {column: merge for column, merge in merged.items() if merge[0] >= row}
            merged |= {column: (bottom, cells[column]) for column, bottom in merges.get(row, ()) if column in cells}
            yield row + 1, self._laid_out({column: text for column, (_, text) in merged.items()} | cells, columns[0])

    def _laid_out(self, cells: dict[int, str], first: int) -> list[str]:
        """Whatever lies past the last column allowed is shown by one cell there."""
        placed = {min(column - first, self._allowed["columns"]): text for column, text in cells.items()}
        row = [placed.get(position, "") for position in range(max(placed) + 1)]
        self._spend("cells", len(row))
        self._spend("text", sum(map(len, row)))
        return row

    def _text(self, value: object) -> str:
        if isinstance(value, str):
            return value[: self._allowed["longest"] + 1]
        if isinstance(value, float):
            if abs(value) >= EXACT_BELOW:
                return str(int(value)) if abs(value) < 10 * EXACT_BELOW else f"{value:.5E}"
            return format(Decimal(f"{value:.15g}"), "f")
        if isinstance(value, datetime) and value.time() == time.min:
            return value.date().isoformat()
        return value.value if isinstance(value, CellError) else str(value)

    def _spend(self, what: str, amount: int) -> None:
        self._left[what] -= amount
        if self._left[what] < 0:
            raise Refusal(what)


def main() -> None:
    allowed = json.loads(sys.argv[1])
    # No core file either: it would hold the workbook's card numbers.
    caps = {resource.RLIMIT_AS: allowed["memory"], resource.RLIMIT_CPU: allowed["seconds"], resource.RLIMIT_CORE: 0}
    for kind, cap in caps.items():
        with suppress(ValueError):  # a lower limit is in force, or the system has none of this kind
            resource.setrlimit(kind, (cap, cap))
    try:
        answer = Reader(allowed).read(sys.stdin.buffer.read())
    except Refusal as refusal:
        answer = {"refusal": str(refusal)}
    except PasswordError:
        answer = {"refusal": "password"}
    except (MemoryError, CalamineError) as error:
        answer = {"refusal": "demanding" if isinstance(error, MemoryError) or "limit" in str(error) else "damaged"}
    except Exception:  # whatever zip and zlib raise
        answer = {"refusal": "damaged"}
    sys.stdout.buffer.write(json.dumps(answer, ensure_ascii=False, separators=(",", ":")).encode(errors="replace"))


if __name__ == "__main__":
    main()
