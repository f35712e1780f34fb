import csv
import io
from datetime import date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.core.spreadsheets import Layout, Limits, UnreadableTable, csv_cell, parse_tables, plain_cell
from tests.support.workbooks import old_workbook, open_workbook, workbook, zipped

LAYOUT = Layout(lambda cells: "rrn" in cells, lambda header, cells: "".join(cells[header.index("rrn") :][:1]).isdigit())


def book(content, **limits):
    return parse_tables(content.encode() if isinstance(content, str) else content, LAYOUT, Limits(**limits))


def rows(content):
    return [row for table in book(content).tables for row in table.rows]


@pytest.mark.parametrize("value", ["=1+1", "@x", "007", "300712935961", "12E345"])
def test_a_cell_stays_text(value):
    assert csv_cell(value) == f"'{value}"
    assert plain_cell(csv_cell(value)) == value


@pytest.mark.parametrize(("separator", "encoding"), [(",", "utf-8-sig"), (";", "utf-8"), ("\t", "utf-16")])
def test_titles_gaps_and_footers_are_passed_over_and_named(separator, encoding):
    text = "March\r\n\r\nrrn,shop\r\n1,Café\r\n,\r\nrrn,shop\r\n2\r\nTotal,2"
    [table], notes = book(text.replace(",", separator).encode(encoding))
    assert (table.rows, table.lines) == ([["1", "Café"], ["2", ""]], [4, 7])
    assert [note.partition(": ")[2] for note in notes] == ["line 1.", "line 6.", "line 8."]


@pytest.mark.parametrize(
    "footer",
    [",,30.75", "Total Amount,,30.75", "No. of records,2,", "Prepared by:,Ada,", "End of report", "---,---,---"],
)
def test_a_footer_is_no_row(footer):
    found = book(f"rrn,shop,amount\n1,a,10.50\n2,b,20.25\n{footer}")
    assert (found.row_count, found.notes[0][-7:]) == (2, "line 4.")


@pytest.mark.parametrize("last", ["Total,3,", "Total Fitness,3,9.00", ",,31.00", "b,TBC,"])
def test_a_last_row_is_no_footer(last):
    assert book(f"shop,rrn,amount\na,1,10.50\nb,2,20.25\n{last}").row_count == 3


def test_a_table_under_another_has_its_own_columns():
    first, second = book("rrn,amount\n1,5\n\namount,shop,rrn\n6,b,2").tables
    assert (first.rows, second.header, second.lines) == ([["1", "5"]], ["amount", "shop", "rrn"], [5])


@pytest.mark.parametrize("third", ['said "no"', 'a 5 inch screen"', "nothing", '"quoted, properly"'])
def test_a_stray_quotation_mark_swallows_no_row(third):
    found = book(f'rrn,note\n1,"customer says\n2,called\n3,{third}\n4,open\n')
    assert [row[0] for row in found.tables[0].rows] == ["1", "2", "3", "4"]
    assert found.notes == ["A stray quotation mark on line 2 was read as plain text."]


@given(st.lists(st.text('ab ,;"\n', max_size=8).map(lambda note: f"x{note}"), min_size=1, max_size=4), st.booleans())
def test_what_is_quoted_properly_comes_back_as_written(notes, is_note_first):
    written = [[str(number), note][:: -1 if is_note_first else 1] for number, note in enumerate(notes)]
    csv.writer(text := io.StringIO()).writerows([["note", "rrn"] if is_note_first else ["rrn", "note"], *written])
    assert rows(text.getvalue()) == written


@pytest.mark.parametrize("saved", [workbook, old_workbook, open_workbook])
def test_every_sheet_is_read_or_named(saved):
    sheets = {
        "Cover": [["Hello"]],
        "Visa": [["March"], ["rrn"], [300712935961.0]],
        "Amex": [["n", "rrn"], [0.1 + 0.2, 7]],
    }
    tables, notes = book(saved(sheets))
    assert [(table.sheet, table.rows, table.lines) for table in tables] == [
        ("Visa", [["300712935961"]], [3]),
        ("Amex", [["0.3", "7"]], [2]),
    ]
    assert notes[0] == 'The sheet "Cover" has no header with the columns needed, so its rows were not read (1 in all).'


def test_closing_the_gap_to_a_stray_cell_moves_no_other():
    table = [["rrn", "", "a", "b", "c"], [], [7, "", 1, 2, 3], [8, "", "x", 2.5, 4]]
    xlsx = workbook({"Sheet": table}, lambda saved: saved["Sheet"].cell(60_000, 256, "x"))
    for content in (xlsx, old_workbook({"Sheet": table}, (59_999, 255))):
        [found], [note] = book(content)
        assert (found.rows, found.lines) == ([["7", "", "1", "2", "3"], ["8", "", "x", "2.5", "4"]], [3, 4])
        assert note.endswith("line 60000.")


def test_what_a_workbook_hides_merges_or_never_worked_out():
    def change(saved):
        saved["Old"].sheet_state = "hidden"
        saved["New"].merge_cells("C4:C5")

    new = [[], [], [None, "rrn", "day"], [None, 1, date(2031, 3, 10)], [None, 2], [None, "=B5+1"], [None, "#REF!"]]
    new += [[None, 5, datetime.fromisoformat("2031-03-10 14:05")]]
    [table], notes = book(workbook({"New": new, "Old": [["rrn"], [9]]}, change))
    assert table.rows == [["1", "2031-03-10"], ["2", "2031-03-10"], ["#REF!", ""], ["5", "2031-03-10 14:05:00"]]
    assert table.lines == [4, 5, 7, 8]
    assert ("no saved value" in notes[0], '"Old" is hidden' in notes[1]) == (True, True)


def test_a_web_page_saved_as_a_workbook():
    page = "<html><table><tr><td colspan=2>March<tr><th>shop<th>rrn<tr><td rowspan=2>A &amp; B<td><b>1</b><tr><td>2"
    assert rows(page) == [["A & B", "1"], ["A & B", "2"]]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (b"PK\x03\x04", "damaged"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "damaged"),
        (zipped({"disputes.csv": "rrn\n1"}), "zip archive"),
        (b"%PDF-1.7", "PDF"),
        (b"<?xml version='1.0'?><Workbook/>", "XML"),
        (b"rrn\n1\n2\n3", "more than 2 rows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_says_why(content, reason):
    with pytest.raises(UnreadableTable, match=reason):
        book(content, rows=2)


@pytest.mark.parametrize(
    ("name", "encoding"), [("Café", "utf-8"), ("北京", "utf-8"), ("Müller €", "cp1252"), ("مطعم النخيل", "cp1256")]
)
def test_names_come_back_as_they_were_typed(name, encoding):
    assert rows(f"rrn,shop\n1,{name}\n".encode(encoding))[0][1] == name
