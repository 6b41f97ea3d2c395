"""Time of day, frequency, airblast and positions."""

from datetime import date, datetime, time

import pytest

from tests.support.logs import as_xlsx

OURS = "distance_m;charge_kg;ppv_mm_s"
PLACES = "Blast easting;Blast northing;Monitor X;Monitor Y"


def with_columns(read, headers, *rows, **hints):
    return read("\n".join([f"{OURS};{headers}", *(f"300;50;4;{row}" for row in rows)]), **hints)


def codes(intake):
    return [warning.code for warning in intake.warnings]


@pytest.mark.parametrize(
    ("headers", "cells"),
    [
        ("Date;Time", "2024-03-04;16:30"),
        ("Event Date;Event Time", "March 4, 2024;4:30:00 PM"),
        ("Date;Hora", "2024-03-04;16h30"),
        ("Date;Blast time", "2024-03-04;4.30PM"),
        ("Date;Time", "2024-03-04;1630"),
        ("Date;Time", "45355;0.6875"),
        ("Date", "45355.6875"),
        ("Timestamp", "2024-03-04 16:30:00 UTC"),
        ("Date", "Mon Mar 4 16:30:00 AEST 2024"),
        ("time", "2024-03-04T16:30:00.000-05:00"),
        ("일자", "2024년 3월 4일 오후 4:30"),
    ],
)
def test_date_and_time_of_day(read, headers, cells):
    intake = with_columns(read, headers, cells)
    assert intake.entries.date == [date(2024, 3, 4)]
    assert (intake.entries.details, intake.warnings) == ({"time": [time(16, 30)]}, [])


def test_a_workbooks_moments_keep_their_time(read):
    book = as_xlsx([[*OURS.split(";"), "Date"], [300, 50, 4, datetime(2024, 3, 4, 0, 5)]])
    assert read(book).entries.details == {"time": [time(0, 5)]}


@pytest.mark.parametrize(
    ("cells", "order"),
    [
        ("040324|110324", "day_first"),
        ("40324|110324", "day_first"),
        ("030424|031124", "month_first"),
        ("240304|240311", "year_first"),
        ("24/03/04|24/03/11", "year_first"),
        ("04032024|11032024", "day_first"),
        ("3042024|3112024", "month_first"),
        ("20240304|2024-03-11", "day_first"),
    ],
)
def test_a_stated_order_holds_for_packed_dates(read, cells, order):
    entries = with_columns(read, "Date", *cells.split("|"), date_order=order).entries
    assert entries.date == [date(2024, 3, 4), date(2024, 3, 11)]


@pytest.mark.parametrize("cells", ["040324|110324", "240304|240311"])
def test_packed_dates_in_no_clear_order_are_announced(read, cells):
    assert codes(with_columns(read, "Date", *cells.split("|"))) == ["assumed_date_order"]


def test_data_is_a_date_only_by_itself(read):
    assert with_columns(read, "Data point", "45355").entries.date == [None]
    assert with_columns(read, "Data da leitura", "45355").entries.date == [date(2024, 3, 4)]


@pytest.mark.parametrize(
    ("headers", "cells", "frequency"),
    [
        ("Frequency", "25", 25),
        ("ZC Freq (Hz)", ">100", 100),
        ("Tran;Vert;Long;freq_T;freq_V;freq_L", "1;4;2;10;20;30", 20),
        ("Tran;Freq;Vert;Freq;Long;Freq", "1;10;2;20;4;30", 30),
        ("Tran;Vert;Long;Tran Freq;Vert Freq;Long Freq", "4;4;2;30;20;10", 20),
        ("ZC freq;FFT freq", "55;14", 14),
        ("Freq;Airblast (dB);Hz", "25;110;6", 25),
        ("Mic ZC Freq;Sample rate (Hz);Dominant frequency", "6;4;25", 25),
    ],
)
def test_frequency_is_that_of_the_largest_component(read, headers, cells, frequency):
    assert with_columns(read, headers, cells).entries.details["frequency_hz"] == [frequency]


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        ("Airblast (dBL)", "120"),
        ("AOP", "120"),
        ("Air overpressure (Pa)", "20"),
        ("Overpressure (kPa)", "0.02"),
        ("Air (psi)", "0.0029008"),
        ("MicL", "20 pa.(L)"),
        ("airblast_psi", "0.0029008"),
        ("PSPL dB(L)", ">120"),
    ],
)
def test_airblast_is_kept_in_decibels(read, header, cell):
    assert with_columns(read, header, cell).entries.details == {
        "airblast_db": [pytest.approx(120, abs=1e-3)]
    }


