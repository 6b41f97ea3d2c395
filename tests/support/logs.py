"""Small monitoring logs, written in each file format."""

import csv
import io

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


def saved(save):
    save(out := io.BytesIO())
    return out.getvalue()
