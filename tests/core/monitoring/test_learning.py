from dataclasses import replace

import numpy as np
import pytest

from service.core.monitoring.learning import widening_left
from service.core.simulation import simulate_site
from service.core.training.train import train_site_law

SITE = simulate_site(0, stations=0)
LATEST = SITE.take(SITE.blast >= 52).inputs


def law(factor=1.0):
    return train_site_law(replace(SITE, ppv_mm_s=factor * SITE.ppv_mm_s)).model


def log_bound(model, widening):
    return np.log(model.forecast(LATEST).widened(widening).upper()).mean()


@pytest.mark.parametrize("factor", [1.3, np.random.default_rng(0).lognormal(0, 0.3, len(SITE))])
def test_the_widened_bound_stays_where_the_readings_put_it(factor):
    old, new = law(), law(factor)
    left = widening_left(0.8, new, [(old, LATEST)])
    assert 0 < left < 0.7
    assert log_bound(new, left) == pytest.approx(log_bound(old, 0.8), abs=1e-5)


@pytest.mark.parametrize(("factor", "left"), [(0.5, 0.8), (1, 0.8), (10, 0)])
def test_the_widening_neither_grows_nor_turns_negative(factor, left):
    assert widening_left(0.8, law(factor), [(law(), LATEST)]) == pytest.approx(left)


def test_a_rise_at_one_station_earns_no_credit_elsewhere():
    site = simulate_site(0)
    loud = site.inputs.station == "station-1"
    old = train_site_law(site).model
    louder = train_site_law(replace(site, ppv_mm_s=site.ppv_mm_s * np.where(loud, 9, 1))).model
    new = old.model_copy(update={"station_effects": louder.station_effects})
    inputs = site.take(loud).inputs
    assert np.all(new.forecast(inputs).upper() > 1.5 * old.forecast(inputs).upper())
    assert widening_left(0.8, new, [(old, inputs)]) == pytest.approx(0.8)
