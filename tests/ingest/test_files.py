"""Hostile and huge files, read as the service reads them."""

import struct

import pytest

from service.core.errors import Refusal
from service.ingest import files
from service.ingest.limits import MAX_FILE_BYTES, MAX_ROWS
from service.ingest.readers import read_log
from service.ingest.schemas import Hints
from tests.support.logs import HEADER, ROWS, as_xlsx, with_sheet


def with_stray_cell(column, row):
    cell = f'<row r="{row}"><c r="{column}{row}"><v>1</v></c></row></sheetData>'.encode()
    return with_sheet(lambda xml: xml.replace(b"</sheetData>", cell))


def claiming_size(size):
    content = bytearray(with_sheet(lambda xml: xml))
    struct.pack_into("<I", content, content.rindex(b"PK\x01\x02") + 24, size)
    return bytes(content)


def refused(content):
    with pytest.raises(Refusal) as raised:
        files.read_file(content, Hints())
    return raised.value.code


def test_the_child_process_gives_what_a_direct_read_does():
    book = as_xlsx([[*HEADER, "Date"], *([*row, "2024-03-04"] for row in ROWS)])
    assert files.read_file(book, Hints()) == read_log(book, Hints())


@pytest.mark.parametrize(
    ("make", "code"),
    [
        (lambda: with_stray_cell("XFD", 1_048_576), "too_many_cells"),
        (lambda: with_stray_cell("ZZ", 10_000), "too_many_cells"),
        (lambda: claiming_size(3 * 2**30), "workbook_too_large"),
        (lambda: claiming_size(100), "unreadable_file"),
        (lambda: b"1" * (MAX_FILE_BYTES + 1), "file_too_large"),
    ],
    ids=["opposite corners", "stray cell", "gigabytes", "understated size", "oversized"],
)
def test_hostile_files_are_refused(make, code):
    assert refused(make()) == code


@pytest.mark.parametrize("limit", ["MAX_READER_BYTES", "MAX_READER_SECONDS"])
def test_a_reader_past_its_limit_is_stopped(monkeypatch, limit):
    monkeypatch.setattr(files, limit, 0)
    assert refused(as_xlsx([HEADER, *ROWS])) == "file_too_complex"


@pytest.mark.slow
def test_the_row_limit_is_exact():
    log = b"distance_m,charge_kg,ppv_mm_s\n" + b"300,50,4\n" * MAX_ROWS
    assert len(files.read_file(log, Hints()).entries.line) == MAX_ROWS
    assert refused(log + b"300,50,4\n") == "too_many_rows"
