"""Tables as people save them, and cells that a spreadsheet will leave alone."""

from apps.core.spreadsheets.cells import csv_cell, plain_cell
from apps.core.spreadsheets.files import content_of, parse_tables
from apps.core.spreadsheets.limits import Limits, NoHeader, UnreadableTable
from apps.core.spreadsheets.tables import Book, Layout, Table

__all__ = [
    "Book",
    "Layout",
    "Limits",
    "NoHeader",
    "Table",
    "UnreadableTable",
    "content_of",
    "csv_cell",
    "parse_tables",
    "plain_cell",
]
