"""The commands that ask design questions, against a real service."""

import json

import numpy as np
import pytest

from service.core.simulation import simulate_airblast, simulate_site
from tests.support.quarry import as_records
from tests.support.site_log import LoggedSite

HOLES = [
    {"id": "A1", "x_m": 0, "y_m": 0, "charge_kg": 150, "time_ms": 0},
    {"x_m": 4, "y_m": 0, "charge_kg": 150, "time_ms": 8},
    {"id": "A3", "x_m": 8, "y_m": 0, "charge_kg": 10, "time_ms": 50},
]


@pytest.fixture(scope="module")
def site(live):
    site, past = LoggedSite(live, "cli-design"), simulate_site(1, blasts=30)
    levels = simulate_airblast(past, np.random.default_rng(0))
    site.add(
        [each | {"airblast_db": at} for each, at in zip(as_records(past), levels, strict=True)]
    )
    school = {"x_m": 500, "y_m": 0, "standard": "din4150-dwellings", "limit_db": 140}
    site.request("PUT", "/receptors/school", json=school)
    return site


def test_questions_take_a_receptor_and_a_position(site, run):
    asking, place = "--site cli-design --receptor school", "--blast-x-m 100 --blast-y-m 0"
    most = site.ask("/max-charge", receptor="school", distance_m=400)["charge_kg"]

    assert (
        f"At most {most} kg per delay at 400 m, for limits of 5 mm/s at 2 Hz and 140 dB, of which "
        "vibration governs"
    ) in run(f"max-charge {asking} {place}").stdout
    assert "At least 400 m" in run(f"min-distance {asking} --charge-kg {most}").stdout
    assert "exceeding 140 dB" in run(f"predict {asking} {place} --charge-kg 50").stdout
    assert "130 dB" in run("charge-table --site cli-design --limit-db 130").stdout


def test_assess_lists_the_holes_to_lighten_and_fails_until_they_are(site, run, tmp_path):
    site.request("PUT", "/blasts/B1", json={"holes": HOLES})
    holes = site.ask("/assess", blast_id="B1")["holes"]
    lighter = [
        hole | {"charge_kg": at["allowed_kg"]} for hole, at in zip(HOLES, holes, strict=True)
    ]
    (tmp_path / "holes.json").write_text(json.dumps(lighter))
    (tmp_path / "holes.csv").write_text("x,y")

    lines = run("assess --site cli-design --blast-id B1", 5).stdout.splitlines()

    assert lines[0] == "The bounds are over a limit in 1 window(s). Vibration at school governs."
    assert [line.rsplit(maxsplit=2) for line in lines[3:-1]] == [
        [name, "150", str(holes[at]["allowed_kg"])] for at, name in enumerate(["A1", "number 2"])
    ]
    assert "within every limit" in run("assess holes.json --site cli-design").stdout
    assert "not JSON" in run("assess holes.csv --site cli-design", 2).stderr
