from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import optimize, stats

from service.core.errors import Refusal
from service.core.models.laws import fit_law
from service.core.readings import ABOVE, BELOW
from service.core.simulation import Ground, simulate_site

PLAIN = Ground(station_scatter=0, blast_scatter=0, reading_scatter=0.35)

REGRESSORS = {
    "usbm": lambda d, w: {"b": -np.log(d / w**0.5)},
    "ambraseys-hendron": lambda d, w: {"b": -np.log(d / w ** (1 / 3))},
    "indian-standard": lambda d, w: {"b": np.log(w / d ** (2 / 3))},
    "langefors-kihlstrom": lambda d, w: {"b": np.log(w / d**1.5)},
    "general": lambda d, w: {"a": np.log(w), "b": -np.log(d)},
    "ghosh-daemen": lambda d, w: {"b": -np.log(d / w**0.5), "alpha": -d / 1000},
}


def damped(alpha):
    site = simulate_site(1, ground=PLAIN)
    return replace(site, ppv_mm_s=site.ppv_mm_s * np.exp(-alpha * site.inputs.distance_m / 1000))


@pytest.mark.parametrize("form", REGRESSORS)
def test_constants_and_bound_agree_with_statsmodels(form):
    site = damped(2.0)
    columns = REGRESSORS[form](site.inputs.distance_m, site.inputs.charge_kg)
    oracle = sm.OLS(np.log(site.ppv_mm_s), sm.add_constant(np.array([*columns.values()]).T)).fit()

    law = fit_law(site, form)

    expected = dict(
        zip(["k", *columns], [np.exp(oracle.params[0]), *oracle.params[1:]], strict=True)
    )
    assert law.constants == pytest.approx(expected)
    upper = np.exp(oracle.get_prediction().conf_int(obs=True, alpha=0.1)[:, 1])
    forecast = law.forecast(site.inputs)
    assert forecast.upper(0.95) == pytest.approx(upper)
    assert forecast.exceedance(upper) == pytest.approx(0.05)


def test_the_ground_never_adds_energy():
    site = damped(-2.0)
    law = fit_law(site, "ghosh-daemen")
    assert law.constants == pytest.approx(fit_law(site, "usbm").constants | {"alpha": 0})


def test_censored_fit_is_the_maximum_of_the_likelihood():
    site = simulate_site(2, ground=PLAIN, censored_share=0.25)
    overload = np.quantile(site.ppv_mm_s, 0.9)
    censoring = np.where(site.ppv_mm_s > overload, ABOVE, site.censoring)
    site = replace(site, ppv_mm_s=np.minimum(site.ppv_mm_s, overload), censoring=censoring)
    x, y = np.log(site.inputs.distance_m / site.inputs.charge_kg**0.5), np.log(site.ppv_mm_s)

    def surprise(p):
        normal = stats.norm(p[0] - p[1] * x, np.exp(p[2]))
        cases = [censoring == BELOW, censoring == ABOVE]
        return -np.select(cases, [normal.logcdf(y), normal.logsf(y)], normal.logpdf(y)).sum()

    log_k, b, _ = optimize.minimize(surprise, [6, 1.5, -1]).x
    assert fit_law(site, "usbm").constants == pytest.approx({"k": np.exp(log_k), "b": b}, rel=1e-4)


def test_a_constant_charge_cannot_fix_the_general_law():
    site = simulate_site(3)
    site = replace(site, inputs=replace(site.inputs, charge_kg=np.full(len(site), 80.0)))
    with pytest.raises(Refusal, match="do not vary enough"):
        fit_law(site, "general")
