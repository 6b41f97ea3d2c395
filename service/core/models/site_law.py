"""The site's own USBM law: the fallback, the baseline of every score and the root of `anchored`."""

import math

import numpy as np

from service.core.arrays import Floats
from service.core.blasting.quantities import VIBRATION, Quantity
from service.core.errors import Refusal
from service.core.models.forecast import DEFAULT_CONFIDENCE, StudentT
from service.core.models.laws import Law, fit_law
from service.core.readings import Readings
from service.core.stats.censoring import expect_beyond

TYPICAL_SLOPE, LEAST_SLOPE = VIBRATION.typical_slope, VIBRATION.least_slope

# A handful of readings cannot show their scatter, so they get the typical one, on many degrees
# of freedom.
HANDFUL = 5
TYPICAL_FREEDOM = 30
# A few more can still lie on a line by chance. Their scatter is drawn towards a prior one, worth
# this many degrees of freedom, which fades from the typical scatter to nothing as they grow.
_PRIOR_FREEDOM, _ENOUGH_FREEDOM = 4, 15


def fit_site_law(
    readings: Readings, quantity: Quantity = VIBRATION, least_scatter: float = 0.0
) -> Law:
    """Least squares where the readings fix the slope. Otherwise b is held at its typical value.

    The bound allows for readings of one blast erring together.
    """
    try:
        law = fit_law(readings, quantity.form, least_scatter=least_scatter, clustered=True)
    except Refusal:
        return _doubt_scatter(_hold_slope(readings, quantity, least_scatter), quantity)
    margin = StudentT(law.freedom).quantile(0.975) * math.sqrt(law.covariance[1, 1])
    if law.distance_exponent - margin < quantity.least_slope:
        law = _hold_slope(readings, quantity, least_scatter)
    return _doubt_scatter(law, quantity)


def _doubt_scatter(law: Law, quantity: Quantity) -> Law:
    """The law with the prior scatter pooled in, if that raises its bound."""
    prior = quantity.typical_scatter * max(1 - law.freedom / _ENOUGH_FREEDOM, 0)
    own, freedom = law.scatter**2, law.freedom + _PRIOR_FREEDOM
    pooled = (law.freedom * own + _PRIOR_FREEDOM * prior**2) / freedom
    then, now = (StudentT(n).quantile(DEFAULT_CONFIDENCE) for n in (law.freedom, freedom))
    if now**2 * pooled <= then**2 * own:
        return law
    covariance = law.covariance.copy()
    covariance[0, 0] += pooled - own
    return law.model_copy(update={"covariance": covariance, "freedom": freedom})


def _hold_slope(readings: Readings, quantity: Quantity, least_scatter: float) -> Law:
    few = readings.exact.sum() < HANDFUL
    is_assumed = few or readings.blast_count == 1
    least_scatter = quantity.typical_scatter if is_assumed else least_scatter
    held = {"b": quantity.typical_slope}
    law = fit_law(readings, quantity.form, held, least_scatter, clustered=True)
    return law.model_copy(update={"freedom": TYPICAL_FREEDOM}) if few else law


def completed_log_ppv(readings: Readings, law: Law) -> Floats:
    """ln PPV, with each censored reading at the value that the law expects of it."""
    levels = np.log(readings.ppv_mm_s)
    mean = law.log_median(readings.inputs)
    expected, _ = expect_beyond(levels, readings.censoring, mean, law.scatter)
    return np.where(readings.exact, levels, expected)
