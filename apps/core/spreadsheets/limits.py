from typing import NamedTuple

MAX_FILE_MB = 50
MAX_COLUMNS = 200
MAX_SHEETS = 200
MAX_LINES = 2**21  # empty ones included: twice what a spreadsheet has
LONGEST_CELL = 32_767  # as in a spreadsheet
HEADER_WITHIN_ROWS = 50
TOO_WIDE = f"The file has more than {MAX_COLUMNS} columns. Remove those that are not needed."


class Limits(NamedTuple):
    """For all of a file's sheets together."""

    rows: int = 500_000
    cells: int = 10_000_000
    text_mb: int = MAX_FILE_MB

    @property
    def unpacked_mb(self) -> int:
        return 4 * self.text_mb


class UnreadableTable(Exception):
    """Its message is fit to show once it is redacted."""


class TooMuch(UnreadableTable):
    def __init__(self, limit: int, unit: str) -> None:
        super().__init__(f"The file has more than {limit:,} {unit}. Split it into smaller files.")


class NoHeader(UnreadableTable):
    """Catch it to say which columns were wanted."""

    def __init__(self) -> None:
        super().__init__(f"None of the first {HEADER_WITHIN_ROWS} rows is a header with the columns needed.")
