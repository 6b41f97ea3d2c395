"""Hole lists from design tools."""

import pytest

from service.core.errors import Refusal
from service.ingest.files import read_hole_list
from service.ingest.limits import MAX_HOLES
from service.ingest.readers import read_holes
from service.ingest.schemas import Hints
from tests.support.logs import as_xlsx

OURS = "id,x_m,y_m,z_m,charge_kg,time_ms"
BODY = "A1,1000,2000,90,50,0\nA2,1004,2000,91,60,25\nA3,1008,2000,92,55,67\n"
HOLES = [
    ("A1", 1000, 2000, 90, 50, 0),
    ("A2", 1004, 2000, 91, 60, 25),
    ("A3", 1008, 2000, 92, 55, 67),
]


def listed(text, blast_id=None, **hints):
    return read_holes(text.encode(), Hints(**hints), blast_id)


def holes(text, **hints):
    return [hole[1:] for hole in listed(text, **hints).holes]


def refused(text, **hints):
    with pytest.raises(Refusal) as raised:
        listed(text, **hints)
    return raised.value


def with_column(header, cells, base=f"{OURS}\n{BODY}"):
    lines = zip([header, *cells], base.splitlines(), strict=True)
    return "".join(f"{cell},{line}\n" for cell, line in lines)


@pytest.mark.parametrize(
    "header",
    [
        OURS,
        "Hole ID, Collar X, Collar Y, Collar Z, Loaded mass, Firing time",
        "holeID,startXLocation,startYLocation,startZLocation,measuredMass,initiationTime",
        "HOLE,EASTING,NORTHING,RL,EXPLOSIVE WEIGHT,NOMINAL TIME",
        "Hole No.,X (m),Y (m),Elevation (m),Charge (kg),Delay (ms)",
        "Hole,Collar_E,Collar_N,Collar_RL,Loaded,Det_Time",
        "N° Pozo,Este,Norte,Cota,Carga (kg),Tiempo (ms)",
        "Hole,Collar,,,Charge,Time\n,X,Y,Z,,",
    ],
)
def test_headers_of_design_tools(header):
    assert holes(f"{header}\n{BODY}", units="metric") == HOLES


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Toe X", [1, 2, 3]),
        ("EndZ", [80, 80, 80]),
        ("Surface delay (ms)", [0, 25, 42]),
        ("Delay", [0, 25, 42]),
        ("In-hole delay (ms)", [500] * 3),
        ("From hole", ["", "A1", "A2"]),
        ("Design charge (kg)", [0, 0, 0]),
        ("Design charge (kg)", [50, "", 55]),
        ("Loaded", ["yes"] * 3),
        ("Explosive", ["ANFO"] * 3),
        ("Primer weight (kg)", [0.4] * 3),
        ("Charge length", [7, 8, 7]),
        ("Stemming weight (kg)", [70, 80, 70]),
        ("Load time stamp", ["2024-03-04 10:00"] * 3),
    ],
)
def test_columns_that_resemble_ours_change_nothing(header, cells):
    base = f"Hole,X (m),Y (m),Z (m),Loaded charge (kg),Time (ms)\n{BODY}"
    assert holes(with_column(header, cells, base)) == HOLES


def test_a_hole_that_is_not_loaded_yet_has_its_design_charge():
    base = f"Hole,X (m),Y (m),Z (m),Loaded (kg),Time (ms)\n{BODY}".replace(",60,", ",0,")
    assert holes(with_column("Design mass (kg)", [0, 60, 0], base)) == HOLES


@pytest.mark.parametrize(
    ("header", "cells"),
    [("Design charge (kg)", [48, 60, 55]), ("Deck 2 charge (kg)", [50, 60, 55])],
)
def test_two_charges_for_one_hole_are_asked_about(header, cells):
    base = f"Hole,X (m),Y (m),Z (m),Charge (kg),Time (ms)\n{BODY}"
    assert refused(with_column(header, cells, base)).code == "columns_needed"


