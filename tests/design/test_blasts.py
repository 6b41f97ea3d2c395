import math

import numpy as np
import pytest

from tests.support.quarry import FEATURES, codes

HOLES = [
    {"x_m": 0, "y_m": 0, "charge_kg": 60, "time_ms": 0},
    {"x_m": -5, "y_m": 0, "charge_kg": 70, "time_ms": 5},
    {"x_m": 150, "y_m": 0, "charge_kg": 80, "time_ms": 25},
]
EAST = {"name": "east", "x_m": 400, "y_m": 0, "station": "station-1", "limit_mm_s": 50}
WEST = {"name": "west", "x_m": -600, "y_m": 0, "limit_mm_s": 2}


def in_feet(item):
    units = {"_m": ("_ft", 0.3048), "_kg": ("_lb", 0.45359237), "_mm_s": ("_in_s", 25.4)}
    converted = dict(item)
    for name in item:
        for unit, (twin, factor) in units.items():
            if name.endswith(unit):
                converted[name.removesuffix(unit) + twin] = converted.pop(name) / factor
    return converted


def test_the_worst_window_governs_and_not_always_the_heaviest(site):
    found = site.ask("/assess", holes=HOLES, receptors=[EAST, WEST], features=FEATURES)

    east, west = found["receptors"]
    assert east["window"] == {"start_ms": 25, "holes": [2], "charge_kg": 80, "distance_m": 250}
    assert west["window"] == {"start_ms": 0, "holes": [0, 1], "charge_kg": 130, "distance_m": 595}
    assert (found["governing_receptor"], found["governing_window"]) == ("west", west["window"])
    assert (found["charge_per_delay_kg"], found["max_charge_kg"]) == (130, west["max_charge_kg"])
    alone = {"distance_m": 250, "station": "station-1", "limit_mm_s": 50, "features": FEATURES}
    expected = site.ask("/predict", charge_kg=80, **alone)
    for name in ("ppv_mm_s", "upper_mm_s", "exceedance_probability"):
        assert east[name] == pytest.approx(expected[name])
    assert east["max_charge_kg"] == site.ask("/max-charge", **alone)["charge_kg"]
    assert not any(word in str(found).lower() for word in ("safe", "complian"))


def test_feet_and_metres_give_the_same_assessment(site):
    metric = site.ask("/assess", holes=HOLES, receptors=[EAST, WEST])
    imperial = site.ask(
        "/assess", holes=list(map(in_feet, HOLES)), receptors=[in_feet(EAST), in_feet(WEST)]
    )
    for ours, theirs in zip(metric["receptors"], imperial["receptors"], strict=True):
        assert theirs["upper_in_s"] * 25.4 == pytest.approx(ours["upper_mm_s"])
        assert theirs["max_charge_lb"] * 0.45359237 == pytest.approx(ours["max_charge_kg"], 2e-4)
    assert "missing_input" in codes(imperial)


def test_a_height_counts_only_when_both_ends_have_one(site):
    receptors = [EAST, EAST | {"name": "below", "z_m": 900}]
    position = {"x_m": 0, "y_m": 0, "z_m": 1200}
    found = site.ask("/assess", position=position, charge_kg=100, receptors=receptors)
    assert [each["nearest_hole_m"] for each in found["receptors"]] == [400, 500]


def test_stored_receptors_are_assessed_by_default(site, client):
    def store(name, **definition):
        return client.put(f"/sites/quarry/receptors/{name}", json=definition)

    assert site.ask("/assess", 422, holes=HOLES)["code"] == "no_receptors"
    store("Lot 3/4", x_m=0, y_m=900, limit_mm_s=1)
    store("Lot 3/4", x_m=0, y_m=300, standard="usbm-plaster", frequency_hz=8)
    store("gone", x_m=0, y_m=100, limit_mm_s=1)
    assert store("no limit", x_m=0, y_m=100).status_code == 422
    removals = [client.delete("/sites/quarry/receptors/gone").status_code for _ in range(2)]

    (listed,) = client.get("/sites/quarry/receptors").json()["items"]
    (found,) = site.ask("/assess", holes=HOLES)["receptors"]

    assert removals == [204, 404]
    assert (listed["name"], listed["y_m"]) == ("Lot 3/4", 300)
    assert (found["name"], found["limit_mm_s"], found["nearest_hole_m"]) == ("Lot 3/4", 12.7, 300)


def test_blasts_that_make_no_sense_are_refused(site):
    point = {"x_m": 0, "y_m": 0}
    for path, body, named in [
        ("/assess", {"receptors": [EAST]}, "position"),
        ("/assess", {"receptors": [EAST], "holes": HOLES, "charge_kg": 5}, "holes"),
        ("/assess", {"receptors": [EAST], "holes": [*HOLES, point | {"time_ms": 1}]}, "holes.3"),
        ("/assess", {"receptors": [EAST, EAST], "holes": HOLES}, "east"),
        ("/assess", {"receptors": [WEST, {"name": "a", **point}], "holes": HOLES}, "receptors.1"),
        ("/assess", {"receptors": [EAST | {"y_m": 6e6}], "holes": HOLES}, "coordinates"),
        ("/grid", {"holes": HOLES, "corners": [point, point]}, "corners"),
        ("/grid", {"holes": HOLES * 1000, "rows": 500, "columns": 500}, "rows"),
    ]:
        assert named in site.ask(path, 422, **body)["detail"]


def test_a_grid_holds_what_a_receptor_at_each_node_would_get(site):
    corners = [{"x_m": 500, "y_m": -300}, {"x_m": -400, "y_m": 200}]
    found = site.ask("/grid", holes=HOLES, corners=corners, columns=4, rows=3, features=FEATURES)

    assert (found["x"], found["y"]) == ([-400, -100, 200, 500], [-300, -50, 200])
    nodes = [
        {"name": f"{x} {y}", "x_m": x, "y_m": y, "limit_mm_s": 5}
        for y in found["y"]
        for x in found["x"]
    ]
    expected = site.ask("/assess", holes=HOLES, receptors=nodes, features=FEATURES)["receptors"]
    for name in ("ppv_mm_s", "upper_mm_s"):
        assert np.ravel(found[name]) == pytest.approx([node[name] for node in expected])


@pytest.mark.parametrize(("unit", "size"), [("m", 1), ("ft", 0.3048)])
def test_contours_are_circles_at_the_minimum_distance_in_the_callers_coordinates(site, unit, size):
    centre = (612_000, 7_400_000)
    position = {f"x_{unit}": centre[0], f"y_{unit}": centre[1]}
    blast = {"charge_kg": 120, "features": FEATURES}

    found = site.ask(
        "/grid", position=position, levels_mm_s=[5, 20], rows=101, columns=101, **blast
    )

    assert found["coordinate_unit"] == unit
    assert len(found["contours"]["features"]) == 2
    for contour in found["contours"]["features"]:
        level = contour["properties"]["level_mm_s"]
        radius = site.ask("/min-distance", limit_mm_s=level, **blast)["distance_m"] / size
        (ring,) = contour["geometry"]["coordinates"]
        assert ring[0] == ring[-1]
        assert [math.dist(at, centre) for at in ring] == pytest.approx([radius] * len(ring), 5e-3)
