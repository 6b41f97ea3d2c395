"""Censoring, however it is written."""

import pytest

from service.core.readings import ABOVE, BELOW, EXACT


def log(header, *marks, ppvs=(0.5, 3, 30)):
    rows = (f"300;50;{ppv};{mark}" for ppv, mark in zip(ppvs, marks, strict=True))
    return "\n".join([f"distance_m;charge_kg;ppv_mm_s;{header}", *rows])


@pytest.mark.parametrize(
    ("cell", "level", "censoring"),
    [
        ("ND<2", 2, BELOW),
        ("N.D. (<0.5)", 0.5, BELOW),
        ("NT (0.5)", 0.5, BELOW),
        ("<0.5 (no trigger)", 0.5, BELOW),
        ("<0.5 NT", 0.5, BELOW),
        ("less than 0.05 in/s", 1.27, BELOW),
        ("Below trigger level of 2", None, EXACT),
        ("over 31.7", 31.7, ABOVE),
        ("OL>254", 254, ABOVE),
        ("ND>2", None, EXACT),
        ("about 2", None, EXACT),
    ],
)
def test_words_beside_a_level(read, cell, level, censoring):
    entries = read(f"distance_m;charge_kg;ppv_mm_s\n300;50;{cell}").entries
    assert (entries.ppv_mm_s, entries.censoring) == ([pytest.approx(level)], [censoring])
    assert (entries.reason[0] is None) == (level is not None)


@pytest.mark.parametrize(
    "column",
    [
        "censoring|below||above",
        "Censored|yes|no|yes",
        "cens|-1|0|1",
        "Qualifier|<|=|>",
        "|<||>",
        "Remarks|Did not trigger, set at 0.5|wet holes|Geophone overloaded",
        "PPV flag|<||>",
        "Comment|No trigger at 0.5 mm/s||>30",
        "Detect flag|N|Y|OL",
        "Below detection limit|1|0|overload",
        "Status|NT|OK|Over range",
        "Triggered?|No|Yes|overload",
        "Outcome|Below trigger|Normal|Saturated",
    ],
)
def test_a_column_of_its_own(read, column):
    entries = read(log(*column.split("|"))).entries
    assert (entries.ppv_mm_s, entries.censoring) == ([0.5, 3, 30], [BELOW, EXACT, ABOVE])
    assert entries.features == {}


@pytest.mark.parametrize(
    "column",
    [
        "Sign off|JB|KL|JB",
        "Notes|<50 holes|No trigger at station 2|<3",
        "Operator|ND|NT|OL",
        "Position|below|level|above",
        "Remarks|Mic overload|below the crest|over",
        "Air overload|yes|no|yes",
        "Trigger|Vert|Tran|Mic",
        "Trigger|0|1.5|2",
    ],
)
def test_other_columns_censor_nothing(read, column):
    assert read(log(*column.split("|"))).entries.censoring == [EXACT] * 3


def test_a_sign_belongs_to_the_number_that_follows_it(read):
    entries = read("distance_m,charge_kg,,ppv_mm_s,,Freq\n300,50,<,1,,9\n300,50,,4,>,100").entries
    assert entries.censoring == [BELOW, EXACT]


def test_a_marked_blank_or_zero_takes_its_level_from_the_others(read):
    entries = read(log("No trigger", "x", "", "yes", ppvs=("", 3, 0))).entries
    assert (entries.ppv_mm_s, entries.censoring) == ([3, 3, 3], [BELOW, EXACT, BELOW])


def test_a_remark_that_may_mean_another_row_is_only_reported(read):
    intake = read(log("Notes", "", "The farm did not trigger", ""))
    assert intake.entries.censoring == [EXACT] * 3
    assert [warning.code for warning in intake.warnings] == ["unread_remarks"]


def test_an_unknown_mark_costs_its_row(read):
    assert "'maybe'" in read(log("censoring", "", "maybe", "")).entries.reason[1]


def test_the_caller_can_say_that_no_column_censors(read):
    entries = read(log("Status", "NT", "", ""), columns={"censoring": None}).entries
    assert entries.censoring == [EXACT] * 3
