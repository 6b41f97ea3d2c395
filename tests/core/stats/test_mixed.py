import numpy as np
import pytest
import statsmodels.api as sm

from service.core.stats.mixed import Term, fit_mixed


def test_coefficients_and_variances_agree_with_statsmodels():
    rng = np.random.default_rng(0)
    blast = np.repeat(np.arange(200), rng.integers(1, 6, 200))
    x = np.column_stack([np.ones(len(blast)), rng.normal(size=(200, 2))[blast]])
    x[:, 2] += rng.normal(size=len(blast))
    y = x @ [1, -0.5, 0.3] + rng.normal(0, 0.5, 200)[blast] + rng.normal(0, 0.2, len(blast))
    oracle = sm.MixedLM(y, x, blast).fit()

    fit = fit_mixed({"x": Term(x, 100, adapts=False)}, y, 0 * blast, blast)

    assert fit.mean == pytest.approx(oracle.fe_params, abs=0.005)
    assert np.sqrt(fit.covariance.diagonal()) == pytest.approx(oracle.bse_fe, rel=0.07)
    shared = oracle.cov_re[0, 0]
    assert fit.blast_share == pytest.approx(shared / (shared + oracle.scale), abs=0.02)
