"""The site's own USBM law: the fallback, the baseline of every score and the root of `anchored`."""

import math

import numpy as np

from service.core.arrays import Floats
from service.core.blasting.quantities import VIBRATION, Quantity
from service.core.errors import Refusal
from service.core.models.forecast import StudentT
from service.core.models.laws import Law, fit_law
from service.core.readings import Readings
from service.core.stats.censoring import expect_beyond

TYPICAL_SLOPE, LEAST_SLOPE = VIBRATION.typical_slope, VIBRATION.least_slope

# A handful of readings cannot show their scatter, so they get the typical one, on many degrees
# of freedom.
HANDFUL = 5
TYPICAL_FREEDOM = 30


def fit_site_law(
    readings: Readings, quantity: Quantity = VIBRATION, least_scatter: float = 0.0
) -> Law:
    """Least squares where the readings fix the slope. Otherwise b is held at its typical value.

    The bound allows for readings of one blast erring together.
    """
    try:
        law = fit_law(readings, quantity.form, least_scatter=least_scatter, clustered=True)
    except Refusal:
        return _hold_slope(readings, quantity, least_scatter)
    margin = StudentT(law.freedom).quantile(0.975) * math.sqrt(law.covariance[1, 1])
    is_fixed = law.distance_exponent - margin >= quantity.least_slope
    return law if is_fixed else _hold_slope(readings, quantity, least_scatter)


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
