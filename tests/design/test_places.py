"""Receptors and positions in predictions and design answers."""

import numpy as np
import pytest
import sqlalchemy as sa

from service.core.readings import POSITION_FIELDS
from service.core.simulation import simulate_located_site
from tests.support.quarry import FEATURES, as_records, codes
from tests.support.site_log import LoggedSite

SCHOOL = {"x_m": 1300, "y_m": 2400, "z_m": 500, "station": "station-2", "limit_mm_s": 5}
FIRED = {"blast_x_m": 1000, "blast_y_m": 2000, "features": FEATURES}
SPELLED_OUT = {"distance_m": 500, "station": "station-2", "limit_mm_s": 5, "features": FEATURES}


@pytest.fixture(autouse=True)
def school(site, client):
    client.put("/sites/quarry/receptors/School", json=SCHOOL).raise_for_status()


def test_a_receptor_supplies_the_station_the_limit_and_one_end_of_the_distance(site):
    predicted = site.ask("/predict", receptor="school", charge_kg=100, **FIRED)
    assert predicted == site.ask("/predict", charge_kg=100, **SPELLED_OUT) | {"distance_m": 500}
    most = site.ask("/max-charge", receptor="school", **FIRED)
    assert most == site.ask("/max-charge", **SPELLED_OUT)
    asking = {"receptor": "school", "features": FEATURES}
    (row,) = site.ask("/charge-table", distances_m=[500], **asking)["rows"]
    assert row["charge_kg"] == most["charge_kg"]
    least = site.ask("/min-distance", charge_kg=most["charge_kg"], **asking)
    assert least["distance_m"] == pytest.approx(500, rel=1e-3)
    blast = {"position": {"x_m": 1000, "y_m": 2000}, "charge_kg": 100}
    assert site.ask("/assess", **blast, **asking)["max_charge_kg"] == most["charge_kg"]


def test_a_requests_limit_comes_before_its_receptors_and_that_before_the_batchs(site):
    blast = {"distance_m": 500, "charge_kg": 100}
    at_school = blast | {"receptor": "School"}
    blasts = [at_school | {"limit_in_s": 1}, at_school, blast]
    replies = site.ask("/predict/batch", blasts=blasts, limit_mm_s=9)["predictions"]
    assert [reply["limit_mm_s"] for reply in replies] == [25.4, 5, 9]


def test_positions_in_feet_give_the_distance_in_three_dimensions(site):
    ends = {"blast_x_ft": 0, "blast_y_ft": 0, "blast_z_ft": 1300}
    ends |= {"station_x_ft": 0, "station_y_ft": 1200, "station_z_ft": 800}
    assert site.ask("/predict", charge_kg=100, **ends)["distance_ft"] == pytest.approx(1300)
    slip = site.ask("/predict", charge_kg=100, **ends | {"blast_z_ft": 0})
    assert (slip["distance_ft"], codes(slip)[0]) == (pytest.approx(1200), "height_ignored")


def test_a_distance_that_the_positions_belie_cannot_raise_the_charge(site):
    def most(distance_m):
        return site.ask("/max-charge", receptor="school", distance_m=distance_m, **FIRED)

    assert [most(at)["distance_m"] for at in (300, 520, 5000)] == [300, 520, pytest.approx(550)]
    assert "distance_shortened" in codes(most(5000))


def test_a_changed_receptor_applies_at_once(site, client):
    asking = {"receptor": "school", "distance_m": 500, "charge_kg": 100}
    selectors = [{}, {"model_id": site.law_id}]
    for selector in selectors:
        site.ask("/predict", **asking, **selector)

    client.put("/sites/quarry/receptors/SCHOOL", json=SCHOOL | {"limit_mm_s": 2})
    assert [site.ask("/predict", **asking, **each)["limit_mm_s"] for each in selectors] == [2, 2]
    client.delete("/sites/quarry/receptors/school")
    assert site.ask("/predict", 422, **asking)["code"] == "unknown_receptor"


def test_places_that_make_no_sense_are_refused(site):
    for body, named in [
        ({"receptor": "shcool", "distance_m": 500}, "'School'"),
        ({"receptor": "school"}, "distance_m"),
        ({"receptor": "school", "blast_x_m": 0}, "blast_y_m"),
        ({"receptor": "school", "station": "station-1", **FIRED}, "station"),
        ({"receptor": "school", "station_x_m": 0, "station_y_m": 0, **FIRED}, "receptor"),
        ({"receptor": "school", "blast_x_m": 0, "blast_y_m": 6e6}, "coordinates"),
        ({"distance_m": 500, "limit_db": 120}, "airblast readings"),
    ]:
        assert named in site.ask("/predict", 422, charge_kg=100, **body)["detail"]


def test_a_receptor_needs_no_database_once_its_site_is_loaded(site, client):
    warm = site.ask("/max-charge", receptor="school", **FIRED)

    @sa.event.listens_for(client.app.state.database.engine, "before_cursor_execute")
    def fail(*_):
        raise sa.exc.OperationalError("", {}, ConnectionError())

    assert site.ask("/max-charge", receptor="school", **FIRED) == warm


def test_places_with_no_station_get_the_ground_of_their_position_in_every_answer(client, run_jobs):
    site, past = LoggedSite(client, "located"), simulate_located_site(0, blasts=15, pattern=0.6)
    ends = [dict(zip(POSITION_FIELDS, row, strict=True)) for row in past.inputs.positions.tolist()]
    site.add([record | at for record, at in zip(as_records(past), ends, strict=True)])
    site.train(run_jobs)
    blast = {"position": {"x_m": 0, "y_m": 0}, "charge_kg": 100}
    corners = [{"x_m": at, "y_m": at} for at in (-500, 500)]

    grid = site.ask("/grid", **blast, corners=corners, rows=2, columns=2)

    nodes = [(x, y) for y in grid["y"] for x in grid["x"]]
    houses = [{"name": f"{x} {y}", "x_m": x, "y_m": y, "limit_mm_s": 5} for x, y in nodes]
    assessed = site.ask("/assess", **blast, receptors=houses)["receptors"]
    fired = {"blast_x_m": 0, "blast_y_m": 0, "charge_kg": 100}
    blasts = [fired | {"station_x_m": x, "station_y_m": y} for x, y in nodes]
    predicted = site.ask("/predict/batch", blasts=blasts)["predictions"]
    mapped = np.ravel(grid["upper_mm_s"])
    assert mapped.max() > 1.2 * mapped.min()
    for replies in (assessed, predicted):
        assert [each["upper_mm_s"] for each in replies] == pytest.approx(mapped)
