"""The site's own USBM law: the fallback, the baseline of every score and the root of `anchored`."""

import math

import numpy as np

from service.core.arrays import Floats
from service.core.errors import Refusal
from service.core.models.forecast import StudentT
from service.core.models.laws import Law, fit_law
from service.core.readings import Readings
from service.core.stats.censoring import expect_beyond

TYPICAL_SLOPE = 1.6
LEAST_SLOPE = 0.5

# A handful of readings cannot show their scatter. This one puts the 95% bound of a single reading
# at four times its value, which is the top of the range that AS 2187.2 gives for unknown ground.
HANDFUL = 5
TYPICAL_SCATTER = 0.58
TYPICAL_FREEDOM = 30


def fit_site_law(
    readings: Readings,
    form: str = "usbm",
    typical_slope: float = TYPICAL_SLOPE,
    least_slope: float = LEAST_SLOPE,
    typical_scatter: float = TYPICAL_SCATTER,
) -> Law:
    """Least squares where the readings fix the slope. Otherwise b is held at its typical value.

    `form` sets the root of the charge: `usbm` has the square root, `ambraseys-hendron` the cube.
    """
    try:
        law = fit_law(readings, form, clustered=True)
    except Refusal:
        return _hold_slope(readings, form, typical_slope, typical_scatter)
    margin = StudentT(law.freedom).quantile(0.975) * math.sqrt(law.covariance[1, 1])
    if law.distance_exponent - margin < least_slope:
        return _hold_slope(readings, form, typical_slope, typical_scatter)
    return law


def _hold_slope(readings: Readings, form: str, slope: float, typical_scatter: float) -> Law:
    few = readings.exact.sum() < HANDFUL
    least_scatter = typical_scatter if few or readings.blast_count == 1 else 0.0
    law = fit_law(readings, form, {"b": slope}, least_scatter, clustered=True)
    return law.model_copy(update={"freedom": TYPICAL_FREEDOM}) if few else law


def completed_log_ppv(readings: Readings, law: Law) -> Floats:
    """ln PPV, with each censored reading at the value that the law expects of it."""
    levels = np.log(readings.ppv_mm_s)
    mean = law.log_median(readings.inputs)
    expected, _ = expect_beyond(levels, readings.censoring, mean, law.scatter)
    return np.where(readings.exact, levels, expected)
