import math

import pytest

from tests.support.quarry import codes
from tests.support.site_log import HISTORY, LoggedSite

HOLES = [
    {"id": "A1", "x_m": 0, "y_m": 0, "charge_kg": 50, "time_ms": 0},
    {"id": "A1", "x_m": 0, "y_m": 0, "charge_kg": 40, "time_ms": 5},
    {"id": 2, "x_m": 200, "y_m": 0, "charge_kg": 60, "time_ms": 500},
    {"id": "A3", "x_m": 190, "y_m": 0, "charge_kg": 20, "time_ms": 509},
]
HOLE_LIST = "Hole,East,North,Explosive,Fires\nA1,0,0,110,0\nA2,13,0,110,25\n"
COLUMNS = '{"id":"Hole","x_m":"East","y_m":"North","charge_kg":"Explosive","time_ms":"Fires"}'


@pytest.fixture
def site(client):
    site = LoggedSite(client)
    site.add([each | {"burden_m": 3.0} for each in HISTORY])
    site.request("PUT", "/receptors/school", json={"x_m": 500, "y_m": 0, "limit_mm_s": 4})
    return site


def store(site, blast_id="B8", status=200, **plan):
    return site.request("PUT", f"/blasts/{blast_id}", status, json={"holes": HOLES} | plan)


def test_a_plan_is_stored_listed_replaced_and_removed(site):
    first = store(site, "2024/8")
    assert (first["n_holes"], first["total_charge_kg"], first["charge_per_delay_kg"]) == (
        3,
        170,
        90,
    )
    assert store(site, "2024/8") == first == site.request("GET", "/blasts/2024/8")
    store(site, "b9")
    store(site, "B9.", holes=HOLES[:1])

    listed = site.request("GET", "/blasts")["items"]

    assert [(each["blast_id"], each["n_holes"]) for each in listed] == [("B9.", 1), ("2024/8", 3)]
    site.request("DELETE", "/blasts/b9", 204)
    for method in ("GET", "DELETE"):
        assert site.request(method, "/blasts/b9", 404)["code"] == "blast_not_found"


def test_a_stored_plan_is_assessed_and_mapped_as_its_holes_are(site):
    store(site, scatter_ms=0)
    assessed = site.ask("/assess", blast_id="b8")
    assert assessed == site.ask("/assess", holes=HOLES, scatter_ms=0)
    assert [each["id"] for each in assessed["holes"]] == ["A1", "A1", "2", "A3"]
    scattered = site.ask("/assess", blast_id="b8", scatter_percent=1)
    assert [each["governing_window"]["charge_kg"] for each in (assessed, scattered)] == [60, 80]
    size = {"rows": 3, "columns": 3}
    assert site.ask("/grid", blast_id="B8", **size) == site.ask(
        "/grid", holes=HOLES, scatter_ms=0, **size
    )


def test_a_hole_list_is_read_in_its_units(site):
    fields = {"units": "imperial", "columns": COLUMNS, "scatter_percent": "0.05"}
    plan = site.request("PUT", "/blasts/B8", files={"file": ("b8.csv", HOLE_LIST)}, data=fields)
    assert plan["holes"][1]["x_m"] == pytest.approx(13 * 0.3048)
    assert plan["charge_per_delay_kg"] == pytest.approx(110 * 0.45359237)
    assert plan["scatter_percent"] == 0.05


def test_plans_that_make_no_sense_are_refused(site, client):
    assert (
        "holes.0" in store(site, status=422, holes=[{"x_m": 0, "y_m": 0, "time_ms": 0}])["detail"]
    )
    assert store(site, status=422, features={"burden_m": 0})["code"] == "impossible_input"
    assert codes(store(site, features={"burdn_m": 3})) == ["unknown_input"]
    assert client.put("/sites/typo/blasts/B8", json={"holes": HOLES}).status_code == 404
    for body, status in [
        ({"site": "pit", "blast_id": "B88"}, 404),
        ({"blast_id": "B8"}, 422),
        ({"site": "pit", "blast_id": "B8", "holes": HOLES}, 422),
    ]:
        assert client.post("/assess", json=body).status_code == status


def test_a_reading_takes_its_governing_window_and_its_inputs_from_the_plan(site):
    store(site, features={"burden_m": 3.4})
    site.request("PUT", "/stations/east", json={"x_m": 500, "y_m": 0})
    site.request("PUT", "/stations/north", json={"x_m": 200, "y_m": 400})

    east, north = (site.put("B8", name, ppv_mm_s=4) for name in ("east", "north"))
    stated = site.put("B8", "west", ppv_mm_s=4, distance_m=350, n_holes=4)

    assert (east["distance_m"], east["charge_kg"], east["blast_x_m"]) == (300, 60, 200)
    assert (north["distance_m"], north["charge_kg"]) == (pytest.approx(math.hypot(200, 400)), 90)
    assert (stated["distance_m"], stated["charge_kg"], stated["features"]["n_holes"]) == (
        350,
        90,
        4,
    )
    derived = {"n_holes": 3, "total_charge_kg": 170, "charge_per_hole_kg": pytest.approx(170 / 3)}
    assert east["features"] == derived | {"burden_m": 3.4}
    assert "unknown_input" not in codes(site.predict(features={"n_holes": 3}))
    assert site.add([{"blast_id": "B8", "station": "east", "ppv_mm_s": 4}])["unchanged"] == 1
    assert "distance" in site.put("B8", "unplaced", 422, ppv_mm_s=4)["detail"]


def test_an_old_reading_under_a_reused_blast_id_does_not_join_the_plan(site):
    store(site)
    old = site.put("B8", "west", ppv_mm_s=4, distance_m=350, charge_kg=70, date="2019-05-01")
    assert old["features"] == {}
