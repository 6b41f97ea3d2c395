"""How well predictions match readings: the papers' indices, and errors of ln PPV."""

import math

import numpy as np

from service.core.arrays import Floats
from service.core.base import Record
from service.core.errors import Refusal

TOLERANCES_PERCENT = (5, 10, 15, 20, 30, 40, 50, 75, 100)

# A prediction of zero or less has no logarithm. It counts as this fraction of the reading.
NON_POSITIVE_STAND_IN = 0.01


class ToleranceCurve(Record):
    """The error-tolerance curve, which the BBO paper calls ROC."""

    tolerance_percent: list[int]
    """The size of the error, as a percentage of the reading."""
    share: list[float]
    """The share of readings that were predicted within each tolerance."""


class Metrics(Record):
    """Scores on uncensored readings. A score that the readings leave undefined is null."""

    readings: int
    """How many readings were scored."""
    rmse_mm_s: float
    """Root mean square error."""
    percent_rmse: float
    """RMSE as a percentage of the mean reading."""
    mae_mm_s: float
    """Mean absolute error."""
    r2: float | None
    """1 minus squared error over total variation. Negative if worse than the mean reading."""
    pearson_r2: float | None
    """Squared correlation, the "R²" of the BBO paper's tables. It is blind to bias."""
    rsr: float | None
    """RMSE over the sample standard deviation of the readings."""
    willmott_d: float | None
    """Willmott's index of agreement, from 0 to 1."""
    rmse_ln: float
    """RMSE of ln PPV, by which models are ranked. 0.4 is a typical miss by a factor of 1.5."""
    bias_ln: float
    """Mean of ln(measured / predicted). Positive if the model predicts too little."""
    coverage: float
    """The share of readings at or under the upper bound."""
    pinball_ln: float
    """Quantile loss of the upper bound in ln PPV. Lower for a bound that holds and is tight."""
    non_positive: int
    """Predictions of zero or less. In ln PPV, each counts as a hundredth of its reading."""
    tolerance_curve: ToleranceCurve


def log_errors(measured: Floats, median: Floats) -> Floats:
    """ln(measured / predicted) for each reading."""
    predicted = np.where(median <= 0, NON_POSITIVE_STAND_IN * measured, median)
    return np.log(measured) - np.log(predicted)


def root_mean_square(values: Floats) -> float:
    return math.sqrt(np.mean(np.square(values)))


def score(measured: Floats, median: Floats, upper: Floats, confidence: float = 0.95) -> Metrics:
    """Score predictions against exact readings. `confidence` is the level of `upper`."""
    if not len(measured):
        raise Refusal("nothing_to_score", "There is no uncensored reading to score the model on.")
    errors = measured - median
    rmse = root_mean_square(errors)
    ln_errors = log_errors(measured, median)
    excess = log_errors(measured, upper)
    # Equal readings can have a variance of 1e-33 through rounding, so their range is tested.
    varies = bool(np.ptp(measured) > 0)
    return Metrics(
        readings=len(measured),
        rmse_mm_s=rmse,
        percent_rmse=100 * rmse / measured.mean(),
        mae_mm_s=np.abs(errors).mean(),
        r2=1 - rmse**2 / measured.var() if varies else None,
        pearson_r2=np.corrcoef(measured, median)[0, 1] ** 2 if varies and np.ptp(median) else None,
        rsr=rmse / measured.std(ddof=1) if varies else None,
        willmott_d=_willmott_d(measured, median) if varies else None,
        rmse_ln=root_mean_square(ln_errors),
        bias_ln=ln_errors.mean(),
        coverage=float(np.mean(measured <= upper)),
        pinball_ln=np.maximum(confidence * excess, (confidence - 1) * excess).mean(),
        non_positive=int(np.count_nonzero(median <= 0)),
        tolerance_curve=_tolerance_curve(100 * np.abs(errors) / measured),
    )


def _willmott_d(measured: Floats, median: Floats) -> float:
    mean = measured.mean()
    potential = np.abs(median - mean) + np.abs(measured - mean)
    return float(1 - np.square(measured - median).sum() / np.square(potential).sum())


def _tolerance_curve(percent_errors: Floats) -> ToleranceCurve:
    return ToleranceCurve(
        tolerance_percent=list(TOLERANCES_PERCENT),
        share=[float(np.mean(percent_errors <= tolerance)) for tolerance in TOLERANCES_PERCENT],
    )
