"""`auto` on simulated sites, where the truth is known."""

from dataclasses import replace

import numpy as np
import pytest

from service.core.readings import Inputs
from service.core.simulation import Ground, quarry_design, simulate_site, total_charge
from service.core.spec import TrainingSpec
from service.core.training.train import train, train_site_law

AUTO = TrainingSpec(options={"members": 1, "iterations": 5, "population": 10})
NO_STATIONS = Ground(station_scatter=0)


def ask(model, distance_m, charge_kg, station="", **features):
    distance_m, charge_kg = np.broadcast_arrays(np.atleast_1d(distance_m), charge_kg)
    names = np.full(len(distance_m), station, object)
    columns = {name: np.full(len(names), value) for name, value in features.items()}
    return model.forecast(Inputs(1.0 * distance_m, 1.0 * charge_kg, names, columns))


def margin(forecast):
    return forecast.upper() / forecast.median


@pytest.fixture(scope="module")
def quarry():
    return train(simulate_site(0, blasts=120, design=quarry_design), AUTO)


def test_recovers_the_law_with_30_percent_of_readings_censored():
    site = simulate_site(1, blasts=300, stations=0, ground=NO_STATIONS, censored_share=0.3)
    trained = train(site, AUTO)
    near, far = ask(trained.model, [150, 1000], 100).median

    assert trained.report.site_law.b == pytest.approx(1.6, abs=0.06)
    assert np.log(near / far) / np.log(1000 / 150) == pytest.approx(1.6, abs=0.08)
    assert train_site_law(site.take(site.exact)).report.law.b < 1.5  # Dropping them is biased.

    later = simulate_site(2, blasts=2000, stations=0, ground=NO_STATIONS)
    covered = later.ppv_mm_s <= trained.model.forecast(later.inputs).upper()
    assert covered.mean() == pytest.approx(0.95, abs=0.02)


def total_charge_that_matters(charge_kg, rng):
    holes = rng.lognormal(3, 0.4, len(charge_kg))
    return {"total_charge_kg": holes * charge_kg}, 0.5 * (np.log(holes) - 3)


@pytest.mark.parametrize("algorithm", ["auto", "ssa-ann"])
@pytest.mark.parametrize("design", [total_charge, total_charge_that_matters])
def test_a_proxy_does_not_soak_up_the_effect_of_the_charge(algorithm, design):
    site = simulate_site(3, blasts=200, ground=Ground(a=0.7), design=design)
    model = train(site, AUTO.model_copy(update={"algorithm": algorithm})).model
    light, heavy = ask(model, 400, [50, 200], total_charge_kg=2000).median
    assert np.log(heavy / light) / np.log(4) == pytest.approx(0.7, abs=0.06)


@pytest.mark.slow
def test_the_bound_holds_at_unseen_stations():
    coverages = []
    for seed in range(24):
        model = train(simulate_site(seed, blasts=40, stations=10), AUTO).model
        elsewhere = simulate_site(100 + seed, blasts=300, stations=0)
        coverages.append(np.mean(elsewhere.ppv_mm_s <= model.forecast(elsewhere.inputs).upper()))
    assert 0.935 <= np.mean(coverages) <= 0.975


def test_an_unknown_place_gets_the_level_of_the_readings_at_that_distance():
    """Here PPV falls steeply at each station but gently from one to the next."""
    site = simulate_site(4, blasts=150, stations=12, ground=Ground(b=1.0, station_scatter=0.1))
    ln_d = np.log(site.inputs.distance_m)
    home = np.array([ln_d[site.inputs.station == name].mean() for name in site.inputs.station])
    site = replace(site, ppv_mm_s=site.ppv_mm_s * np.exp(2 * (home - ln_d)))
    unnamed = replace(site.inputs, station=np.full(len(site), "", object))

    covered = site.ppv_mm_s <= train(site, AUTO).model.forecast(unnamed).upper()

    assert covered[ln_d < np.quantile(ln_d, 0.1)].mean() >= 0.85


def test_the_bound_widens_for_an_unseen_station_and_outside_the_data(quarry):
    typical = {name: np.mean(quarry.model.ranges[name]) for name in quarry.model.features}
    usual = margin(ask(quarry.model, 400, 100, "station-1", **typical))
    assert margin(ask(quarry.model, 400, 100, "new", **typical)) > 1.1 * usual
    outside = ask(quarry.model, [20, 9000, 400, 400], [100, 100, 3, 4000], "station-1", **typical)
    assert (margin(outside) > 1.2 * usual).all()


@pytest.mark.parametrize("confidence", [0.5, 0.8, 0.95, 0.999])
def test_the_chance_of_exceeding_the_bound_is_what_its_confidence_leaves(quarry, confidence):
    forecast = quarry.model.forecast(simulate_site(5, design=quarry_design).inputs)
    assert forecast.exceedance(forecast.upper(confidence)) == pytest.approx(1 - confidence)


def test_keeps_the_inputs_that_matter_and_drops_most_others(quarry):
    assert {"gsi", "powder_factor_kg_m3"} <= set(quarry.model.features)
    idle = {"stemming_m", "hole_depth_m", "n_holes", "ucs_mpa", "rock_density_kg_m3"}
    assert len(idle & set(quarry.report.dropped_features)) >= 4
    assert quarry.report.importance[0].input == "distance_m"


def test_parts_are_reported_with_their_held_out_errors(quarry):
    law, effects, inputs, _ = quarry.report.parts
    assert sum(part.weight for part in quarry.report.parts) == pytest.approx(1)
    assert law.rmse_ln == pytest.approx(quarry.report.usbm_test.rmse_ln)
    assert law.rmse_ln > effects.rmse_ln > inputs.rmse_ln


def test_networks_learn_an_input_with_no_linear_effect():
    def valley(charge_kg, rng):
        dip = rng.uniform(-1, 1, len(charge_kg))
        return {"dip": dip}, dip**2

    report = train(simulate_site(6, blasts=120, design=valley), AUTO).report
    *_, inputs, networks = report.parts
    assert networks.weight > 0.7
    assert networks.rmse_ln < 0.85 * inputs.rmse_ln


def test_stays_near_the_law_when_the_law_is_the_truth():
    def noise(charge_kg, rng):
        return quarry_design(charge_kg, rng)[0], 0 * charge_kg

    sites = [
        simulate_site(s, blasts=20, stations=0, ground=NO_STATIONS, design=noise) for s in (1, 2)
    ]
    reports = [train(site, AUTO).report for site in sites]
    assert max(report.error_ratio for report in reports) < 1.06
    assert "networks_add_nothing" in {n.code for report in reports for n in report.warnings}
