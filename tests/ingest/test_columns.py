"""Which column is which, its unit, and its numbers."""

import json
import re
from datetime import date

import pytest

from service.core.readings import ABOVE, BELOW, EXACT

OURS = "distance_m;charge_kg;ppv_mm_s"


def first_row(intake):
    entries = intake.entries
    return entries.distance_m[0], entries.charge_kg[0], entries.ppv_mm_s[0]


def codes(intake):
    return [warning.code for warning in intake.warnings]


def test_two_charges_are_listed_with_a_columns_value_that_works(read, refusal):
    log = "Distance (m),MIC (kg),Charge per delay (kg),PPV (mm/s)\n300,50,60,4.5\n"
    asked = refusal(log)
    assert asked.code == "columns_needed"
    assert "'MIC (kg)', 'Charge per delay (kg)'" in asked.message
    suggested = json.loads(re.search(r"\{.*\}", asked.message)[0])
    assert first_row(read(log, columns=suggested)) == (300, 50, 4.5)


@pytest.mark.parametrize(
    "charges",
    [
        "Total charge (kg),Holes",
        "Explosive (kg),Charge per hole (kg)",
        "Q (kg),W (kg)",
        "Mic,Charge (kg)",
    ],
)
def test_no_charge_is_guessed(refusal, charges):
    asked = refusal(f"Distance (m),{charges},PPV (mm/s)\n300,900,30,4.5\n")
    assert asked.code == "columns_needed"
    assert f"'{charges.split(',')[0]}'" in asked.message.partition("Send")[0]


def test_our_own_name_is_never_ambiguous(read):
    assert first_row(read("Dist (m),distance_m,MIC (kg),charge_kg,ppv_mm_s\n1,300,2,50,4\n")) == (
        300,
        50,
        4,
    )


def test_one_quantity_in_two_units_is_read_once(read):
    intake = read("Distance (m),Distance (ft),MIC (kg),PPV (mm/s)\n300,984,50,4\n")
    assert first_row(intake) == (300, 50, 4)
    assert intake.entries.features == {}


@pytest.mark.parametrize(
    "header", ["Dist,MIC,PPV,freq_T", "Dist,MIC,PPV,Diameter (in)", "Dist (m),MIC (lb),PPV,GSI"]
)
def test_units_are_asked_for_unless_the_headers_agree(refusal, header):
    assert refusal(f"{header}\n1000,100,0.5,4\n").code == "units_needed"


@pytest.mark.parametrize(
    ("log", "hints"),
    [
        ("Dist,MIC,PPV\n1000,100,0.5", {"units": "imperial"}),
        ("Dist (ft),MIC (lb),PPV\n1000,100,0.5", {}),
        ("Dist (ft),MIC (lb),PPV (in/s)\n1000,100,0.5", {"units": "metric"}),
        ("Dist,MIC,PPV\nft,lb,ips\n1000,100,0.5", {}),
        ("Dist,MIC,PPV\n1000,100,0.5\n(ft),(lb),(in/s)", {}),
        ("Dist,MIC,PPV\n1000 ft,100 lbs,0.5 in/s", {}),
        ("Dist (m),MIC (kg),PPV (mm/s)\n1000 ft,100lb,1.27 cm/s", {}),
        (
            "a,b,c\n1000,100,1.27",
            {"columns": {"distance_ft": "a", "charge_lb": "b", "ppv_cm_s": "C"}},
        ),
    ],
)
def test_units_from_each_source(read, log, hints):
    assert first_row(read(log, **hints)) == pytest.approx((304.8, 45.359237, 12.7))


def test_an_assumed_unit_is_announced(read):
    assert codes(read("Dist (m),MIC (kg),PPV\n300,50,4\n")) == ["assumed_unit"]


def test_inputs_are_converted_and_outcomes_left_out(read):
    intake = read(
        "Dist (ft),MIC (lb),PPV (ips),Burden,Density,Humidity,Wet holes,SD,Freq,R,V,T,Rock type\n"
        "1000,100,0.5,10,2.6,80,Yes,100,20,0.5,0.3,0.2,granite\n"
    )
    expected = {"burden_m": [3.048], "density": [2.6], "humidity": [80], "wet_holes": [1]}
    assert intake.entries.features == expected


@pytest.mark.parametrize(
    ("further", "hints", "ppv", "kind"),
    [
        ("Note", {}, 3.5, "component"),
        ("PVS", {}, 4.5, "vector"),
        ("PVS", {"ppv_kind": "component"}, 3.5, "component"),
        ("PPV", {}, 4.5, None),
    ],
)
def test_components_and_vector_sum(read, further, hints, ppv, kind):
    intake = read(
        f"Dist,MIC,Tran,Vert,Long,{further}\n300,50,1.5,3.5,2,4.5\n", units="metric", **hints
    )
    assert (intake.entries.ppv_mm_s, intake.ppv_kind) == ([ppv], kind)


def test_largest_component_with_gaps_and_censoring(read):
    cells = ["1,,2", "<0.5,0.8,<0.5", "<0.5,<0.5,0.3", "40,>31.7,2", "NT,NT,0.7"]
    log = "Dist,MIC,L,V,T\n" + "".join(f"300,50,{row}\n" for row in cells)
    entries = read(log, units="metric").entries
    assert entries.ppv_mm_s == [None, 0.8, 0.5, 40, 0.7]
    assert entries.censoring[1:] == [EXACT, BELOW, ABOVE, EXACT]


