"""Logs with one row for a blast and a group of columns for each station."""

import pytest

from service.core.readings import BELOW
from tests.support.logs import as_xlsx

BY_STATION = "B1,50,300,4,900,0.7\nB2,80,280,6,,\nB3,20,350,2,950,<0.5\n"
BY_QUANTITY = "B1,50,300,900,4,0.7\nB2,80,280,,6,\nB3,20,350,950,2,<0.5\n"


def readings(entries):
    columns = entries.blast_id, entries.distance_m, entries.charge_kg, entries.ppv_mm_s
    return list(zip(*columns, strict=True))


EXPECTED = [
    ("B1", 300, 50, 4),
    ("B1", 900, 50, 0.7),
    ("B2", 280, 80, 6),
    ("B3", 350, 20, 2),
    ("B3", 950, 20, 0.5),
]


@pytest.mark.parametrize(
    ("heading", "body", "stations"),
    [
        (
            ",,School,,Old Farm,\n{},Distance (m),PPV (mm/s),Distance (m),PPV (mm/s)",
            BY_STATION,
            "School|Old Farm",
        ),
        (
            "{},School,,Air strip,\n,,Dist,PPV,Dist,PPV\n,,m,mm/s,m,mm/s",
            BY_STATION,
            "School|Air strip",
        ),
        (
            ",,House 1,,House 2,\n{},Dist (m),PPV (mm/s),Dist (m),PPV (mm/s)",
            BY_STATION,
            "House 1|House 2",
        ),
        (
            "{},Dist to Long Lane (m),PPV at Long Lane (mm/s),Dist to mill (m),PPV at mill (mm/s)",
            BY_STATION,
            "Long Lane|mill",
        ),
        ("{},101,,102,\n,,D (m),V (mm/s),D (m),V (mm/s)", BY_STATION, "101|102"),
        ("{},Inn,,Inn yard,\n,,Dist (m),PPV,Dist (m),PPV", BY_STATION, "Inn|Inn yard"),
        ("{},A dist（m）,A PPV,B dist（m）,B PPV,Max PPV", BY_STATION, "A|B"),
        ("{},S1_distance_m,S1_ppv_mm_s,S2_distance_m,S2_ppv_mm_s", BY_STATION, "S1|S2"),
        ("{},D1 (m),PPV1 (mm/s),D2 (m),PPV2 (mm/s)", BY_STATION, "1|2"),
        ("{},Dist A (m),Dist B (m),PPV A (mm/s),PPV B (mm/s)", BY_QUANTITY, "A|B"),
        ("{},Distance (m),PPV (mm/s),Distance (m).1,PPV (mm/s).1", BY_STATION, "first|1"),
        ("{},Distance (m),PPV (mm/s),Distance (m),PPV (mm/s)", BY_STATION, "1|2"),
        ("{},Distance (m),,PPV (mm/s),\n,,School,Farm,School,Farm", BY_QUANTITY, "School|Farm"),
        ("{},Distance (m),,PPV (mm/s),\n,,101,102,101,102", BY_QUANTITY, "101|102"),
    ],
)
def test_each_layout_gives_one_row_for_a_reading(read, heading, body, stations):
    intake = read(f"{heading.format('Shot,Charge per delay (kg)')}\n{body}")
    near, far = stations.split("|")
    assert readings(intake.entries) == EXPECTED
    assert intake.entries.station == [near, far, near, near, far]
    assert intake.entries.censoring[-1] == BELOW
    assert "station_groups" in [warning.code for warning in intake.warnings]


def test_groups_with_their_own_station_components_and_airblast(read):
    group = ["Monitor", "Dist (ft)", "Tran", "Vert", "Long", "Freq", "Air (dB)"]
    cells = ["Mill", 1000, 0.1, 0.3, 0.2, 20, 110, "Barn", 2000, 0.05, 0.02, 0.04, 9, 101]
    entries = read(
        as_xlsx([["Date", *group, *group, "lbs/delay"], ["2024-03-04", *cells, 100]])
    ).entries
    assert (entries.station, entries.line) == (["Mill", "Barn"], [2, 2])
    assert entries.ppv_mm_s == pytest.approx([7.62, 1.27])
    assert entries.charge_kg == pytest.approx([45.359237] * 2)
    assert (entries.details["frequency_hz"], entries.details["airblast_db"]) == (
        [20, 9],
        [110, 101],
    )


def test_one_stations_airblast_is_not_the_others_and_a_last_column_is_the_blasts(read):
    log = "School,,,Farm,,\nDist (m),PPV (mm/s),Airblast (dB),Dist (m),PPV (mm/s),MIC (kg)\n"
    entries = read(log + "300,4,110,900,1,50\n").entries
    assert (entries.details["airblast_db"], entries.charge_kg) == ([110, None], [50, 50])


@pytest.mark.parametrize(
    "heading",
    [
        "MIC (kg),Min distance (m),Max PPV (mm/s),Max distance (m),Min PPV (mm/s)",
        "MIC (kg),Horizontal dist (m),Horizontal PPV (mm/s),Slant dist (m),Slant PPV (mm/s)",
        "MIC (kg),Distance 1 (m),PPV 1 (mm/s),Distance 2 (ft),PPV 2 (in/s),Distance 3 (m),Other",
        "MIC (kg),Distance (m),PPV (mm/s),Safe distance (m),Safe PPV (mm/s)",
        "MIC (kg),Distance (m),PPV School (mm/s),PPV Farm (mm/s),Other",
        ",,Inn,,Farm,,Mill\nMIC (kg),Dist (m),PPV (mm/s),Dist (m),PPV (mm/s),Dist (m),PPV (mm/s)",
    ],
    ids=["extremes", "measures", "uneven", "limits", "one distance", "names out of line"],
)
def test_columns_that_do_not_pair_up_are_asked_about(refusal, heading):
    width = heading.rpartition("\n")[2].count(",") + 1
    row = ",".join(map(str, [50, 300, 4, 900, 1, 600, 2][:width]))
    assert refusal(f"{heading}\n{row}\n").code == "columns_needed"


def test_the_limit_on_rows_holds_for_the_readings(refusal, monkeypatch):
    monkeypatch.setattr("service.ingest.limits.MAX_ROWS", 4)
    log = f"Shot,MIC (kg),Dist A (m),PPV A (mm/s),Dist B (m),PPV B (mm/s)\n{BY_STATION}"
    assert refusal(log).code == "too_many_rows"


def test_the_caller_can_still_pick_one_station(read):
    log = f"Shot,MIC (kg),Dist A (m),PPV A (mm/s),Dist B (m),PPV B (mm/s)\n{BY_STATION}"
    picked = {"distance_m": "Dist A (m)", "ppv_mm_s": "PPV A (mm/s)"}
    assert read(log, columns=picked).entries.ppv_mm_s == [4, 6, 2]


def test_a_stray_separator_costs_each_reading_of_its_row(read):
    log = f"Shot,MIC (kg),Dist A (m),PPV A (mm/s),Dist B (m),PPV B (mm/s)\n{BY_STATION}"
    reasons = read(log.replace("B1,50", "B1,50,5")).entries.reason
    assert list(map(bool, reasons)) == [True, True, False, False, False]
