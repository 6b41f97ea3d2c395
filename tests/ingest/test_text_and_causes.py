"""Encodings, and refusals that name their true cause."""

import math

import pytest
from pydantic import ValidationError

from service.ingest.readers import describe_file
from service.ingest.schemas import Hints
from tests.support.logs import HEADER, ROWS, as_csv, as_xlsx, with_sheet


def log_of(station, encoding):
    return as_csv([HEADER, ["B1", station, 300, 50, 4]], encoding=encoding)


@pytest.mark.parametrize(
    ("station", "named", "used"),
    [
        ("Szkoła Łąka", "windows-1250", "cp1250"),
        ("Şişli Dağı", "Windows-1254", "cp1254"),
        ("Школа", "cp1251", "cp1251"),
        ("学校", "GBK", "gbk"),
        ("학교", "euc-kr", "euc_kr"),
        ("École", "utf-8-sig", "utf-8"),
    ],
)
def test_a_named_encoding_is_used_and_reported(read, station, named, used):
    intake = read(log_of(station, named), encoding=named)
    assert (intake.entries.station, intake.part.encoding, intake.warnings) == ([station], used, [])


def test_a_code_page_that_was_assumed_is_announced_with_a_sample(read, refusal):
    (warning,) = read(log_of("Szkoła", "cp1250")).warnings
    assert warning.code == "assumed_encoding"
    assert "'Szko³a'" in warning.message
    asked = refusal("Odległość;Ładunek;PPV (mm/s)\n300;50;4\n".encode("cp1250"))
    assert "send its `encoding`" in asked.message
    assert not read(log_of("Szkoła", "utf-8")).warnings


def test_a_wrong_or_unknown_encoding_is_refused(refusal):
    assert "'utf-8'" in refusal(log_of("Szkoła", "cp1250"), encoding="utf8").message
    for name in ("klingon", "base64", "a\0"):
        with pytest.raises(ValidationError, match="text encoding"):
            Hints(encoding=name)


SAMPLES = "".join(f"{n / 1024},{math.sin(n)},{math.cos(n)},{math.sin(2 * n)}\n" for n in range(40))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("<html><body><table>\n<tr><td>Distance</td></tr>", "HTML"),
        ("\n<TABLE border=1><TR><TD>1,2,3".encode("utf-16"), "HTML"),
        ('<?xml version="1.0"?>\n<Workbook xmlns="urn:schemas">', "XML"),
        (b"%PDF-1.7\n\xe2\xe3\xcf\xd3", "PDF"),
        ('{"records": [{"distance_m": 300, "charge_kg": 50}]}', "JSON"),
        (f"Time (s),Tran (mm/s),Vert (mm/s),Long (mm/s)\n{SAMPLES}", "waveform"),
        (f"t,x,y,z\n{SAMPLES}", "waveform"),
        ('"Tran PPV : 1 mm/s"\n"Vert PPV : 2 mm/s"\n"Long PPV : 1 mm/s"\n', "waveform"),
    ],
    ids=lambda value: value if len(value) < 10 else "",
)
def test_a_file_of_another_kind_is_named(refusal, content, cause):
    assert cause in refusal(content).message


def test_formulas_with_no_saved_value(read, refusal):
    rows = [[*row[:3], "=25*2", row[4]] for row in ROWS]
    assert refusal(as_xlsx([HEADER, *rows])).code == "formulas_not_calculated"
    reasons = read(as_xlsx([["Log"], [], HEADER, ROWS[0], rows[1]])).entries.reason
    assert reasons == [None, "The charge per delay is a formula that was saved without its value."]


def test_formulas_saved_as_zero_or_with_their_value(read, refusal):
    def saved_as(value):
        cell = b"<f>25*2</f><v>%d</v>" % value
        rows = [HEADER, [*ROWS[0][:3], 7777, 4]]
        return with_sheet(lambda xml: xml.replace(b"<v>7777</v>", cell), rows)

    assert refusal(saved_as(0)).code == "formulas_not_calculated"
    assert read(saved_as(50)).entries.charge_kg == [50]


def test_one_distance_with_three_decimals_among_whole_ones(read):
    log = "distance_m,charge_kg,ppv_mm_s\n785,50,4.5\n312.625,50,6.5\n"
    assert read(log).entries.distance_m == [785, 312.625]


def test_an_outline_needs_no_answers():
    book = as_xlsx([["Shot", "Q", "W", "Dist", "PPV"], ["B1", 1, 2.5]], Notes=[["none"]])
    outline = describe_file(book, Hints())
    assert (outline.sheets, outline.headers[1:3]) == (["Log", "Notes"], ["Q", "W"])
    assert outline.rows == [["B1", "1", "2.5", "", ""]]
    assert describe_file(as_xlsx([HEADER, *ROWS], More=[HEADER, *ROWS]), Hints()).headers == []