@pytest.mark.parametrize(
    "columns",
    [
        {"range": "Dist"},
        {"distance_m": "Nowhere"},
        {"ppv_mm_s": None},
        {"distance_m": "MIC", "charge_kg": "MIC"},
        {"burden_m": "Freq"},
    ],
)
def test_bad_columns_are_refused(refusal, columns):
    log = "Dist,MIC,PPV,Freq\n300,50,4,20\n"
    assert refusal(log, units="metric", columns=columns).code == "invalid_columns"


@pytest.mark.parametrize(
    ("cells", "distances"),
    [
        (["1.250,5", "310"], [1250.5, 310]),
        (["1,250.5", "2,000"], [1250.5, 2000]),
        (["1\u00a0250,5", "1'250"], [1250.5, 1250]),
        (["1,250", "0,5"], [1.25, 0.5]),
        (["３１０．５", "3.1E2", " 12 "], [310.5, 310, 12]),
        (["7.5", "9.25", "10,11"], [7.5, 9.25, None]),
        (["285/75", "6 to 11", "approx 5", "1_0", "4.1²", "inf", "nan", "1e999", "<5"], [None] * 9),
        (["0", "-4", "1e308", "5 kg", "yes"], [None] * 5),
    ],
)
def test_number_spellings(read, cells, distances):
    entries = read("\n".join([OURS, *(f"{cell};50;4" for cell in cells)])).entries
    assert entries.distance_m == distances
    assert [reason is None for reason in entries.reason] == [d is not None for d in distances]


def test_a_number_that_reads_both_ways_follows_the_file_or_is_asked_about(read, refusal):
    assert read(f"{OURS}\n1.250;50;4,5").entries.distance_m == [1250]
    assert read(f"{OURS}\n1,250;50;4.5").entries.distance_m == [1250]
    assert read(f"{OURS}\n1.250;50;4", decimal="point").entries.distance_m == [1.25]
    mixed = read(f"{OURS}\n785;50;4,5\n1,078;50;2,125", decimal="point").entries
    assert (mixed.distance_m[1], mixed.ppv_mm_s[1]) == (1078, 2.125)
    asked = refusal(f"{OURS}\n300;50;4\n1.250;50;4")
    assert asked.code == "decimal_needed"
    assert "'1.250' in column 'distance_m', line 3" in asked.message
    assert refusal(f"{OURS}\n785;50;4,5\n1,078;50;2,5").code == "decimal_needed"
    assert read(f"{OURS}\n785;5;4,5\n1.078;5,125;2,5").entries.charge_kg == [5, 5.125]
    assert refusal(f"{OURS}\n300,5;50;1.250").code == "decimal_needed"


def test_censored_readings_and_their_levels(read):
    cells = ["a;0.9", "a;NT", "b;3", "b;N/T", "c;DNT", "b;>31.7", "b;overload", "a;< 0.6", "a;NA"]
    log = "\n".join(["distance_m;charge_kg;station;ppv_mm_s", *(f"300;50;{c}" for c in cells)])
    intake = read(log)
    assert intake.entries.ppv_mm_s == [0.9, 0.6, 3, 3, None, 31.7, 31.7, 0.6, None]
    assert intake.entries.censoring == [0, BELOW, 0, BELOW, BELOW, ABOVE, ABOVE, BELOW, 0]
    assert codes(intake) == ["assumed_level"] * 2
    assert read(log, trigger_mm_s=0.25).entries.ppv_mm_s[:5] == [0.9, 0.25, 3, 0.25, 0.25]


def test_trigger_level_column_and_no_level_at_all(read):
    log = "distance_ft,charge_lb,ppv_in_s,Trigger level\n900,50,NT,0.05\n"
    assert read(log).entries.ppv_mm_s == pytest.approx([1.27])
    unknown = read(f"{OURS}\n300;50;NT").entries
    assert (unknown.reason, unknown.ppv_mm_s, unknown.censoring) == ([None], [None], [BELOW])


def test_bad_optional_cells_do_not_cost_the_row(read):
    intake = read(
        f"{OURS};burden_m;date\n300;50;4;3;2024-01-05\n300;50;4;3 to 4;soon\n300;50;4;NIL;"
        "\n300;50;4;2;2024-01-06"
    )
    assert intake.entries.reason == [None] * 4
    assert intake.entries.features == {"burden_m": [3, None, None, 2]}
    assert all("on line 3," in warning.message for warning in intake.warnings)
    assert codes(intake) == ["unreadable_cells"] * 2


@pytest.mark.parametrize(
    "cells",
    [
        "2024-03-04|2024-03-25T10:00:00+02:00",
        "04/03/2024|25/03/2024 16:31",
        "3/4/24|3/25/24 4:31 PM",
        "04.03.2024|25.03.2024",
        "2024/03/04|20240325",
        "4 Mar 2024|March 25, 2024",
        "04-mar-24|25 de marzo de 2024",
        "45355|45376.5",
        "2024年3月4日|2024年3月25日",
    ],
)
def test_date_spellings(read, cells):
    intake = read("\n".join([f"{OURS};Date", *(f"300;50;4;{cell}" for cell in cells.split("|"))]))
    assert intake.entries.date == [date(2024, 3, 4), date(2024, 3, 25)]
    assert not intake.warnings


def test_dates_that_fit_both_orders_are_announced(read):
    log = f"{OURS};Date\n300;50;4;03/04/2024\n300;50;4;March 2024"
    assert codes(read(log))[0] == "assumed_date_order"
    assert read(log, date_order="month_first").entries.date == [date(2024, 3, 4), None]