@pytest.mark.parametrize(
    "column",
    [
        "Noise dB(A)|105|110|99",
        "Sound (dBC)|105|110|99",
        "LAeq (dB)|95|96|97",
        "PSPL (dB)|45|58|85",
        "Air pressure (hPa)|1013|998|1020",
        "Airblast|0.002|0.01|0.004",
    ],
)
def test_a_level_that_is_no_linear_peak_is_not_used(read, column):
    intake = with_columns(read, *column.split("|"))
    assert not any(intake.entries.details.get("airblast_db", ()))
    assert "impossible_airblast" in codes(intake)


def test_an_instrument_is_the_station_only_where_nothing_else_is(read):
    assert with_columns(read, "Seismograph", "UM1").entries.station == ["UM1"]
    entries = with_columns(read, "Seismograph;Location", "UM1;Mill").entries
    assert (entries.station, entries.details) == (["Mill"], {"instrument": ["UM1"]})


def test_positions_stand_in_for_the_distance(read):
    log = (
        f"{PLACES};Blast RL;lbs/delay;PPV (in/s)\n0;1000;3000;5000;100;50;0.1\n0;;3000;5000;;50;0.1"
    )
    entries = read(log).entries
    assert (entries.distance_m, entries.reason[0]) == ([None, None], None)
    assert entries.reason[1] == "The distance is missing."
    first = {name: values[0] for name, values in entries.details.items()}
    expected = {"blast_x_m": 0, "blast_y_m": 304.8, "blast_z_m": 30.48}
    assert first == pytest.approx(expected | {"station_x_m": 914.4, "station_y_m": 1524})


def test_positions_that_contradict_the_distances_are_left_out(read):
    assert len(with_columns(read, PLACES, "10;10;190;250").entries.details) == 4
    in_feet = with_columns(read, PLACES, "10;10;600;800")
    assert (in_feet.entries.details, codes(in_feet)[-1]) == ({}, "positions_disagree")


def test_a_geophones_axes_are_no_position(read):
    assert with_columns(read, "Geophone X;Geophone Y", "4;3").entries.details == {}


def test_an_elevation_alone_is_still_an_input(read):
    entries = with_columns(read, "Station elevation (m)", "410").entries
    assert (entries.features, entries.details) == ({"station_elevation_m": [410]}, {})


@pytest.mark.parametrize(
    "headers", [PLACES, "Blast long;Blast lat;Station longitude;Station latitude"]
)
def test_degrees_are_refused_in_place_of_a_distance_and_left_out_beside_one(read, refusal, headers):
    degrees = "14.9121;47.5243;14.9034;47.5311"
    log = f"Shot;{headers};charge_kg;ppv_mm_s\nB1;{degrees};50;4"
    assert refusal(log).code == "geographic_coordinates"
    intake = with_columns(read, headers, degrees)
    assert (intake.entries.details, intake.entries.distance_m) == ({}, [300])
    assert "geographic_coordinates" in codes(intake)


def test_a_log_of_stored_blasts_needs_no_distance_or_charge(read, refusal):
    assert read("Shot,Station,PPV (mm/s)\nB1,Mill,4\n").entries.reason == [None]
    doubtful = "Shot,Station,Ladung je Stufe xy,Weite,PPV (mm/s)\nB1,Mill,50,300,4\n"
    assert refusal(doubtful).code == "columns_needed"
    assert read(doubtful, columns={"distance_m": None, "charge_kg": None}).entries.reason == [None]
    assert refusal("Station,PPV (mm/s)\nMill,4\n").code == "columns_needed"