def test_units_are_converted_or_asked_for():
    text = "X,Y,Charge,Time (s)\n1000,2000,100,0.025\n"
    assert refused(text).code == "units_needed"
    assert holes(text, units="imperial") == [(None, 304.8, 609.6, None, 45.359237, 25)]


@pytest.mark.parametrize(
    ("times", "name"), [((0, 0.025, 0.067), "time_s"), ((0, 25_000, 67_000), "time_usec")]
)
def test_times_that_are_not_in_milliseconds_are_asked_about(times, name):
    text = with_column("Time", times, "x_m,y_m,charge_kg\n0,0,5\n4,0,5\n8,0,5\n")
    assert refused(text).code == "units_needed"
    assert [hole[-1] for hole in holes(text, columns={name: "Time"})] == [0, 25, 67]


def test_delays_from_hole_to_hole_are_not_firing_times():
    rows = "".join(f"{4 * n},0,50,{17 if n % 5 else 42}\n" for n in range(20))
    assert "one hole to the next" in refused(f"x_m,y_m,charge_kg,Delay (ms)\n{rows}").message
    linked = "From,x_m,y_m,charge_kg,Delay\n,0,0,50,0\n1,4,0,50,17\n2,8,0,50,42\n"
    assert refused(linked).code == "columns_needed"
    assert refused(f"x_m,y_m,charge_kg,Relative time (ms)\n{rows}").code == "columns_needed"


@pytest.mark.parametrize("time", ["-1", "", "NA", "-999"])
def test_a_charged_hole_with_no_firing_time_is_refused_by_line(time):
    refusal = refused(f"{OURS}\n{BODY}".replace(",25\n", f",{time}\n"))
    assert (refusal.code, "line 3." in refusal.message) == ("untimed_holes", True)


def test_an_empty_hole_is_left_out_with_a_warning():
    found = listed(f"{OURS}\n{BODY}A4,1012,2000,92,0,-1\nTotal,,,,165,\n")
    assert [hole.line for hole in found.holes] == [2, 3, 4]
    assert "line 5" in found.warnings[0].message


@pytest.mark.parametrize(
    "row",
    [
        "A4,1012,2000,92,,90",
        "A4,478000,2000,92,50,90",
        "A4,1012,2000,92,50,99999",
        "A4,,2000,92,50,90",
        "A4,1012,2000,92,5,5,90",
        "A4,1012,2000,92,-5,90",
        "A4,1012,2000,92,50,soon",
        "A4,1012,2000,92,0,5,90",
    ],
)
def test_no_row_that_cannot_be_read_is_dropped(row):
    refusal = refused(f"{OURS}\n{row}\n{BODY}")
    assert (refusal.code, "Line 2:" in refusal.message) == ("invalid_holes", True)


def test_an_id_that_was_saved_as_a_decimal():
    assert listed(f"{OURS}\n7.0,0,0,0,5,0\n").holes[0].id == "7"


def test_a_line_with_only_a_name_is_reported():
    assert "line 2" in listed(f"{OURS}\nA0,,,,,\n{BODY}").warnings[0].message


def test_one_blast_is_picked_from_several():
    text = with_column("Blast", ["B1", "B2", "B1"])
    assert [hole.id for hole in listed(text, "b1").holes] == ["A1", "A3"]
    assert refused(text, blast_id="B3").code == "several_blasts"
    assert holes(text, columns={"blast_id": None}) == HOLES


@pytest.mark.parametrize("header", ["X,Y", "Longitude,Latitude"])
def test_degrees_are_refused(header):
    text = f"{header},charge_kg,time_ms\n14.91211,47.52431,50,0\n14.91215,47.52433,50,25\n"
    assert refused(text).code == "geographic_coordinates"


def test_a_workbook_is_read_under_the_same_guards():
    book = as_xlsx([["Blast 7"], OURS.split(","), *HOLES])
    assert [hole[1:] for hole in read_hole_list(book, Hints()).holes] == HOLES
    assert refused(f"{OURS}\n" + "A,0,0,0,5,0\n" * (MAX_HOLES + 1)).code == "too_many_holes"
