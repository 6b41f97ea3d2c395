"""The compliance report and the blast's page, against the API's own figures."""

import csv
import io
import re
from html import unescape

import pytest

from service.reports import compliance_page
from tests.support.measured_site import QUARTER, MeasuredSite, fill_quarter, pattern, reading
from tests.support.site_log import HISTORY

pytestmark = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)


def words(html):
    text = re.sub(r"<style>.*?</style>|<[^>]*>", " ", html, flags=re.DOTALL)
    return " ".join(unescape(text).split())


def table(html, name):
    body = html.split(f'id="{name}"')[1].split("<tbody>")[1].split("</tbody>")[0]
    rows = re.findall(r"<tr.*?</tr>", body, re.DOTALL)
    return [[words(cell) for cell in re.findall(r"<t[hd].*?</t[hd]>", r, re.DOTALL)] for r in rows]


def number(cell):
    return float(cell.removeprefix("▼").replace(",", ""))


@pytest.fixture
def site(client):
    site = MeasuredSite(client)
    site.add(HISTORY)
    site.receptor("school", station="station-1", limit_mm_s=5)
    site.receptor("farm", station=None, x_m=-500, y_m=200, standard="usbm-drywall")
    site.request("PUT", "/blasts/7/A", json={"holes": pattern(150)})
    return site


def test_the_compliance_page_shows_the_hand_calculated_figures(client):
    html = fill_quarter(MeasuredSite(client)).download("compliance/report", **QUARTER).text
    assert table(html, "receptors") == [
        ["farm", "Not met", "7 of 10", "0", "5 of 7", "22", "no limit", "–"],
        ["school", "Not met", "8 of 10", "1", "5 of 8", ">31.7", "2 of 3", "118"],
        ["well", "Not measured", "0 of 10", "0", "–", "–", "no limit", "–"],
    ]
    text = words(html)
    assert "A limit was not met at farm, school. There is a limit with no measurement" in text
    assert "1 held for review and 1 withdrawn" in text
    assert "B4 2024-01-04 300 120 4.2 5 Corrected; it was 12 mm/s. Misread" in text
    assert "B5 2024-01-05 300 120 7 over 5 Held, not counted." in text
    assert html.count("<figure>") == 3 + 2


def test_a_share_just_short_is_not_rounded_up_and_a_cut_list_says_so(client, monkeypatch):
    monkeypatch.setattr(compliance_page, "_MOST_READINGS", 30)
    site = MeasuredSite(client)
    site.add([reading(1, ppv=6 if at < 11 else 2, blast_id=f"B{at}") for at in range(219)])
    site.receptor(standard="as2187-sensitive-long")
    text = words(site.download("compliance/report", units="imperial").text)
    assert "Not met 208 of 219 blasts within (94.9%)" in text
    assert "0.1969 in/s (largest component), for 95% of blasts, and 0.3937 in/s at most" in text
    assert text.count("0.2362 over") == 11
    assert "These are the latest 30 of 219" in text


@pytest.mark.parametrize(("units", "unit", "kg"), [("metric", "kg", 1), ("imperial", "lb", 0.4536)])
def test_the_loading_sheet_allows_no_more_than_the_assessment(site, units, unit, kg):
    assessment = site.ask("/assess", blast_id="7/A", confidence=0.9)
    assert not assessment["within_limits"]
    html = site.download("blasts/7/A/report", units=units, confidence=0.9).text
    sheet = site.download("blasts/7/A/loading.csv", units=units, confidence=0.9).content
    lines = csv.DictReader(io.StringIO(sheet.decode("utf-8-sig")))
    for hole, row, line in zip(assessment["holes"], table(html, "loading"), lines, strict=True):
        assert hole["id"] == row[0] == line["id"]
        assert row[3].startswith("▼") == (hole["allowed_kg"] < hole["charge_kg"])
        for load in number(row[3]), float(line[f"allowed_{unit}"]):
            assert load * kg == pytest.approx(hole["allowed_kg"], rel=0.002)
            assert load * kg <= hole["allowed_kg"] * (1 + 2e-5 * (unit == "lb"))
    assert "Do not load as planned" in words(html)
    assert [row[1] for row in table(html, "planned")] == ["Within", "Over: PPV"]
    assert [row[1] for row in table(html, "lightened")] == ["Within", "Within"]
    bound = assessment["receptors"][1]["upper_mm_s"] / (25.4 if unit == "lb" else 1)
    assert bound <= number(table(html, "planned")[1][5].removesuffix("(90%)")) < 1.01 * bound


def test_a_forecast_is_never_called_compliant(site):
    site.request("PUT", "/blasts/light", json={"holes": pattern(2)})
    text = words(site.download("blasts/light/report").text)
    assert "the forecast's upper bounds are within every limit" in text
    assert not re.search(r"(?i)complian|\bsafe|▼", text)
    assert site.shown()["fallback_model_id"] in text


def test_after_the_shot_the_page_has_the_forecast_made_before_it(site):
    site.put("7/A", "station-2", date="2020-01-01", distance_m=77, charge_kg=9, ppv_mm_s=8)
    before = site.predict(280, 150, station="station-1")
    site.put("7/A", "station-1", date="2027-01-01", distance_m=280, charge_kg=150, ppv_mm_s=44)
    assert site.predict(280, 150, station="station-1")["upper_mm_s"] > before["upper_mm_s"]
    text = words(site.download("blasts/7/A/report").text)
    assert "A reading was over the limit at school." in text
    found = re.search(r"school 2027-01-01 280 150 44 over 5 ([\d.]+) \(([\d.]+)\)", text)
    forecast = before["ppv_mm_s"], before["upper_mm_s"]
    assert tuple(map(float, found.groups())) == pytest.approx(forecast, rel=0.005)
    assert "Not measured: farm." in text
    assert "2020-01-01" not in text


def test_a_plan_that_cannot_be_assessed_gets_no_charge_to_load(site):
    site.receptor("farm", station=None, x_m=400_000, limit_mm_s=5)
    html = site.download("blasts/7/A/report").text
    assert "not assessed, so no charge here was checked" in words(html)
    assert "over 100 km" in words(html)
    assert {row[3] for row in table(html, "loading")} == {"–"}
    assert site.request("GET", "/blasts/7/A/loading.csv", 422)["code"] == "too_far"
    assert site.request("GET", "/blasts/8/report", 404)["code"] == "blast_not_found"


def test_holes_with_no_names_are_found_by_their_places(site):
    deck = {"x_ft": 0, "y_ft": 10, "charge_lb": 5}
    site.request("PUT", "/blasts/decks", json={"holes": [deck | {"time_ms": at} for at in (0, 25)]})
    html = site.download("blasts/decks/report").text
    assert table(html, "loading") == [
        ["No. 1 at 0.0, 10.0", "0", "5", "5", ""],
        ["No. 2 at 0.0, 10.0", "25", "5", "5", ""],
    ]
    assert "1 hole, in 2 decks" in words(html)


def test_a_blast_that_no_charge_brings_within_its_limits(site):
    site.receptor("school", station=None, x_m=0, limit_mm_s=0.001)
    html = site.download("blasts/7/A/report").text
    assert "No charge in these holes would bring it within" in words(html)
    assert {row[3] for row in table(html, "loading")} == {"▼ none"}
