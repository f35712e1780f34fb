"""An answer's rows as files for a spreadsheet."""

from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from io import BytesIO
from typing import Any

from apps.core import wording
from apps.queries.answers import Cell, Column
from apps.queries.datasets import Type

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def as_xlsx(columns: Sequence[Column], rows: Sequence[Sequence[Cell]]) -> bytes:
    """Figures and times are typed. Text is marked as text, so that none of it is ever a formula."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    def text(value: object) -> Any:
        cell = WriteOnlyCell(sheet, wording.printable(str(value)))
        cell.data_type = "s"
        return cell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Answer")
    sheet.freeze_panes = "A2"
    sheet.append([text(column.label) for column in columns])
    for row in rows:
        typed = (_typed(column.type, value) for column, value in zip(columns, row, strict=True))
        sheet.append([text(value) if isinstance(value, str) else value for value in typed])
    book.save(file := BytesIO())
    return file.getvalue()


def _typed(kind: Type, value: Cell) -> object:
    if isinstance(value, str) and kind is Type.MONEY:
        return Decimal(value)
    if isinstance(value, str) and kind is Type.TIME:
        return datetime.fromisoformat(value).replace(tzinfo=None)  # business time; a sheet holds no zones
    return date.fromisoformat(value) if isinstance(value, str) and kind is Type.DAY else value
