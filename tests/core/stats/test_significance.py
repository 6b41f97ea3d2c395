import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from service.core.stats.significance import (
    holm,
    percentile_interval,
    resample_totals,
    wilcoxon_p,
)


@pytest.mark.parametrize(
    ("pairs", "method"), [(1, "exact"), (7, "exact"), (50, "exact"), (51, "asymptotic")]
)
def test_wilcoxon_agrees_with_scipy(pairs, method):
    differences = np.random.default_rng(pairs).normal(0.3, 1, pairs)
    expected = stats.wilcoxon(differences, method=method).pvalue
    assert wilcoxon_p(differences) == pytest.approx(expected)


@pytest.mark.parametrize(("pairs", "method"), [(9, stats.PermutationMethod()), (400, "asymptotic")])
def test_wilcoxon_agrees_with_scipy_on_ties_and_zeros(pairs, method):
    differences = np.resize([2.0, 0, -1, 1, 3, -2, 2, 1, -3], pairs)
    expected = stats.wilcoxon(differences, method=method).pvalue
    assert wilcoxon_p(differences) == pytest.approx(expected)


def test_identical_models_do_not_differ():
    assert wilcoxon_p(np.zeros(20)) == 1


def test_holm_agrees_with_statsmodels():
    p_values = [0.04, 0.001, 0.6, 0.012, 0.011, 0.9, 0.04]
    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])
    assert holm([]) == []


@pytest.mark.parametrize("blasts", [60, 2500])
def test_bootstrap_interval_agrees_with_scipy(blasts):
    rng = np.random.default_rng(0)
    values = rng.exponential(size=blasts)
    totals, counts = resample_totals(np.stack([values, np.ones(blasts)]), rng)
    interval = percentile_interval(totals / counts)
    expected = stats.bootstrap([values], np.mean, method="percentile", n_resamples=2000, rng=rng)
    low, high = expected.confidence_interval
    assert (interval.low, interval.high) == pytest.approx((low, high), abs=0.06 * (high - low))


def test_a_statistic_that_is_often_undefined_has_no_interval():
    assert percentile_interval(np.array([1.0, 2.0, np.nan, np.inf])) is None
