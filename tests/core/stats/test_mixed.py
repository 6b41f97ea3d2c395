import numpy as np
import pytest
import statsmodels.api as sm
from scipy import optimize, stats

from service.core.stats.lattice import field_term
from service.core.stats.mixed import READING, fit_mixed
from service.core.stats.terms import Term


def patches(rows, size):
    return np.array_split(np.arange(rows), rows // size)


def clustered(blasts):
    rng = np.random.default_rng(0)
    blast = np.repeat(np.arange(blasts), rng.integers(1, 6, blasts))
    x = np.column_stack([np.ones(len(blast)), rng.normal(size=(blasts, 2))[blast]])
    x[:, 2] += rng.normal(size=len(blast))
    y = x @ [1, -0.5, 0.3] + rng.normal(0, 0.5, blasts)[blast] + rng.normal(0, 0.2, len(blast))
    return {"x": Term(x, 5, adapts=False), "blast": Term.grouped(blast, 0.2)}, y, blast


@pytest.mark.parametrize("patch_rows", [None, 100])
def test_coefficients_and_variances_agree_with_statsmodels(patch_rows):
    terms, y, blast = clustered(200)
    oracle = sm.MixedLM(y, terms["x"].values, blast).fit()

    fit = fit_mixed(terms, y, 0 * blast, patches(len(y), patch_rows or len(y)))

    assert fit.coefficients["x"] == pytest.approx(oracle.fe_params, abs=0.005)
    errors = np.sqrt(fit.covariance("x", terms["x"]).diagonal())
    assert errors == pytest.approx(oracle.bse_fe, rel=0.08)
    assert fit.variances["blast"] == pytest.approx(oracle.cov_re[0, 0], rel=0.15)
    assert fit.variances[READING] == pytest.approx(oracle.scale, rel=0.15)


@pytest.mark.parametrize("patch_rows", [400, 100])
@pytest.mark.parametrize("share", [0.5, 0.75])
def test_heavy_censoring_reaches_the_maximum_of_the_censored_likelihood(patch_rows, share):
    rng = np.random.default_rng(1)
    x = np.column_stack([np.ones(400), rng.uniform(-2, 2, 400)])
    y = x @ [0, 1.5] + rng.normal(0, 0.4, 400)
    below = y < np.quantile(y, share)
    y = np.maximum(y, np.quantile(y, share))

    def misfit(values):
        normal = stats.norm(x @ values[:2], np.exp(values[2]))
        return -np.where(below, normal.logcdf(y), normal.logpdf(y)).sum()

    oracle = optimize.minimize(misfit, [0, 1, 0]).x
    terms = {"x": Term(x, 5, adapts=False), "blast": Term.grouped(np.arange(400), 0.2)}

    fit = fit_mixed(terms, y, -below.astype(int), patches(400, patch_rows))

    assert fit.coefficients["x"] == pytest.approx(oracle[:2], abs=0.04)


@pytest.mark.parametrize("patch_rows", [None, 60])
def test_a_wild_reading_pulls_no_harder_than_a_large_one(patch_rows):
    terms, y, blast = clustered(40)
    row = np.flatnonzero(np.bincount(blast)[blast] == 5)[0]

    def pull(error):
        moved = y + error * (np.arange(len(y)) == row)
        fit = fit_mixed(terms, moved, 0 * blast, patches(len(y), patch_rows or len(y)))
        return fit.effects["blast"][row]

    assert pull(7) - pull(1.5) < 0.05


def test_a_field_has_one_variance_everywhere_and_joins_only_near_points():
    points = np.array([[0.2, -0.5], [0.3, -0.4], [1.4, -0.5], [2.3, -0.5], [np.nan, 0]])
    kernel = field_term(points, 1)[0].kernel(np.arange(5))
    assert kernel.diagonal() == pytest.approx([1, 1, 1, 1, 0])
    assert kernel[0, 1] > 0.9 > kernel[0, 2] > kernel[0, 3] == 0
