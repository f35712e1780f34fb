"""The rows of a web page's tables. Many a portal's "Export to Excel" saves such a page as .xls."""

from html.parser import HTMLParser

from apps.core.spreadsheets.limits import MAX_COLUMNS, Limits, TooMuch, UnreadableTable
from apps.core.spreadsheets.tables import Sheet


def sheet(text: str, limits: Limits) -> Sheet:
    """Rows are numbered as a spreadsheet would show them."""
    page = _Page(limits)
    try:
        page.feed(text)
    except AssertionError:  # how the library refuses a malformed declaration
        raise UnreadableTable("This is a web page, and is damaged. Save it as xlsx or CSV.") from None
    page.end_cell()
    return Sheet("", enumerate(page.rows, 1), [])


class _Page(HTMLParser):
    def __init__(self, limits: Limits) -> None:
        super().__init__()
        self.rows: list[list[str]] = [[]]
        self._limits, self._cells_seen, self._has_begun = limits, 0, False
        self._pieces: list[str] | None = None
        self._span = 1, 1
        self._from_above: dict[int, tuple[int, str]] = {}  # by column: the last row that a cell spans, and its text

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "tr":
            self.end_cell()
            self.rows += [[]] if self._has_begun else []
            self._has_begun = True
            if len(self.rows) > 2 * self._limits.rows:
                raise TooMuch(self._limits.rows, "rows")
        elif tag in ("td", "th"):
            self.end_cell()
            self._pieces, self._span = [], (_span(dict(attrs).get("rowspan")), _span(dict(attrs).get("colspan")))
        elif tag in ("br", "p", "div"):
            self.handle_data(" ")

    def handle_endtag(self, tag: str) -> None:
        if tag in ("td", "th", "tr", "table"):
            self.end_cell()

    def handle_data(self, data: str) -> None:
        if self._pieces is not None:
            self._pieces.append(data)

    def end_cell(self) -> None:
        if self._pieces is None:
            return
        row, number, text = self.rows[-1], len(self.rows), " ".join("".join(self._pieces).split())
        before, (down, across), self._pieces = len(row), self._span, None
        while (above := self._from_above.get(len(row))) and above[0] >= number:
            row.append(above[1])
        if down > 1:
            self._from_above[len(row)] = number + down - 1, text
        row += [text, *[""] * (min(across, MAX_COLUMNS) - 1)]
        self._cells_seen += len(row) - before
        if self._cells_seen > self._limits.cells:
            raise TooMuch(self._limits.cells, "cells")


def _span(value: str | None) -> int:
    return int(value) if value and value.isdecimal() and len(value) < 8 else 1
