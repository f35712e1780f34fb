MAX_FILE_MB = 50
MAX_UNPACKED_MB = 200
MAX_ROWS = 500_000
MAX_CELLS = 10_000_000
HEADER_WITHIN_ROWS = 50


class UnreadableTable(Exception):
    """Its message is fit to show, and quotes nothing from the file."""


class TooManyRows(UnreadableTable):
    def __init__(self, max_rows: int) -> None:
        super().__init__(f"The file has more than {max_rows:,} rows. Split it into smaller files.")
