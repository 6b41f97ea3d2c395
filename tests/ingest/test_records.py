"""Records sent as JSON."""

import json
from datetime import date, time

import pytest
from pydantic import ValidationError

from service.core.errors import Refusal
from service.core.readings import BELOW, EXACT
from service.ingest.records import NewRecord, read_records
from service.ingest.schemas import Hints

RECORD = {"distance_m": 300, "charge_kg": 50, "ppv_mm_s": 4}
PLACES = {"blast_x_m": 0, "blast_y_m": 0, "station_x_m": 300, "station_y_m": 400}


def read_json(*records):
    return read_records([NewRecord.model_validate_json(json.dumps(r)) for r in records], Hints())


def test_further_fields_are_details_and_never_inputs():
    further = {"instrument": 7, "frequency_hz": 25, "airblast_db": 112, "vertical_in_s": 0.1}
    intake = read_json(RECORD | further | {"station_z_ft": 0, "burden_ft": 10, "freq": 9}, RECORD)
    assert intake.entries.details == {
        "instrument": ["7", None],
        "frequency_hz": [25, None],
        "airblast_db": [112, None],
        "vertical_mm_s": [2.54, None],
        "station_z_m": [0, None],
    }
    assert intake.entries.features == {"burden_m": [3.048, None]}


def test_a_further_field_that_resembles_one_of_ours_is_listed_and_not_used():
    intake = read_json(RECORD | {"STATION": 3, "noise_db": 60, "station_elevation_m": 410})
    unused = [column.header for column in intake.part.columns if column.name is None]
    assert unused == ["STATION", "noise_db"]
    assert intake.entries.features == {"station_elevation_m": [410]}


def test_time_is_a_time_of_day_or_a_whole_moment():
    entries = read_json(
        RECORD | {"time": "2024-03-04T23:30:00-05:00"},
        RECORD | {"date": "2024-03-05", "time": "00:00"},
        RECORD,
    ).entries
    assert entries.date == [date(2024, 3, 4), date(2024, 3, 5), None]
    assert entries.details == {"time": [time(23, 30), time(0), None]}


@pytest.mark.parametrize(
    "record",
    [
        {"blast_id": "B1", "ppv_mm_s": 4},
        {"charge_kg": 50, "ppv_mm_s": 4} | PLACES,
        {"charge_kg": 50, "censoring": "below", "station": "farm", "blast_x_m": 0, "blast_y_m": 0},
    ],
)
def test_what_the_site_may_supply_can_be_left_out(record):
    entries = read_json(record).entries
    assert (entries.reason, entries.distance_m) == ([None], [None])


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"distance_m": None, "station": "farm"}, "distance_m"),
        ({"charge_kg": None} | PLACES, "charge_kg"),
        ({"ppv_mm_s": None, "blast_id": "B1"}, "ppv_mm_s"),
        ({"blast_x_m": 0, "blast_x_ft": 0}, "not both"),
        ({"date": "2024-03-05", "time": "2024-03-04T10:00:00"}, "different days"),
    ],
)
def test_bad_records_are_refused(change, words):
    with pytest.raises(ValidationError, match=words):
        read_json(RECORD | change)


def test_a_missing_level_comes_from_the_trigger_or_the_same_station():
    quiet = RECORD | {"ppv_mm_s": None, "censoring": "below"}
    entries = read_json(
        RECORD | {"station": "Farm"},
        RECORD | {"station": "school", "ppv_mm_s": 1},
        quiet | {"station": "farm."},
        quiet | {"trigger_in_s": 0.01},
    ).entries
    assert entries.ppv_mm_s == [4, 1, 4, 0.254]
    assert entries.censoring == [EXACT, EXACT, BELOW, BELOW]


def test_degrees_are_refused():
    degrees = dict(zip(PLACES, (14.912, 47.524, 14.903, 47.531), strict=True))
    with pytest.raises(Refusal, match="latitudes"):
        read_json(RECORD | degrees)


def test_levels_that_no_blast_has_are_left_empty():
    intake = read_json(RECORD | {"airblast_db": 45, "frequency_hz": 0})
    assert intake.entries.details == {"airblast_db": [None], "frequency_hz": [None]}
    assert [w.code for w in intake.warnings] == ["impossible_frequency", "impossible_airblast"]


def test_a_ppv_above_its_components_is_a_vector_sum():
    components = {"transverse_mm_s": 2, "vertical_mm_s": 3.4, "longitudinal_mm_s": 2}
    assert read_json(RECORD | components).ppv_kind == "vector"
    assert read_json(RECORD | components | {"vertical_mm_s": 4}).ppv_kind is None
