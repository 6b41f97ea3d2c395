"""Rows of statistics that nobody labelled."""

import statistics

import pytest

from tests.support.logs import HEADER, ROWS, as_csv, as_xlsx

COLUMNS = list(zip(*ROWS, strict=True))[2:]
BLOCK = [min, max, statistics.mean, statistics.median, statistics.stdev]


def summary(function, label="", columns=COLUMNS):
    return [label, "", *(round(function(column), 2) for column in columns)]


@pytest.mark.parametrize("write", [as_csv, as_xlsx])
@pytest.mark.parametrize("functions", [BLOCK, [sum], [max], [statistics.pstdev]])
def test_statistics_below_the_readings_are_skipped(read, write, functions):
    intake = read(write([HEADER, *ROWS, *map(summary, functions)]))
    assert intake.entries.line == [2, 3, 4, 5, 6, 7]
    assert intake.part.skipped_lines == {"summary": list(range(8, 8 + len(functions)))}
    assert intake.warnings[0].code == "lines_skipped"


def test_above_the_readings_and_with_no_column_of_labels(read):
    rows = [HEADER, *map(summary, BLOCK), *ROWS]
    assert read(as_csv([row[2:] for row in rows])).entries.line == [7, 8, 9, 10, 11, 12]


def test_under_labels_in_an_unknown_language(read):
    rows = [HEADER, *ROWS, summary(min, "Pienin"), summary(max, "Suurin")]
    assert read(as_csv(rows)).part.skipped_lines == {"summary": [8, 9]}


def test_beside_a_row_whose_label_is_known(read):
    rows = [HEADER, *ROWS, summary(statistics.mean, "Mean"), summary(statistics.stdev, "Spread")]
    assert read(as_csv(rows)).part.skipped_lines == {"summary": [8, 9]}


def test_after_each_section(read):
    mean = summary(statistics.mean, columns=[column[:3] for column in COLUMNS])
    assert read(as_csv([HEADER, *ROWS[:3], mean, *ROWS[3:]])).part.skipped_lines == {"summary": [5]}


@pytest.mark.parametrize(
    "last",
    [
        ["B5", "Farm", *summary(statistics.mean)[2:]],
        ["", "", 150, 85, 17.2],
        ["", "", *ROWS[0][2:]],
    ],
    ids=["labelled as a reading", "extreme in two columns", "a copy"],
)
def test_readings_that_resemble_them_are_kept(read, last):
    assert len(read(as_csv([HEADER, *ROWS, last])).entries.line) == 7


def test_a_copy_of_the_middle_row_is_no_median(read):
    rows = [[100 * n, 10 * n, 12 - n] for n in (1, 2, 3, 4, 5, 3)]
    assert len(read(as_csv([HEADER[2:], *rows])).entries.line) == 6
