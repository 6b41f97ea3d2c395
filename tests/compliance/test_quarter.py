"""The figures of a small log against a hand calculation. `fill_quarter` has the log's table."""

import csv
import io

import pytest

from service.compliance.operations import recent_exceedances
from service.db.registry import SiteRow
from tests.support.measured_site import QUARTER, reading
from tests.support.site_log import record

on_sqlite = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)


def blasts(tally):
    return [tally[f"blasts_{name}"] for name in ("measured", "within", "undecided", "over")]


def listed(readings, *fields):
    return [tuple(each[name] for name in ("blast_id", *fields)) for each in readings]


def rows_of(site, **query):
    text = site.download("compliance.csv", **query).content.decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text, newline="")))


def test_the_figures_match_a_hand_calculation(quarter):
    report = quarter.report(**QUARTER)
    farm, school, well = report["receptors"]
    assert (report["verdict"], report["blasts_fired"]) == ("not_met", 10)
    counts = {"censored": 2, "held": 1, "withdrawn": 1, "corrected": 1, "undated": 0}
    assert report["counts"] == {"used": 14, **counts}

    assert school["counts"] == {"used": 7, **counts}
    assert (school["blasts_monitored"], school["blasts_not_triggered"]) == (8, 1)
    assert blasts(school["vibration"]) == [8, 5, 0, 3]
    assert school["vibration"]["share_within"] == 5 / 8
    assert blasts(school["airblast"]) == [3, 2, 0, 1]
    assert listed(school["exceedances"], "ppv_mm_s", "airblast") == [
        ("B3", 6.5, "over"),
        ("B7", 31.7, None),
        ("B9", 5.5, None),
    ]
    assert listed(school["in_doubt"], "ppv_mm_s", "status") == [("B5", 7.0, "held")]
    assert listed(school["set_aside"], "ppv_mm_s", "corrected_from_mm_s", "reason") == [
        ("B4", 4.2, 12.0, "Misread"),
        ("B6", 8.0, None, "A lorry passed"),
    ]
    assert school["highest_ppv"]["blast_id"] == "B7"
    assert school["highest_airblast"]["airblast_db"] == 118

    assert blasts(farm["vibration"]) == [7, 5, 1, 1]
    limits = [each["limit_mm_s"] for each in farm["readings"]]
    assert limits == pytest.approx([19.05, 9.58, 25.53, 9.58, 9.58, 38.3, 19.05], abs=0.005)
    assert listed(farm["exceedances"]) == [("B2",)]
    assert listed(farm["in_doubt"]) == [("B5",)]
    assert farm["airblast"] is None

    assert (well["verdict"], well["blasts_monitored"]) == ("not_measured", 0)
    assert well["vibration"]["share_within"] is None
    assert [notice["code"] for notice in well["warnings"]] == ["no_station"]


@on_sqlite
def test_a_period_includes_both_its_ends(quarter):
    assert listed(quarter.at(**{"from": "2024-01-02", "to": "2024-01-03"})["readings"]) == [
        ("B2",),
        ("B3",),
    ]
    assert quarter.report(**{"from": "2024-04-01"})["blasts_fired"] == 1
    assert quarter.report(**{"from": "0001-01-01", "to": "9999-12-31"})["blasts_fired"] == 11
    assert quarter.at(to="2023-12-31")["verdict"] == "not_measured"
    assert (
        quarter.report(422, **{"from": "2024-02-01", "to": "2024-01-01"})["code"] == "empty_period"
    )
    assert quarter.report(422, receptor="shcool")["code"] == "unknown_receptor"


@on_sqlite
def test_each_reading_stands_beside_the_forecast_made_before_its_blast(quarter):
    before = quarter.predict(station="farm")
    quarter.add([reading(12, "farm", 2 * before["upper_mm_s"], frequency_hz=60)])
    farm = quarter.at("farm", **{"from": "2024-01-12"})
    (shown,) = farm["readings"]
    assert shown["forecast_mm_s"] == pytest.approx(before["ppv_mm_s"])
    assert shown["forecast_upper_mm_s"] == pytest.approx(before["upper_mm_s"])
    ratio = pytest.approx(2 * before["upper_mm_s"] / before["ppv_mm_s"])
    assert farm["forecasts"] == {"readings": 1, "over_upper": 1, "median_ratio": ratio}


@on_sqlite
def test_the_csv_has_the_readings_of_the_json(quarter):
    rows, report = rows_of(quarter, **QUARTER), quarter.report(**QUARTER)
    readings = [each for receptor in report["receptors"] for each in receptor["readings"]]
    assert len(rows) == 7 + 11 + 1
    for row, each in zip(rows, readings, strict=False):
        expected = {name: "" if value is None else str(value) for name, value in each.items()}
        assert row | {"id": row["reading_id"]} == row | expected
    assert (rows[-1]["receptor"], rows[-1]["receptor_verdict"]) == ("well", "not_measured")


@on_sqlite
def test_no_text_in_the_csv_becomes_a_formula(site):
    site.add([record("=1+1", "@SUM(A1)", instrument="-2+3")])
    site.receptor(" +cmd", station="@SUM(A1)", limit_mm_s=5)
    site.withdraw("=1+1", "@SUM(A1)", reason='=HYPERLINK("x")')
    (row,) = rows_of(site)
    cells = [row[name] for name in ("receptor", "station", "blast_id", "instrument", "reason")]
    assert cells == ["' +cmd", "'@SUM(A1)", "'=1+1", "'-2+3", '\'=HYPERLINK("x")']


@on_sqlite
def test_receptors_stored_in_imperial_units_get_an_imperial_report(site):
    site.add([{"station": "school", "distance_ft": 300, "charge_lb": 200, "ppv_in_s": 1.25}])
    site.receptor(x_m=None, y_m=None, x_ft=300, y_ft=0, standard="us-30cfr816")
    (shown,) = site.at()["readings"]
    assert (shown["distance_ft"], shown["charge_lb"]) == (300, 200)
    assert (shown["ppv_in_s"], shown["limit_in_s"], shown["vibration"]) == (1.25, 1.25, "within")
    (row,) = rows_of(site)
    assert row["ppv_in_s"] == "1.25"
    assert "ppv_mm_s" not in row
    assert "ppv_in_s" not in site.at(units="metric")["readings"][0]


def test_recent_exceedances_are_those_of_the_logs_last_90_days(quarter, database):
    quarter.add([reading(12, ppv=4.0, date="2024-04-02")])
    with database.read() as session:
        found = recent_exceedances(session, session.get(SiteRow, quarter.name))
    assert [(each.blast_id, each.quantity, each.measured, each.limit) for each in found] == [
        ("B11", "vibration", 9.0, 5),
        ("B9", "vibration", 5.5, 5),
        ("B7", "vibration", 31.7, 5),
        ("B3", "vibration", 6.5, 5),
        ("B3", "airblast", 118, 115),
    ]
