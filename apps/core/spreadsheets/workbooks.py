"""An xlsx workbook's sheets as rows of text."""

import io
import warnings
import zipfile
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from datetime import datetime, time
from typing import Any

from openpyxl import load_workbook

from apps.core.spreadsheets.limits import MAX_CELLS, MAX_UNPACKED_MB, UnreadableTable

EXACT_BELOW = 1e15  # a spreadsheet keeps fifteen digits


def sheets(content: bytes) -> Generator[Iterator[tuple[int, list[str]]]]:
    """Of each visible sheet, the rows with their numbers. A formula gives the value that was saved with it."""
    with _explaining_damage():
        # zipfile reads no more of a member than the size that it declares.
        if sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist()) > MAX_UNPACKED_MB << 20:
            raise UnreadableTable(f"The workbook unpacks to more than {MAX_UNPACKED_MB} MB. Split it, or save as CSV.")
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which we do not read
            workbook = load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
    with closing(workbook):
        yield from (_rows(sheet) for sheet in workbook.worksheets if sheet.sheet_state == "visible")


def _rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # some programs save a wrong size, which would cut rows off
    cells = 0
    with _explaining_damage():
        for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
            cells += len(values) or 1
            if cells > MAX_CELLS:
                raise UnreadableTable(f"The sheet has more than {MAX_CELLS:,} cells. Split it into smaller files.")
            yield number, [_text(value) for value in values]


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < EXACT_BELOW:
        return str(int(value))
    if isinstance(value, datetime) and value.time() == time.min:
        return value.date().isoformat()
    return "" if value is None else str(value)


@contextmanager
def _explaining_damage() -> Iterator[None]:
    try:
        yield
    except UnreadableTable:
        raise
    except Exception:  # openpyxl lets through whatever zip, zlib and XML raise
        raise UnreadableTable(
            "The file is not an xlsx workbook, or is damaged. Save it again as xlsx or CSV."
        ) from None
