"""No doubt, missing input or slip lowers a bound. The site is simulated."""

from dataclasses import replace

import numpy as np
import pytest

from service.core.models.fitted import FittedModel
from service.core.readings import Inputs
from service.core.simulation import quarry_design, simulate_site
from service.core.spec import TrainingSpec
from service.core.training.train import train, train_site_law

SITE = simulate_site(0, blasts=90, design=quarry_design)
HOMES = {
    name: SITE.inputs.distance_m[SITE.inputs.station == name] for name in set(SITE.inputs.station)
}
LOUD, QUIET = sorted(HOMES, key=lambda name: HOMES[name].mean())[3:5]
GROUND = np.select([SITE.inputs.station == QUIET, SITE.inputs.station == LOUD], [0.3, 4], 1)
SITE = replace(SITE, ppv_mm_s=SITE.ppv_mm_s * GROUND)
TYPICAL = {name: np.median(values) for name, values in SITE.inputs.features.items()}


@pytest.fixture(scope="module")
def model():
    options = {"members": 1, "iterations": 5, "population": 10}
    return train(SITE, TrainingSpec(options=options)).model


def ask(model, distance_m, station="", **changes):
    same = np.ones(np.size(distance_m))
    features = {name: value * same for name, value in (TYPICAL | changes).items()}
    names = np.full(len(same), station, object)
    return model.forecast(Inputs(distance_m * same, 100 * same, names, features))


def test_a_quiet_station_s_discount_fades_outside_its_own_readings(model):
    near, far = model.station_ranges[QUIET]
    assert (near, far) == (HOMES[QUIET].min(), HOMES[QUIET].max())
    distances = np.array([near / 3, near, far, far * 25])
    own, anywhere = ask(model, distances, QUIET), ask(model, distances)
    for share in (own.upper() / anywhere.upper(), own.median / anywhere.median):
        assert (share[1:3] < 0.7).all()
        assert share[[0, 3]] == pytest.approx(1)


def test_a_loud_station_keeps_its_excess(model):
    near, far = model.station_ranges[LOUD]
    distances = np.array([near / 2.5, far * 8])
    assert (ask(model, distances, LOUD).median > 2 * ask(model, distances).median).all()


@pytest.mark.parametrize("widening", [0, 4])
def test_a_raised_bound_is_monotone_and_agrees_with_its_chance_of_exceedance(model, widening):
    forecast = ask(model, np.geomspace(5, 5e4, 500), QUIET).widened(widening)
    assert (np.diff(forecast.upper()) < 0).all()
    assert forecast.exceedance(forecast.upper(0.9)) == pytest.approx(0.1)


def test_nearer_than_measured_the_bound_is_at_least_the_site_law_s(model):
    calm, distances = {"gsi": 36, "burden_m": 2.5}, np.array([0.5, 0.99, 1.01])
    distances *= SITE.inputs.distance_m.min()
    station = SITE.inputs.station[SITE.inputs.distance_m.argmin()]
    law = ask(train_site_law(SITE).model, distances).upper()
    share = ask(model, distances, station, **calm).upper() / law
    assert (share[:2] >= 1).all()
    assert share[2] < 0.9


def test_a_missing_input_keeps_the_station_and_widens_the_bound(model):
    typical, missing = ask(model, 450, LOUD), ask(model, 450, LOUD, gsi=np.nan)
    assert missing.median == pytest.approx(typical.median)
    assert missing.upper() > 1.05 * typical.upper()
    covered = SITE.ppv_mm_s <= model.forecast(replace(SITE.inputs, features={})).upper()
    assert covered.mean() >= 0.95


def test_an_input_outside_its_range_never_lowers_the_bound_below_that_at_the_edge(model):
    for name in model.features:
        low, high = model.ranges[name]
        at_edge = ask(model, [400, 400, 400], **{name: np.array([low, low, high])}).upper()
        outside = ask(model, [400, 400, 400], **{name: np.array([0, low * 0.8, high * 3])}).upper()
        assert (outside >= at_edge * (1 - 1e-9)).all()
    assert ask(model, 400, gsi=100).median > ask(model, 400, gsi=75).median


def test_format_1_shows_its_stations_ranges_in_its_knots(model):
    stored = model.model_dump(exclude={"curve": {"anchor": {"measured"}}, "site_law": True})
    old = FittedModel.model_validate(stored | {"format": 1})
    assert old.station_ranges[LOUD] == pytest.approx(model.station_ranges[LOUD])
    for name, distances in HOMES.items():
        assert ask(old, distances, name).median == pytest.approx(ask(model, distances, name).median)
