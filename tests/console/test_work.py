"""An engineer's day at a keyless console, in Chromium. The API is the oracle."""

import re

import pytest

from service.core.blasting.units import KG_PER_LB, M_PER_FT
from service.db.jobs import JobRow
from tests.support.quarry import Site
from tests.support.site_log import HISTORY, LoggedSite, record

pytestmark = [pytest.mark.browser, pytest.mark.parametrize("settings", ["sqlite"], indirect=True)]

PIT = "/console/sites/pit"


@pytest.fixture
def pit(client):
    site = LoggedSite(client)
    site.add(HISTORY)
    return site


def headline(visitor):
    return float(visitor.text(".figure").split()[0].replace(",", ""))


def test_a_file_is_asked_about_and_previewed_before_it_is_stored(visitor, client):
    rows = [f"B{n},{100 * n},50,{20 / n:.3f},{n}" for n in range(1, 7)]
    visitor.open("/")
    visitor.follow("Add a site")
    visitor.fill({"Name of the site": "new pit"})
    visitor.attach("\n".join(["Shot,Distance,Alpha,PPV,Beta", *rows, "B9,far,50,1,1", ""]))
    visitor.send("Preview")
    assert "A question about the file" in visitor.text("#live")
    assert not re.search("[`{]|Send ", visitor.text("[role=alert]"))
    visitor.fill({"Charge per delay is in column": "Alpha"})
    visitor.send("Preview again")
    visitor.fill({"Units, where a column has none": "imperial"})
    visitor.send("Preview again")
    assert "6 new readings 0 in the log already 0 would be held" in visitor.text("#live")
    assert "30.48 22.68 508" in visitor.text("#live")
    assert client.get("/sites").json()["items"] == []

    visitor.send("Add to the log")
    first = LoggedSite(client, "new pit").readings()[0]
    assert first["distance_m"] == pytest.approx(100 * M_PER_FT)
    assert first["charge_kg"] == pytest.approx(50 * KG_PER_LB)
    visitor.follow("Go to the site")
    assert "6 readings in use" in visitor.text()


def test_nothing_is_stored_but_what_was_previewed(visitor, pit):
    visitor.open("/console/upload?site=pit")
    visitor.attach("distance_m,charge_kg,ppv_mm_s\n300,100,4\n")
    visitor.send("Preview")
    assert visitor.button("Add to the log").is_visible()
    visitor.page.get_by_label("Withdraw all").check()
    assert not visitor.button("Add to the log").is_visible()
    visitor.send("Preview again")
    assert pit.shown()["readings"] == len(HISTORY)
    visitor.send("Replace the log")
    assert pit.shown()["readings"] == 1


def test_held_readings_are_reviewed_and_others_corrected(visitor, pit):
    pit.add([record("B1", ppv_mm_s=0.002), record("B2", distance_m=310, ppv_mm_s=0.003)])
    visitor.open("/console")
    assert "Held readings" in visitor.text()
    visitor.follow("pit")
    visitor.follow("Review")
    visitor.fill({"Decision": "use"})
    visitor.press("Apply")
    assert "Tick the readings" in visitor.text("[role=alert]")
    visitor.page.get_by_role("checkbox", name="B1 at station-1").check()
    visitor.press("Apply")
    assert [each["blast_id"] for each in pit.readings(status="held")] == ["B2"]

    visitor.follow("Readings")
    visitor.fill({"Blast": "B1"})
    visitor.press("Filter")
    visitor.follow("B1 at station-1")
    visitor.fill({"PPV, mm/s": 4.4, "Reason for the change": "Misread"})
    visitor.press("Save the correction")
    assert pit.readings(blast_id="B1")[0]["ppv_mm_s"] == 4.4
    assert "Misread" in visitor.text()
    visitor.fill({"Reason for the change": "Loose geophone"})
    visitor.press("Withdraw the reading")
    assert pit.readings(blast_id="B1")[0]["status"] == "withdrawn"


def test_a_reading_is_typed_in_imperial_units(visitor, pit):
    visitor.open(f"{PIT}/readings/new")
    visitor.press("Imperial")
    numbers = {"Distance, ft": 1000, "Charge per delay, lb": 250, "PPV, in/s": 0.2}
    visitor.fill({"Blast": "B7", "Station": "school", **numbers})
    visitor.press("Add the reading")
    (reading,) = pit.readings(blast_id="B7")
    assert (reading["distance_m"], reading["ppv_mm_s"]) == pytest.approx((304.8, 5.08))


