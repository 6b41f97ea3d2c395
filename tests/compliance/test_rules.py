"""Each standard's own rule, and the readings that leave it undecided."""

from datetime import date, timedelta

import pytest

from service.compliance import operations
from tests.support.measured_site import QUARTER, pattern, reading
from tests.support.site_log import record

pytestmark = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)

AUSTRALIAN = {"standard": "as2187-sensitive-long"}


def fire(site, count, loud, field="ppv_mm_s"):
    """`loud` gives the levels of the blasts that are not quiet, by number."""
    quiet = [reading(number, airblast_db=105 + number % 3) for number in range(1, count + 1)]
    site.add([each | {field: loud.get(at, each[field])} for at, each in enumerate(quiet, 1)])


def codes(report):
    return [notice["code"] for notice in report["warnings"]]


@pytest.mark.parametrize(
    ("count", "loud", "more", "verdict"),
    [
        (20, {7: 9}, {}, "met"),
        (19, {7: 9}, {}, "not_met"),
        (20, {7: 9, 20: 5.1}, {}, "not_met"),
        (20, {7: 10.1}, {}, "not_met"),
        (20, {7: 9}, {"never_exceed": True}, "not_met"),
    ],
)
def test_95_percent_of_blasts_and_none_over_the_maximum(site, count, loud, more, verdict):
    fire(site, count, loud)
    site.receptor(**AUSTRALIAN, **more)
    school = site.at()
    assert (school["verdict"], len(school["exceedances"])) == (verdict, len(loud))
    assert school["vibration"]["blasts_over_maximum"] == (max(loud.values()) > 10)


@pytest.mark.parametrize(
    ("loud", "first", "verdict", "most"),
    [
        ({5: 116, 15: 116}, 1, "met", 1),
        ({5: 116, 14: 116}, 1, "not_met", 2),
        ({5: 116, 14: 116}, 10, "not_met", 2),
        ({5: 116, 6: 116}, 7, "met", 0),
        ({5: 121}, 1, "not_met", 1),
    ],
)
def test_nine_of_any_ten_blasts_in_a_row(site, loud, first, verdict, most):
    fire(site, 30, loud, "airblast_db")
    site.receptor(airblast_standard="queensland")
    school = site.at(**{"from": f"2024-01-{first:02}"})
    assert (school["verdict"], school["airblast"]["most_over_in_a_run"]) == (verdict, most)


def test_an_overload_may_have_passed_the_maximum(site):
    fire(site, 20, {})
    site.put("B3", "school", ppv_mm_s=8, censoring="above")
    site.receptor(**AUSTRALIAN)
    assert (site.at()["verdict"], site.at()["vibration"]["share_within"]) == ("undecided", 0.95)


@pytest.mark.parametrize(("decision", "verdict"), [("use", "not_met"), ("withdraw", "met")])
def test_a_held_reading_over_the_limit_leaves_it_undecided(site, decision, verdict):
    fire(site, 5, {})
    site.receptor(limit_mm_s=5)
    site.add([reading(2, ppv=2.5)])
    assert site.at()["verdict"] == "met"
    site.add([reading(3, ppv=7)])
    school = site.at()
    assert (school["verdict"], school["vibration"]["share_within"]) == ("undecided", 1)
    site.confirm(decision=decision)
    assert site.at()["verdict"] == verdict


def test_an_airblast_limit_with_no_airblast_measured_is_not_met_by_default(site):
    site.add([reading(1, "farm", airblast_db=110), reading(1)])
    site.receptor(limit_mm_s=5, limit_db=115)
    school = site.at()
    assert (school["vibration"]["verdict"], school["verdict"]) == ("met", "not_measured")


def test_an_undated_reading_may_belong_to_any_period_before_it_was_logged(site):
    today = date.today()
    site.add([reading(1), reading(2, date=str(today + timedelta(3))), record("X", "school")])
    site.receptor(limit_mm_s=4)
    report = site.report(**QUARTER)
    (school,) = report["receptors"]
    assert (school["verdict"], school["counts"]["undated"]) == ("undecided", 1)
    assert [each["blast_id"] for each in school["in_doubt"]] == ["X"]
    assert (report["blasts_fired"], codes(report)) == (1, ["undated_readings"])
    assert site.at()["verdict"] == "not_met"
    assert site.at(**{"from": str(today + timedelta(3))})["verdict"] == "met"


def test_an_undated_reading_takes_the_date_of_its_blast(site):
    site.add([reading(1, "farm"), record("B1", "school", ppv_mm_s=6)])
    site.receptor(limit_mm_s=5)
    assert [each["date"] for each in site.at(**QUARTER)["exceedances"]] == ["2024-01-01"]
    assert site.at(**{"from": "2024-04-01"})["readings"] == []


def test_blasts_are_told_apart_by_date_when_ids_repeat_and_by_station_with_none(site):
    unnamed = [reading(day, ppv=ppv, blast_id=None) for day in range(2, 8) for ppv in (2, 3)]
    site.add([reading(1), reading(1, date="2025-01-01"), *unnamed])
    site.receptor(limit_mm_s=5)
    assert site.at()["blasts_monitored"] == site.at()["blasts_fired"] == 2 + 12
    assert codes(site.report()) == ["blasts_inferred"]


def test_a_replaced_log_stays_in_sight_and_counts_for_nothing(site):
    site.add([record("wrong", "school", ppv_mm_s=90)])
    site.add([reading(1)], replace_log=True)
    site.receptor(limit_mm_s=5)
    school = site.at()
    assert (school["verdict"], school["blasts_fired"]) == ("met", 1)
    assert [each["ppv_mm_s"] for each in school["set_aside"]] == [90]


def test_a_reading_that_only_gained_a_detail_was_not_corrected(site):
    fire(site, 3, {2: 118}, "airblast_db")
    site.put("B1", "school", ppv_mm_s=2, frequency_hz=20)
    site.put("B2", "school", ppv_mm_s=2, airblast_db=108)
    site.receptor(limit_db=115)
    school = site.at()
    assert school["counts"]["corrected"] == 1
    assert [each["corrected_from_db"] for each in school["set_aside"]] == [118]


def test_the_report_says_what_it_cannot_speak_for(site):
    site.add([reading(1), reading(1, "farm"), reading(1, None, distance_m=500)])
    gaps = ["stations_without_receptor", "readings_without_station"]
    assert codes(site.report()) == ["no_receptors", *gaps]
    assert site.report()["verdict"] == "not_measured"
    site.receptor("School", station=None, limit_mm_s=5)
    site.request("PUT", "/stations/school", json={"x_m": 420, "y_m": 0})
    assert codes(site.report()) == gaps
    assert codes(site.at()) == ["station_by_name", "station_apart"]
    assert site.at()["blasts_monitored"] == 1


def test_a_plan_with_no_reading_may_be_a_blast_that_was_not_monitored(site):
    fire(site, 1, {})
    site.receptor(limit_mm_s=5)
    for blast in ("b1", "B2"):
        site.request("PUT", f"/blasts/{blast}", json={"holes": pattern(50)})
    (notice,) = site.report()["warnings"]
    assert notice["message"].startswith("No reading belongs to 1 plan(s) of this period: 'B2'")
    assert site.report(**QUARTER)["warnings"] == []


def test_a_report_too_large_is_refused(site, monkeypatch):
    monkeypatch.setattr(operations, "MOST_JUDGED", 5)
    fire(site, 3, {})
    for name in ("house", "barn"):
        site.receptor(name, station="school", limit_mm_s=5)
    assert site.report(422)["code"] == "report_too_large"
    assert site.at("barn")["verdict"] == "met"
