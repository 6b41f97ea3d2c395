"""The hole-by-hole answer."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import linprog

from service.core.spec import TrainingSpec
from service.core.training.train import train
from service.design import pattern
from tests.support.quarry import FEATURES, QUARRY, Site

RECEPTORS = [
    {"name": "east", "x_m": 330, "y_m": 0, "station": "station-1", "limit_mm_s": 8},
    {"name": "west", "x_m": -250, "y_m": 40, "standard": "usbm-plaster"},
    {"name": "north", "x_m": 0, "y_m": 400, "standard": "as2187-sensitive-long"},
]


def random_holes(seed, unit="kg"):
    rng = np.random.default_rng(seed)
    count = int(rng.integers(2, 25))
    rows = rng.uniform([0, 0, 10, 0], [100, 100, 120, 8 * count], (count, 4)).round(1).tolist()
    names = ("x_m", "y_m", f"charge_{unit}", "time_ms")
    return [dict(zip(names, row, strict=True), id=f"H{at}") for at, row in enumerate(rows)]


def reloaded(holes, found, unit="kg"):
    pairs = zip(holes, (each[f"allowed_{unit}"] for each in found["holes"]), strict=True)
    return [hole | {f"charge_{unit}": allowed} for hole, allowed in pairs if allowed]


@pytest.mark.parametrize("unit", ["kg", "lb"])
def test_loading_what_is_allowed_always_passes(site, unit):
    failed = 0
    for seed in range(12):
        holes = random_holes(seed, unit)
        asking = {"receptors": RECEPTORS, "features": FEATURES if seed % 2 else None}
        found = site.ask("/assess", holes=holes, **asking)
        again = site.ask("/assess", holes=reloaded(holes, found, unit), **asking)

        assert [each["id"] for each in found["holes"]] == [hole["id"] for hole in holes]
        assert found["within_limits"] == (found["failing_windows"] == [])
        assert (again["within_limits"], again["failing_windows"]) == (True, [])
        assert all(each["upper_mm_s"] <= each["limit_mm_s"] for each in again["receptors"])
        assert all(each["allowed_kg"] == each["charge_kg"] for each in again["holes"])
        failed += not found["within_limits"]
    assert failed >= 8


@pytest.mark.parametrize("seed", range(3))
def test_failing_windows_and_the_allowance_follow_from_each_holes_maximum_charge(site, seed):
    holes = random_holes(seed)
    x, y, charges, times = np.array([list(hole.values())[:4] for hole in holes]).T
    caps = []
    for receptor in RECEPTORS:
        limit = {name: receptor.get(name) for name in ("limit_mm_s", "standard")}
        distances = np.hypot(x - receptor["x_m"], y - receptor["y_m"]).tolist()
        asking = {"station": receptor.get("station"), "features": FEATURES}
        table = site.ask("/charge-table", distances_m=distances, limits=[limit], **asking)
        caps.append([row["charge_kg"] for row in table["rows"]])
    inside = np.array([(times >= at) & ((times - at).round(3) < 8) for at in times])
    room = np.array([np.array(caps)[:, each].min() for each in inside])
    best = -linprog(-np.ones(len(x)), inside, room, bounds=[(0, each) for each in charges]).fun

    found = site.ask("/assess", holes=holes, receptors=RECEPTORS, features=FEATURES, scatter_ms=0)

    assert 0.95 * best <= sum(each["allowed_kg"] for each in found["holes"]) <= 1.001 * best
    failing = [set(np.flatnonzero(each)) for each in inside[inside @ charges > room]]
    longest = [each for each in failing if not any(each < other for other in failing)]
    assert {frozenset(each["holes"]) for each in found["failing_windows"]} == set(
        map(frozenset, longest)
    )
    for window in found["failing_windows"]:
        allowed = np.array(caps)[:, window["holes"]].min(axis=1)
        assert window["allowed_kg"] == pytest.approx(allowed.min(), rel=2e-4)
        assert window["receptor"] == RECEPTORS[allowed.argmin()]["name"]


def test_scatter_and_the_window_are_inputs(site):
    holes = [{"x_m": 0, "y_m": 4 * at, "charge_kg": 50, "time_ms": 500 + 9 * at} for at in range(4)]

    def heaviest(**delays):
        found = site.ask("/assess", holes=holes, receptors=RECEPTORS, **delays)
        assert found["nominal_charge_per_delay_kg"] == 50
        return found["charge_per_delay_kg"]

    assert [heaviest(), heaviest(scatter_percent=0.05), heaviest(window_ms=25)] == [100, 50, 200]


def test_where_no_charge_will_do_the_hole_is_left_out(site):
    holes = [{"x_m": x, "y_m": 0, "charge_kg": 20, "time_ms": x} for x in (0, 900)]
    house = {"name": "house", "x_m": 0, "y_m": 0, "limit_mm_s": 10}
    found = site.ask("/assess", holes=holes, receptors=[house])
    assert [each["allowed_kg"] for each in found["holes"]] == [0, 20]


def test_inputs_follow_from_the_holes_and_the_allowance_holds_as_they_change(client, database):
    """At this simulated site, lighter holes shake the ground more for the same charge per delay."""
    per_hole = np.random.default_rng(0).uniform(5, 120, QUARRY.blast_count)[QUARRY.blast]
    inputs = replace(QUARRY.inputs, features={"charge_per_hole_kg": per_hole})
    readings = replace(QUARRY, inputs=inputs, ppv_mm_s=QUARRY.ppv_mm_s * (per_hole / 50) ** -0.4)
    site = Site(client, database, "decked", readings)
    site.serve(train(readings, TrainingSpec(algorithm="elm")))
    holes = [{"x_m": 4 * (at // 2), "y_m": 0, "charge_kg": 50, "time_ms": 0} for at in range(4)]
    house = {"name": "house", "x_m": -300, "y_m": 0, "limit_mm_s": 5}

    found = site.ask("/assess", holes=holes, receptors=[house])

    expected = site.predict(charge_kg=200, features={"charge_per_hole_kg": 100})
    assert found["receptors"][0]["upper_mm_s"] == pytest.approx(expected["upper_mm_s"])
    again = site.ask("/assess", holes=reloaded(holes, found), receptors=[house])
    assert 0.85 < again["receptors"][0]["share_of_limit"] <= 1
    assert again["charge_per_delay_kg"] < 0.95 * found["max_charge_kg"]


def test_the_answer_is_the_same_when_receptors_are_taken_in_parts(site, monkeypatch):
    holes = random_holes(0)
    whole = site.ask("/assess", holes=holes, receptors=RECEPTORS)
    monkeypatch.setattr(pattern, "_PAIRS_AT_ONCE", len(holes))
    assert site.ask("/assess", holes=holes, receptors=RECEPTORS) == whole
