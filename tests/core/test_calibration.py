"""Each part of a learned model's bound, and of its weighting of rows, on simulated errors."""

import numpy as np
import pytest
from scipy import stats

from service.core.models.anchored import AnchoredSetup
from service.core.models.site_law import fit_site_law
from service.core.simulation import Ground, simulate_site
from service.core.spec import TrainingSpec
from service.core.training.calibration import Errors, calibrate
from service.core.training.train import train

SITE = simulate_site(0, blasts=30, stations=2)
ANCHOR = AnchoredSetup.of(SITE).base.anchor


def margins(values, blast=None, station="station-1", confidence=0.95):
    count = len(values)
    blast = np.arange(count) if blast is None else blast
    station = np.resize(np.array(station, object), count)
    errors = Errors(values, np.zeros(count, int), blast, station, np.ones(count, bool))
    bound = calibrate([errors], SITE, fit_site_law(SITE), ANCHOR)
    return {name: scale * bound.quantile(confidence) for name, scale in bound.scales.items()}


def test_a_station_that_scatters_more_gets_a_wider_bound():
    errors = np.random.default_rng(0).normal(size=4000) * np.resize([0.2, 0.6], 4000)
    found = margins(errors, station=["station-1", "station-2"])
    assert found == pytest.approx({"station-1": 1.645 * 0.2, "station-2": 1.645 * 0.6}, rel=0.1)


def test_many_skewed_errors_give_their_own_quantile():
    skewed = stats.gamma(2, loc=-0.4, scale=0.2)
    found = margins(skewed.rvs(4000, random_state=0), confidence=0.99)["station-1"]
    assert found == pytest.approx(skewed.ppf(0.99), rel=0.1)
    assert found > 1.2 * stats.norm.ppf(0.99) * skewed.std()


def test_errors_that_repeat_within_blasts_count_as_the_few_that_they_are():
    blast = np.arange(4).repeat(50)
    errors = np.array([-0.4, -0.1, 0.1, 0.4])[blast]
    assert margins(errors, blast)["station-1"] > 1.25 * margins(errors)["station-1"]


def test_a_learner_does_not_take_a_blast_s_many_readings_for_evidence_about_its_inputs():
    def idle(charge_kg, rng):
        return {f"idle_{n}": rng.normal(size=len(charge_kg)) for n in range(3)}, 0 * charge_kg

    ground = Ground(blast_scatter=0.4, reading_scatter=0.1, station_scatter=0)
    site = simulate_site(
        1, blasts=20, readings_per_blast=30, stations=0, ground=ground, design=idle
    )
    assert train(site, TrainingSpec(algorithm="elm")).report.error_ratio < 1.08
