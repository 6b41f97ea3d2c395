"""Small monitoring logs, written in each file format."""

import csv
import io
import struct
import zipfile

import openpyxl
import xlwt
from odf import opendocument, table, text

HEADER = ["Blast ID", "Station", "Distance (m)", "Charge per delay (kg)", "PPV (mm/s)"]
ROWS = [
    ["B1", "École", 310.5, 120, 4.12],
    ["B1", "Farm", 1250, 120, 0.61],
    ["B2", "École", 280, 1050.5, 21.5],
    ["B2", "Farm", 1190.25, 1050.5, 2.375],
    ["B3", "École", 450, 85, 1.9],
    ["B4", "École", 150, 200, 17.2],
]


def as_csv(rows, separator=",", encoding="utf-8", line_end="\n"):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, lineterminator=line_end).writerows(rows)
    return out.getvalue().encode(encoding)


def as_xlsx(rows, *, merge=(), **further_sheets):
    book = openpyxl.Workbook()
    book.active.title = "Log"
    for name, sheet_rows in {"Log": rows, **further_sheets}.items():
        sheet = book[name] if name in book else book.create_sheet(name)
        for row in sheet_rows:
            sheet.append(row)
    for cells in merge:
        book.active.merge_cells(cells)
    return saved(book.save)


def as_xls(rows):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Log")
    for line, row in enumerate(rows):
        for column, cell in enumerate(row):
            sheet.write(line, column, cell)
    return saved(book.save)


def as_ods(rows):
    book = opendocument.OpenDocumentSpreadsheet()
    sheet = table.Table(name="Log")
    for row in rows:
        sheet.addElement(line := table.TableRow())
        for value in row:
            if isinstance(value, str):
                cell = table.TableCell(valuetype="string")
                cell.addElement(text.P(text=value))
            else:
                cell = table.TableCell(valuetype="float", value=value)
            line.addElement(cell)
    book.spreadsheet.addElement(sheet)
    return saved(book.write)


def as_xlsb(rows):
    """For want of a library that writes it: the fewest records that make a sheet."""

    def record(kind, body=b""):
        kind_bytes = [kind] if kind < 128 else [kind & 127 | 128, kind >> 7]
        return bytes([*kind_bytes, len(body) & 127 | 128, len(body) >> 7]) + body

    def wide(string):
        return struct.pack("<I", len(string)) + string.encode("utf-16-le")

    def cell(column, value):
        place = struct.pack("<II", column, 0)
        is_text = isinstance(value, str)
        return (
            record(6, place + wide(value))
            if is_text
            else record(5, place + struct.pack("<d", value))
        )

    sheet = [record(129), record(148, struct.pack("<4I", 0, len(rows) - 1, 0, len(rows[0]) - 1))]
    sheet.append(record(145))
    for line, row in enumerate(rows):
        sheet += [record(0, struct.pack("<I21x", line)), *map(cell, range(len(row)), row)]
    listing = record(156, struct.pack("<II", 0, 1) + wide("rId1") + wide("Log"))
    relation = '<Relationships><Relationship Id="rId1" Type="{}" Target="{}"/></Relationships>'
    types = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/"
    members = {
        "_rels/.rels": relation.format(types + "officeDocument", "xl/workbook.bin"),
        "xl/_rels/workbook.bin.rels": relation.format(types + "worksheet", "worksheets/sheet1.bin"),
        "xl/workbook.bin": record(131) + record(143) + listing + record(144) + record(132),
        "xl/worksheets/sheet1.bin": b"".join([*sheet, record(146), record(130)]),
    }
    return as_zip(members)


def as_zip(members):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def saved(save):
    save(out := io.BytesIO())
    return out.getvalue()


def with_sheet(change, rows=(HEADER, *ROWS)):
    """An xlsx workbook, with its sheet's XML changed and packed last."""
    sheet = "xl/worksheets/sheet1.xml"
    with zipfile.ZipFile(io.BytesIO(as_xlsx(rows))) as source:
        members = {name: source.read(name) for name in source.namelist()}
    members[sheet] = change(members.pop(sheet))
    return as_zip(members)
