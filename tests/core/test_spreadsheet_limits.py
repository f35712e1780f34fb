"""Small files that ask for much. They are read in a process whose memory and processor time are capped."""

import json
import subprocess
import sys

import pytest

from apps.domains.payments.disputes.uploads import LARGEST_BYTES, LIMITS
from tests.support.workbooks import old_workbook, open_cell, open_workbook, with_parts, workbook, zipped

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Other systems do not enforce the cap on memory.")

PROGRAM = """
import json, pathlib, resource, sys
from apps.core.spreadsheets import Layout, Limits, UnreadableTable, parse_tables, workbooks
workbooks.MEMORY_MB = 150
resource.setrlimit(resource.RLIMIT_AS, (250 << 20, resource.RLIM_INFINITY))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
layout, said = Layout(lambda cells: "rrn" in cells, lambda header, cells: cells[0].isdigit()), {}
for path in pathlib.Path(sys.argv[1]).iterdir():
    try:
        book = parse_tables(path.read_bytes(), layout, Limits(*json.loads(sys.argv[2])))
        said[path.name] = " ".join([f"{book.row_count} rows of {len(book.tables[0].header)}.", *book.notes])
    except UnreadableTable as error:
        said[path.name] = str(error)
print(json.dumps(said))
"""
TABLE = {"Sheet": [["rrn", "note"], *[[number, "a"] for number in range(1000)]]}
SHEET, STRINGS = "xl/worksheets/sheet1.xml", "xl/sharedStrings.xml"
FAR_IN_ODS = (
    '<table:table-row table:number-rows-repeated="1047000"><table:table-cell table:number-columns-repeated="16384"/>'
    '</table:table-row><table:table-row><table:table-cell table:number-columns-repeated="16383"/>'
    f"{open_cell('x')}</table:table-row>"
)
REPEATED_IN_ODS = (
    '<table:table-row table:number-rows-repeated="1000000"><table:table-cell office:value-type="float" '
    'office:value="1" table:number-columns-repeated="90"/></table:table-row>'
)


def with_stray(place):
    return workbook(TABLE, lambda book: book["Sheet"].__setitem__(place, "x"))


def with_cells(cells, strings="<sst/>", after=""):
    header = '<row><c t="inlineStr"><is><t>rrn</t></is></c></row>'
    sheet = f"<worksheet><sheetData>{header}{cells}</sheetData>{after}</worksheet>"
    return with_parts(workbook({"Sheet": []}), {SHEET: sheet, STRINGS: strings})


def with_one_string(length, times):
    return with_cells('<row><c t="s"><v>0</v></c></row>' * times, f"<sst><si><t>{'a' * length}</t></si></sst>")


ONE_ROW = "<row><c><v>1</v></c></row>"
STRAY = "1000 rows of 2. A stray cell, far to the right of the table, was left out: line"
CASES = {
    "XFD1": (lambda: with_stray("XFD1"), f"{STRAY} 1."),
    "XFD500": (lambda: with_stray("XFD500"), f"{STRAY} 500."),
    "XFD1048576": (lambda: with_stray("XFD1048576"), f"{STRAY} 1048576."),
    "IV65536 in xls": (lambda: old_workbook(TABLE, (65535, 255)), f"{STRAY} 65536."),
    "last cell in ods": (lambda: open_workbook(TABLE, FAR_IN_ODS), STRAY),
    "stray in CSV": (lambda: f"rrn,note{',' * 30_000}x\n" + "1,a\n" * 1000, f"{STRAY} 1."),
    "repeats in ods": (lambda: open_workbook(TABLE, REPEATED_IN_ODS), "more memory or time"),
    "zip bomb": (lambda: zipped({SHEET: bytes(33 << 20)}), "unpacks to more than 32 MB"),
    "one string often": (lambda: with_one_string(30_000, 500), "more than 8 MB of text"),
    "one string very often": (lambda: with_one_string(2**20, 10_000), "more memory or time"),
    "one huge string": (lambda: with_one_string(20 << 20, 1), "1 rows of 1. A cell of more than 32,767 characters"),
    "false count of strings": (lambda: with_cells(ONE_ROW, '<sst uniqueCount="4000000000"></sst>'), ""),
    "whole sheet merged": (
        lambda: with_cells(ONE_ROW, after='<mergeCells><mergeCell ref="A2:XFD1048576"/></mergeCells>'),
        "1 rows of 1.",
    ),
    "30,000 columns": (lambda: "rrn" + ",a" * 30_000 + "\n1" * 19_000, "more than 200 columns"),
    "a row of 30,000 cells": (lambda: "rrn\n" + '"1",' * 30_000, "more than 200 columns"),
    "wide and empty": (lambda: "rrn" + ",a" * 199 + "\n1" * 19_000, "more than 1,000,000 cells"),
    "one huge cell": (lambda: f'rrn,note\n1,"{"a" * 1_900_000}"\n2,b', "2 rows of 2. A cell of more than 32,767"),
    "open quotation marks": (lambda: "rrn,note\n" + '1,a","\n' * 2000, "2000 rows of 2. A stray quotation mark"),
    "a page for each row": (lambda: "rrn,note\n,5.50\n,1.25\n" * 9000, "18000 rows of 2."),
    "spans in a page": (lambda: "<table><tr><td>rrn" + "<tr><td colspan=9999999>1" * 9000, "1,000,000 cells"),
}


@pytest.fixture(scope="module")
def said(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demanding")
    for name, (make, _) in CASES.items():
        content = made.encode() if isinstance(made := make(), str) else made
        assert len(content) <= LARGEST_BYTES
        (folder / name).write_bytes(content)
    command = [sys.executable, "-c", PROGRAM, folder, json.dumps(LIMITS)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=300).stdout)


def test_each_is_read_or_refused_within_the_caps(said):
    assert {name: text for name, text in said.items() if CASES[name][1] not in text} == {}
    assert said.keys() == CASES.keys()
