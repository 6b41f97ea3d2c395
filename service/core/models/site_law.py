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


def fit_site_law(readings: Readings) -> Law:
    """Least squares where the readings fix the slope. Otherwise b is held at its typical value."""
    try:
        law = fit_law(readings, "usbm")
    except Refusal:
        return _hold_slope(readings)
    margin = StudentT(law.freedom).quantile(0.975) * math.sqrt(law.covariance[1, 1])
    return law if law.distance_exponent - margin >= LEAST_SLOPE else _hold_slope(readings)


def _hold_slope(readings: Readings) -> Law:
    few = readings.exact.sum() < HANDFUL
    least_scatter = TYPICAL_SCATTER if few or readings.blast_count == 1 else 0.0
    law = fit_law(readings, "usbm", {"b": TYPICAL_SLOPE}, least_scatter)
    return law.model_copy(update={"freedom": TYPICAL_FREEDOM}) if few else law


def completed_log_ppv(readings: Readings, law: Law) -> Floats:
    """ln PPV, with each censored reading at the value that the law expects of it."""
    levels = np.log(readings.ppv_mm_s)
    mean = law.log_median(readings.inputs)
    expected, _ = expect_beyond(levels, readings.censoring, mean, law.scatter)
    return np.where(readings.exact, levels, expected)
