import io
import zipfile

import pytest
from openpyxl import Workbook

from apps.core.spreadsheets import UnreadableTable, csv_cell, parse_table, plain_cell, workbooks


def table(content, **limits):
    return parse_table(content, lambda cells: "rrn" in cells, **limits)


@pytest.mark.parametrize("value", ["=1+1", "@x", "007", "300712935961", "12E345"])
def test_a_cell_stays_text(value):
    assert csv_cell(value) == f"'{value}"
    assert plain_cell(csv_cell(value)) == value


@pytest.mark.parametrize(("separator", "encoding"), [(",", "utf-8-sig"), (";", "utf-8"), ("\t", "utf-16")])
def test_titles_gaps_and_footers_are_passed_over(separator, encoding):
    found = table("March\r\n\r\nrrn,shop\r\n1,Café\r\n,\r\n2\r\nTotal,2".replace(",", separator).encode(encoding))
    assert (found.rows, found.lines, found.footer_lines) == ([["1", "Café"], ["2", ""]], [4, 6], [7])


def test_a_workbook_gives_numbers_whole():
    book = Workbook()
    for row in (["March"], ["rrn"], [300712935961.0]):
        book.active.append(row)
    book.save(file := io.BytesIO())
    assert table(file.getvalue()).rows == [["300712935961"]]


@pytest.mark.parametrize(
    ("content", "reason"),
    [(b"", "empty"), (b"PK\x03\x04", "damaged"), (b'rrn\n"1\n2\n', "never closed"), (b"rrn\n1\n2\n3", "more than 2")],
)
def test_a_bad_file_says_why(content, reason):
    with pytest.raises(UnreadableTable, match=reason):
        table(content, max_rows=2)


def test_a_zip_bomb_is_refused(monkeypatch):
    monkeypatch.setattr(workbooks, "MAX_UNPACKED_MB", 1)
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", bytes(2**21))
    with pytest.raises(UnreadableTable, match="unpacks"):
        table(file.getvalue())


@pytest.mark.parametrize(
    ("name", "encoding"), [("Café", "utf-8"), ("北京", "utf-8"), ("Müller €", "cp1252"), ("مطعم النخيل", "cp1256")]
)
def test_names_come_back_as_they_were_typed(name, encoding):
    assert table(f"rrn,shop\n1,{name}\n".encode(encoding)).rows[0][1] == name
