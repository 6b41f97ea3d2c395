"""Drift and validation in time order, on simulated sites."""

from dataclasses import replace

import numpy as np
import pytest

from service.core.monitoring.gate import check_against_log
from service.core.simulation import simulate_site, with_drift
from service.core.spec import TrainingSpec
from service.core.training.train import train

AUTO = TrainingSpec(options={"members": 1, "iterations": 2, "population": 8})
SITE = simulate_site(0, blasts=60)


def scaled(rows, factor, site=SITE):
    return replace(site, ppv_mm_s=site.ppv_mm_s * np.where(rows, factor, 1))


def rise(site):
    """By reading, the median from training on `site` over that from the steady one."""
    changed, steady = (
        train(each, AUTO).model.forecast(SITE.inputs).median for each in (site, SITE)
    )
    return changed / steady


def test_the_last_blasts_count_for_more_than_the_first():
    """Counted as any others, a tenth of the blasts at twice the PPV would add 7%."""
    assert np.median(rise(scaled(SITE.blast >= 54, 2))) > 1.4
    assert np.median(rise(scaled(SITE.blast < 6, 2))) < 1.15


def test_a_brief_quiet_spell_is_followed_less_than_a_loud_one():
    spells = with_drift(SITE, 1, scatter=0.5, memory=5)
    usual, quiet, loud = (np.median(rise(scaled(SITE.blast >= 57, k, spells))) for k in (1, 0.5, 2))
    assert np.log(usual / quiet) < 0.7 * np.log(loud / usual)


def test_one_station_can_drift_alone():
    station = SITE.inputs.station == "station-2"
    risen = rise(scaled(station & (SITE.blast >= 42), 2.5))
    assert np.median(risen[station]) > 1.8
    assert np.median(risen[~station]) == pytest.approx(1, abs=0.12)


def test_a_table_sorted_by_ppv_is_not_taken_for_drift():
    site = simulate_site(1, blasts=80, readings_per_blast=1, stations=0)
    falling = site.take(np.argsort(-site.ppv_mm_s))
    median = train(falling, AUTO).model.forecast(site.inputs).median
    assert np.log(site.ppv_mm_s / median).mean() == pytest.approx(0, abs=0.05)


def test_the_bound_allows_for_drift_that_the_folds_cannot_see():
    trained = train(with_drift(SITE, 0, scatter=0.8), AUTO)
    report, forecast = trained.report, trained.model.forecast(SITE.inputs)
    assert report.next_blasts.model.rmse_ln > 1.4 * report.test.rmse_ln
    assert np.log(forecast.upper() / forecast.median).mean() > 1.2 * 1.645 * report.test.rmse_ln


def test_a_step_s_readings_reach_nothing_that_predicts_it():
    """The last step holds the last six blasts. Raised by so much, each adds that to the bias."""
    before = train(SITE, AUTO).report.next_blasts
    after = train(scaled(SITE.blast >= 54, 3), AUTO).report.next_blasts
    assert after.model.bias_ln - before.model.bias_ln == pytest.approx(np.log(3) * 6 / 42)


def test_the_gate_excuses_the_drift_that_a_model_has_seen_and_no_more():
    quieter = scaled(SITE.blast >= 48, 1 / 3)
    model = train(quieter, AUTO).model
    assert not check_against_log(model, len(SITE), quieter).objections
    assert check_against_log(model, len(SITE), scaled(True, 5, quieter)).objections
    assert check_against_log(model, len(SITE) // 2, SITE).objections


def test_three_blasts_are_enough_to_learn_the_stations():
    site = simulate_site(2, blasts=3, readings_per_blast=8, stations=8)
    trained = train(site, AUTO)
    assert len(trained.model.stations) == 8
    assert trained.report.next_blasts is None
