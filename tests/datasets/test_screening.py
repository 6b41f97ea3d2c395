import numpy as np
import pytest

from service.core.simulation import simulate_site
from service.datasets import drafts
from service.datasets.review import review
from service.ingest.readers import read_log
from service.ingest.schemas import Hints
from service.sites.uploads import as_received
from tests.support.logs import as_csv

METRIC = ["distance_m", "charge_kg", "ppv_mm_s"]


def reviewed(rows):
    return review(drafts.start("north", as_received(read_log(as_csv(rows), Hints()))))


def flags(found):
    return {number: each["flag"] for each in found.suspects for number in each["numbers"]}


def simulated(seed):
    readings = simulate_site(seed)
    return np.column_stack([*readings.inputs.columns().values(), readings.ppv_mm_s]).round(4)


@pytest.mark.parametrize("seed", range(10))
def test_sound_readings_are_not_flagged(seed):
    assert flags(reviewed([METRIC, *simulated(seed).tolist()])) == {}


@pytest.mark.parametrize(
    ("header", "factors"),
    [(METRIC, 1), (["distance_ft", "charge_lb", "ppv_cm_s"], [0.3048, 0.4536, 10])],
)
def test_wrong_rows_are_flagged_and_kept(header, factors):
    table = (simulated(0) / factors).round(4)
    table[160:] = table[160:, ::-1]
    table[5, 2] *= 100
    table[9] = table[8]
    found = reviewed([header, *table.tolist()])
    assert flags(found) == {5: "outlier", 9: "duplicate"} | dict.fromkeys(
        range(160, 180), "swapped"
    )
    assert found.rows.used == 180
    assert "lines 162-181" in found.warnings[0].message


def test_a_slipped_decimal_mark_is_flagged_where_ppv_hardly_falls():
    rows = [[700 + 20 * n, 5 + n % 3, 0.6 + n % 4 / 10] for n in range(20)]
    assert flags(reviewed([METRIC, [1.07, 6, 0.7], *rows])) == {0: "outlier"}


def test_a_missed_trigger_is_odd_only_where_much_was_expected():
    rows = [[9000, 10, "<0.5"], [9000, 10, "<0.5"], [100, 400, "<0.5"]]
    assert flags(reviewed([METRIC, *rows, *simulated(0).tolist()])) == {2: "outlier"}


@pytest.mark.parametrize(
    ("column", "cells", "blasts"),
    [
        ("Note", "a a a a a a a a", [0, 0, 1, 0, 2, 3, 4, 4]),
        ("Burden (m)", "3 3 3 3 3 3 3 4", [0, 0, 1, 0, 2, 3, 4, 5]),
        ("GSI", "1 2 3 4 5 6 7 8", [0, 0, 1, 0, 2, 3, 4, 4]),
        ("Date", "45001 45002 45002 45001 45003 45003 45004 45004", [0, 1, 2, 0, 3, 4, 5, 5]),
        ("Blast", "x - y z - - w -", [0, 0, 1, 2, 3, 4, 5, 5]),
    ],
)
def test_blasts_without_ids_are_inferred_and_announced(column, cells, blasts):
    charges = [10, 10, 20, 10, 30, 40, 50, 50]
    rows = [[100 * (n + 1), charges[n], 9 - n, cell] for n, cell in enumerate(cells.split())]
    found = reviewed([[*METRIC, column], *rows])
    assert list(found.blasts.values()) == blasts
    assert "blasts_inferred" in [warning.code for warning in found.warnings]


def test_rows_that_nothing_tells_apart_are_one_blast():
    found = reviewed([METRIC, *([100 * n, 50, 20 / n] for n in range(1, 7))])
    assert set(found.blasts.values()) == {0}


def test_a_repeated_station_tells_like_blasts_apart_however_the_log_is_sorted():
    rows = [[100 * n, 50, 20 / n, name] for n, name in enumerate("aaabbb", 1)]
    assert list(reviewed([[*METRIC, "Station"], *rows]).blasts.values()) == [0, 1, 2, 0, 1, 2]


def test_a_shot_number_on_a_new_date_is_a_new_blast():
    dates = ["2023-01-09", "", "2024-01-08", ""]
    rows = [[100 * n, 50, 20 / n, 1, day] for n, day in enumerate(dates, 1)]
    assert list(reviewed([[*METRIC, "Shot", "Date"], *rows]).blasts.values()) == [0, 0, 1, 1]


def test_one_row_can_be_both_a_duplicate_and_an_outlier():
    table = simulated(0)
    table[5, 2] *= 100
    table[6] = table[5]
    found = reviewed([METRIC, *table.tolist()])
    assert [(s["flag"], s["numbers"]) for s in found.suspects] == [
        ("outlier", [5, 6]),
        ("duplicate", [6]),
    ]
