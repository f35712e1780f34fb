"""Tells a file's format by its content, never by its name, and finds its tables."""

import re
from collections.abc import Iterable
from pathlib import Path

from apps.core.spreadsheets import delimited, web_pages, workbooks
from apps.core.spreadsheets.limits import MAX_FILE_MB, Limits, UnreadableTable
from apps.core.spreadsheets.tables import Book, Layout, Sheet, book_of

# Left to choose among all, the library takes short UTF-8 for one of many rare code pages.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252", "cp1256"]
SAVE_AGAIN = "Save it as xlsx or as UTF-8 CSV."
MARKUP = re.compile(r"\s*(?:<[!?a-z]|MIME-Version:)", re.IGNORECASE)
HTML_TABLE = re.compile(r"<t[dh][\s>]", re.IGNORECASE)


def content_of(path: Path) -> bytes:
    """One byte past the limit at most, by which `parse_tables` knows to refuse it."""
    try:
        with path.open("rb") as file:
            return file.read(MAX_FILE_MB * 2**20 + 1)
    except OSError as error:
        raise UnreadableTable(f"{path} cannot be read: {error.strerror}.") from None


def parse_tables(content: bytes, layout: Layout, limits: Limits) -> Book:
    if len(content) > MAX_FILE_MB * 2**20:
        raise UnreadableTable(f"The file is larger than {MAX_FILE_MB} MB. Split it into smaller files.")
    if not content.strip():
        raise UnreadableTable("The file is empty.")
    return book_of(_sheets(content, layout, limits), layout, limits)


def _sheets(content: bytes, layout: Layout, limits: Limits) -> Iterable[Sheet]:
    if content.startswith(workbooks.SIGNATURES):
        return workbooks.sheets(content, limits)
    if content.startswith(b"%PDF"):
        raise UnreadableTable("This is a PDF. Export its table as xlsx or CSV from the system that made it.")
    text = _decoded(content)
    if not MARKUP.match(text):
        return [delimited.sheet(text, layout)]
    if text.lstrip().startswith("<") and HTML_TABLE.search(text):
        return [web_pages.sheet(text, limits)]
    raise UnreadableTable(f"This is XML or a web page, with no table that can be read. {SAVE_AGAIN}")


def _decoded(content: bytes) -> str:
    from charset_normalizer import from_bytes

    if (text := from_bytes(content, cp_isolation=ENCODINGS).best()) is None:
        raise UnreadableTable(f"The file is neither CSV text nor a workbook. {SAVE_AGAIN}")
    return str(text).rstrip("\x1a\0")  # the end-of-file mark and padding of older systems
