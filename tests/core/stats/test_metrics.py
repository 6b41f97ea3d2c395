import math

import numpy as np
import pytest
from scipy import stats
from statsmodels.tools import eval_measures

from service.core.errors import Refusal
from service.core.stats.metrics import score


def scored(measured, median, upper=None, **options):
    columns = (measured, median, median if upper is None else upper)
    return score(*(np.array(column, dtype=float) for column in columns), **options)


def test_indices_worked_out_by_hand():
    # Errors -1, 0, 2 and -1 about a mean of 5, with a total variation of 20.
    metrics = scored([2, 4, 6, 8], [3, 4, 4, 9])
    assert metrics.rmse_mm_s == pytest.approx(math.sqrt(6 / 4))
    assert metrics.percent_rmse == pytest.approx(20 * math.sqrt(6 / 4))
    assert metrics.mae_mm_s == 1
    assert metrics.r2 == pytest.approx(1 - 6 / 20)
    assert metrics.rsr == pytest.approx(math.sqrt(6 / 4) / math.sqrt(20 / 3))
    assert metrics.willmott_d == pytest.approx(1 - 6 / (5**2 + 2**2 + 2**2 + 7**2))
    curve = metrics.tolerance_curve
    within = dict(zip(curve.tolerance_percent, curve.share, strict=True))
    assert [within[percent] for percent in (10, 15, 40, 50)] == [0.25, 0.5, 0.75, 1]


def test_indices_agree_with_scipy_and_statsmodels():
    rng = np.random.default_rng(1)
    measured = rng.lognormal(size=200)
    median = measured * rng.lognormal(0.2, 0.4, size=200)
    metrics = scored(measured, median)
    assert metrics.rmse_mm_s == pytest.approx(eval_measures.rmse(measured, median))
    assert metrics.mae_mm_s == pytest.approx(eval_measures.meanabs(measured, median))
    assert metrics.rmse_ln == pytest.approx(eval_measures.rmse(np.log(measured), np.log(median)))
    assert metrics.bias_ln == pytest.approx(eval_measures.bias(np.log(measured), np.log(median)))
    assert metrics.pearson_r2 == pytest.approx(stats.pearsonr(measured, median).statistic ** 2)


def test_squared_correlation_is_blind_to_bias_and_r2_is_not():
    metrics = scored([1, 2, 3], [10, 20, 30])
    assert metrics.pearson_r2 == pytest.approx(1)
    assert metrics.r2 < 0


def test_a_broken_bound_costs_more_than_a_loose_one():
    metrics = scored([1, 1, 1], [1, 1, 1], upper=[math.e, 1, math.e**-2], confidence=0.9)
    assert metrics.coverage == pytest.approx(2 / 3)
    assert metrics.pinball_ln == pytest.approx((0.1 * 1 + 0.9 * 2) / 3)


def test_non_positive_predictions_are_counted_and_penalised():
    metrics = scored([5, 7], [0, -3])
    assert metrics.non_positive == 2
    assert metrics.rmse_ln == pytest.approx(math.log(100))
    assert metrics.mae_mm_s == 7.5


@pytest.mark.parametrize("measured", [[3.0], [0.1, 0.1, 0.1]])
def test_indices_that_need_variation_are_undefined_without_it(measured):
    metrics = scored(measured, np.arange(len(measured)) + 1)
    assert (metrics.r2, metrics.pearson_r2, metrics.rsr, metrics.willmott_d) == (None,) * 4


def test_a_constant_prediction_has_no_correlation():
    assert scored([1, 2, 3], [2, 2, 2]).pearson_r2 is None


def test_no_readings_are_refused():
    with pytest.raises(Refusal, match="no uncensored reading"):
        scored([], [])