def test_answers_are_the_apis_rounded_to_the_safe_side(visitor, client, database):
    site = Site(client, database)
    site.serve("anchored")
    shared = {"station": "station-2", "features": {"burden_m": 11 * M_PER_FT, "gsi": 55}}
    visitor.open("/console/sites/quarry/ask/charge")
    visitor.press("Imperial")

    def ask(question, values):
        visitor.follow(question)
        visitor.page.get_by_text("Blast design and ground").press("Enter")
        visitor.fill({"Station": "station-2", "Burden, ft": 11, "GSI": 55, **values})
        visitor.press("Calculate")

    ask("Largest charge", {"Distance, ft": 1000, "PPV limit, in/s": 0.4})
    allowed = site.ask("/max-charge", distance_ft=1000, limit_in_s=0.4, **shared)["charge_lb"]
    assert 0.99 * allowed < headline(visitor) <= allowed
    ask("Prediction", {"Distance, ft": 1000, "Charge per delay, lb": 250, "PPV limit, in/s": 0.01})
    bound = site.ask("/predict", distance_ft=1000, charge_lb=250, **shared)["upper_in_s"]
    assert bound <= headline(visitor) < 1.01 * bound
    assert "The bound is over the limit" in visitor.text()
    ask("Safe distance", {"Charge per delay, lb": 250, "PPV limit, in/s": 0.4})
    least = site.ask("/min-distance", charge_lb=250, limit_in_s=0.4, **shared)["distance_ft"]
    assert least <= headline(visitor) < 1.01 * least
    ask("Charge table", {"Distances, ft": "1000, 1200", "PPV limits, in/s": "0.4"})
    listed = float(re.search(r"1,000 ft ([\d,.]+) lb", visitor.text())[1].replace(",", ""))
    assert 0.99 * allowed < listed <= allowed


@pytest.mark.parametrize("question", ["charge", "table"])
def test_a_decimal_comma_is_refused_and_the_form_keeps_it(visitor, pit, question):
    label = {"charge": "PPV limit, mm/s", "table": "PPV limits, mm/s"}[question]
    visitor.open(f"{PIT}/ask/{question}")
    visitor.page.locator("[name^=distance]").fill("300")
    visitor.page.get_by_label(label).press_sequentially("2,5")
    visitor.press("Calculate")
    assert "with no comma" in visitor.text("[role=alert]")
    assert visitor.page.get_by_label(label).input_value() == "2,5"


def test_receptors_are_added_edited_and_removed(visitor, pit):
    visitor.open(f"{PIT}/receptors")
    visitor.fill({"Name": "school", "East, m": 304.8, "North, m": -150})
    visitor.press("Save the receptor")
    assert "limit" in visitor.text("[role=alert]")
    visitor.fill({"PPV limit, mm/s": 12.7, "Station that stands there": "station-2"})
    visitor.press("Save the receptor")
    visitor.press("Imperial")
    visitor.follow("Edit school")
    visitor.press("Save the receptor")
    (stored,) = pit.request("GET", "/receptors")["items"]
    assert (stored["x_ft"], stored["limit_in_s"], stored["station"]) == (1000, 0.5, "station-2")
    visitor.page.get_by_label("Remove school").press("Enter")
    visitor.press("Yes, remove it")
    assert pit.request("GET", "/receptors")["items"] == []


def test_training_shows_its_end_and_a_choice_can_be_pinned_and_undone(visitor, pit, run_jobs):
    visitor.open(f"{PIT}/models")
    visitor.fill({"Method": "usbm"})
    visitor.press("Train")
    assert "Waiting for a worker" in visitor.text()
    run_jobs()
    visitor.page.get_by_text("It now answers for the site").wait_for()
    trained = pit.shown()["model_id"]

    visitor.follow("Models")
    visitor.page.get_by_text("Compare several methods").press("Enter")
    visitor.page.get_by_role("checkbox", name="Indian Standard law").press("Space")
    visitor.press("Compare")
    run_jobs()
    visitor.page.get_by_text("had the lowest error").wait_for()
    visitor.press("Pin indian-standard")
    assert "Indian Standard law" in visitor.text(".card:has-text('What answers')")
    visitor.press("Roll back")
    assert (pit.shown()["model_id"], pit.shown()["pinned"]) == (trained, True)
    visitor.press("Unpin")
    assert not pit.shown()["pinned"]


