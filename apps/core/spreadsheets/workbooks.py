"""A workbook's sheets as rows of text, read in a process of their own.

A few kilobytes of workbook can ask its reader for gigabytes, in more ways than can be looked for beforehand, and
calamine aborts when it cannot have them. So `workbook_reader` runs under the system's limits, and only it can die.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from threading import BoundedSemaphore

from apps.core.spreadsheets.limits import LONGEST_CELL, MAX_COLUMNS, MAX_SHEETS, Limits, TooMuch, UnreadableTable
from apps.core.spreadsheets.tables import Sheet

SIGNATURES = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"  # of xlsx and ods, and of xls
READER, ROOT = "apps.core.spreadsheets.workbook_reader", Path(__file__).parents[3]
MEMORY_MB = 400
SECONDS_FOR_A_TEXT_MB = 2
READERS_AT_ONCE = BoundedSemaphore(2)

TOO_DEMANDING = (
    "The workbook is damaged, or takes more memory or time to open than is allowed. "
    "Copy its table to a new workbook, or save it as CSV."
)
REFUSALS = {
    "password": "The workbook has a password. Save it without one.",
    "damaged": "The file is not an xlsx, xls or ods workbook, or is damaged. Save it again as xlsx or CSV.",
    "archive": "This is a zip archive or a document, not a workbook. Send the xlsx or CSV file itself.",
    "demanding": TOO_DEMANDING,
}


def sheets(content: bytes, limits: Limits) -> Iterator[Sheet]:
    """A formula gives the value that was saved with it."""
    allowed = {
        "memory": MEMORY_MB << 20,
        "seconds": SECONDS_FOR_A_TEXT_MB * limits.text_mb,
        "unpacked": limits.unpacked_mb << 20,
        "text": limits.text_mb << 20,
        "cells": limits.cells,
        "sheets": MAX_SHEETS,
        "columns": MAX_COLUMNS,
        "longest": LONGEST_CELL,
    }
    book = json.loads(_read(content, allowed))
    if refusal := book.get("refusal"):
        raise _refused(refusal, limits)
    notes = []
    if book["unsaved"]:
        notes.append(
            f"Formulas with no saved value were read as empty cells ({book['unsaved']:,} in all), so rows may be "
            "missing. Open the workbook in a spreadsheet and save it again."
        )
    for name, is_hidden, rows in book["sheets"]:
        yield Sheet(name if len(book["sheets"]) > 1 else "", iter(rows), notes, is_hidden)
        notes = []


def _read(content: bytes, allowed: dict[str, int]) -> bytes:
    command = [sys.executable, "-m", READER, json.dumps(allowed)]
    try:
        with READERS_AT_ONCE:
            waited = 4 * allowed["seconds"]  # its own limit is on processor time, which a busy host stretches
            return subprocess.run(
                command, input=content, cwd=ROOT, capture_output=True, timeout=waited, check=True
            ).stdout
    except subprocess.SubprocessError:
        raise UnreadableTable(TOO_DEMANDING) from None


def _refused(refusal: str, limits: Limits) -> UnreadableTable:
    if refusal == "unpacked":
        return UnreadableTable(f"The workbook unpacks to more than {limits.unpacked_mb} MB. Split it, or save as CSV.")
    passed = {
        "text": (limits.text_mb, "MB of text"),
        "cells": (limits.cells, "cells"),
        "sheets": (MAX_SHEETS, "sheets"),
    }
    return TooMuch(*passed[refusal]) if refusal in passed else UnreadableTable(REFUSALS[refusal])
