"""Random tables, written by other libraries, come back as they went in."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from service.core.errors import Refusal
from service.core.readings import BELOW, EXACT
from tests.support.logs import HEADER, ROWS, as_csv, as_ods, as_xls, as_xlsb, as_xlsx

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)
measures = st.integers(1, 5_000_000).map(lambda hundredths: hundredths / 100)
words = ["École", "Müller", "São João", "Ölweg", "farm,", "north;", '"old"', "O'Neil", "B-7", "a|b"]
names = st.lists(st.sampled_from(words), min_size=1, max_size=3).map(" ".join)
rows = st.tuples(names, names, measures, measures, measures, st.booleans())
tables = st.lists(rows, min_size=1, max_size=12)
orders = st.permutations(range(len(HEADER)))


def written(table, order, spell):
    body = [
        [blast, station, spell(distance), spell(charge), f"<{spell(ppv)}" if low else spell(ppv)]
        for blast, station, distance, charge, ppv, low in table
    ]
    return [[row[column] for column in order] for row in (HEADER, *body)]


def assert_same(entries, table):
    found = (entries.blast_id, entries.station, entries.distance_m, entries.charge_kg)
    assert list(zip(*found, entries.ppv_mm_s, strict=True)) == [row[:5] for row in table]
    assert entries.censoring == [BELOW if row[5] else EXACT for row in table]


@settings(seeded, max_examples=150)
@given(
    table=tables,
    order=orders,
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    marks=st.sampled_from([("", "."), ("", ","), (",", "."), (".", ","), ("\u00a0", ",")]),
)
def test_text_formats(read, table, order, separator, encoding, line_end, marks):
    def spell(number):
        return f"{number:,.2f}".translate({ord(","): marks[0], ord("."): marks[1]})

    content = as_csv(written(table, order, spell), separator, encoding, line_end)
    assert_same(read(content).entries, table)


@pytest.mark.parametrize("write", [as_xlsx, as_xlsb, as_xls, as_ods])
@settings(seeded, max_examples=25)
@given(table=tables, order=orders)
def test_workbooks(read, write, table, order):
    assert_same(read(write(written(table, order, float))).entries, table)


def test_columns_aligned_with_spaces(read):
    entries = read("distance_m  charge_kg  ppv_mm_s\n     310,5        120      4,12\n").entries
    assert (entries.distance_m, entries.charge_kg, entries.ppv_mm_s) == ([310.5], [120], [4.12])


@settings(seeded, max_examples=400)
@given(
    st.lists(st.tuples(st.integers(0, 200), st.text(',;"\n\x00 #<e.-1m(', max_size=4)), max_size=6)
)
def test_damaged_text_is_read_or_refused_but_never_crashes(read, edits):
    text = as_csv([HEADER, *ROWS]).decode()
    for position, inserted in edits:
        text = text[:position] + inserted + text[position + 3 :]
    with suppress(Refusal):
        entries = read(text).entries
        readings = zip(entries.distance_m, entries.charge_kg, entries.ppv_mm_s, strict=True)
        assert all(
            reason or all(v is None or v > 0 for v in row)
            for reason, row in zip(entries.reason, readings, strict=True)
        )
