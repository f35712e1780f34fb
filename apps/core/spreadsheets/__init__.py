"""Tables as people save them, and cells that a spreadsheet will leave alone."""

from apps.core.spreadsheets.cells import csv_cell, plain_cell
from apps.core.spreadsheets.limits import UnreadableTable
from apps.core.spreadsheets.tables import NoHeader, Table, content_of, parse_table, read_table

__all__ = ["NoHeader", "Table", "UnreadableTable", "content_of", "csv_cell", "parse_table", "plain_cell", "read_table"]
