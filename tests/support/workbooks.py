"""Workbooks in each format, from rows by the name of their sheet."""

import io
import zipfile

import xlwt
from openpyxl import Workbook

ODS = "application/vnd.oasis.opendocument.spreadsheet"


def workbook(sheets, change=lambda book: None):
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    change(book)
    book.save(file := io.BytesIO())
    return file.getvalue()


def old_workbook(sheets, stray=None):
    book = xlwt.Workbook()
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        for down, row in enumerate(rows):
            for across, cell in enumerate(row):
                if cell != "":
                    sheet.write(down, across, cell)
        if stray:
            sheet.write(*stray, "x")
    book.save(file := io.BytesIO())
    return file.getvalue()


def open_workbook(sheets, more_rows=""):
    def table(name, rows):
        lines = "".join(f"<table:table-row>{''.join(map(open_cell, row))}</table:table-row>" for row in rows)
        return f'<table:table table:name="{name}">{lines}{more_rows}</table:table>'

    body = f"<office:body><office:spreadsheet>{''.join(map(table, sheets, sheets.values()))}</office:spreadsheet>"
    content = f"<office:document-content>{body}</office:body></office:document-content>"
    return zipped({"mimetype": ODS, "META-INF/manifest.xml": "<manifest:manifest/>", "content.xml": content})


def open_cell(value):
    if isinstance(value, str):
        return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'
    return f'<table:table-cell office:value-type="float" office:value="{value}"/>'


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def with_parts(content, parts):
    archive = zipfile.ZipFile(io.BytesIO(content))
    return zipped({name: archive.read(name) for name in archive.namelist()} | parts)