def test_sites_that_need_attention_come_first_and_say_why(visitor, client, database, pit):
    for name in ("calm", "stalled"):
        LoggedSite(client, name).add(HISTORY)
    for blast in pit.blasts_at(4, 4):
        pit.add(blast)
    job = LoggedSite(client, "stalled").ask("/jobs")
    with database.write() as session:
        row = session.get_one(JobRow, job["id"])
        row.status, row.error = "failed", {"code": "out_of_memory", "message": "No memory."}
    visitor.open("/console")
    assert re.search("pit Drifted .* stalled Failed job .* calm Nothing", visitor.text())
    visitor.follow("pit")
    assert "widened" in visitor.text()
    assert visitor.page.get_by_alt_text("share of the bound").is_visible()
    visitor.open("/console/sites/stalled")
    visitor.follow("Review")
    assert "The job failed. No memory." in visitor.text()


def test_an_exceedance_leads_to_the_compliance_report(visitor, pit):
    place = {"x_m": 300, "y_m": 0, "station": "station-1", "limit_mm_s": 500}
    pit.request("PUT", "/receptors/school", json=place)
    visitor.open("/console")
    assert "Over a limit" not in visitor.text()
    pit.add([record(date="2025-03-04", ppv_mm_s=600)])
    visitor.open(PIT)
    assert "1 reading exceeded a limit lately" in visitor.text()
    visitor.follow("Review")
    assert "600" in visitor.text()
    visitor.open(f"{PIT}/reports")
    assert visitor.page.get_by_label("From").get_attribute("type") == "date"
    visitor.fill({"From": "2025-03-01"})
    with visitor.page.expect_download() as started:
        visitor.button("Download CSV").press("Enter")
    assert "from=2025-03-01" in started.value.url
    assert started.value.path().read_text().count('500.0,"over"') == 1


def test_a_report_opens_at_the_distances_asked_for(visitor, pit):
    visitor.open(f"{PIT}/reports")
    visitor.fill({"Distances, m": "275 410", "PPV limits, mm/s": "7"})
    visitor.press("Open the model's report")
    assert re.search(r"Limit 7 mm/s 275 m .* 410 m ", visitor.text("#charges"))


def test_a_hole_list_is_assessed_hole_by_hole(visitor, pit):
    pit.request("PUT", "/receptors/school", json={"x_m": 200, "y_m": 0, "limit_mm_s": 5})
    rows = [f"A{n},{4 * n},0,150,{50 * n}" for n in range(1, 4)]
    visitor.open(f"{PIT}/blasts")
    visitor.follow("Assess a hole list")
    visitor.fill({"Blast": "2027/8"})
    visitor.attach("\n".join(["id,x_m,y_m,charge_kg,time_ms", *rows, ""]))
    visitor.send("Preview")
    assert "3 charges, with 450 kg" in visitor.text("#live")
    visitor.press("Store and assess")
    assert "Over a limit as planned. Vibration at school governs" in visitor.text()
    for hole in pit.ask("/assess", blast_id="2027/8")["holes"]:
        shown = float(re.search(rf"{hole['id']} 150 ([\d.]+)", visitor.text())[1])
        assert 0.99 * hole["allowed_kg"] < shown <= hole["allowed_kg"]
    visitor.follow("Print and sign")
    assert "2027/8" in visitor.text("header")
    visitor.page.go_back()
    visitor.press("Imperial")
    visitor.page.get_by_text("Remove the plan").press("Enter")
    visitor.press("Yes, remove it")
    assert pit.request("GET", "/blasts")["items"] == []


def test_a_reading_is_taken_from_an_event_export(visitor, pit):
    peaks = {"Tran": 2.1, "Vert": 3.4, "Long": 5.25}
    visitor.open(f"{PIT}/readings/new")
    visitor.fill(
        {"Blast": "B7", "Station": "school", "Distance, m": 300, "Charge per delay, kg": 90}
    )
    lines = ["Serial Number : UM1", *(f"{axis} PPV : {peak} mm/s" for axis, peak in peaks.items())]
    visitor.attach("".join(f'"{line}"\n' for line in lines), "event.txt")
    visitor.press("Add the reading")
    assert "5.25 mm/s from 90 kg at 300 m" in visitor.text()
    assert pit.readings(blast_id="B7")[0]["vertical_mm_s"] == 3.4
