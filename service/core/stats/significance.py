"""Whether a difference in error is more than luck. Readings of one blast are correlated, so
every function here takes one value for each blast."""

import math
from collections.abc import Sequence

import numpy as np

from service.core.arrays import Floats
from service.core.base import Record

RESAMPLES = 2000
# Sums over groups of independent blasts are independent too, and resample in constant time.
MOST_RESAMPLED_GROUPS = 1000
MOST_PAIRS_TESTED_EXACTLY = 50


class Interval(Record):
    """A 95% percentile interval from resampling whole blasts."""

    low: float
    high: float


def resample_totals(per_blast: Floats, rng: np.random.Generator) -> Floats:
    """Bootstrap the sums of an array `(..., blasts)`, giving `(..., RESAMPLES)`.

    Every row sees the same draws, so the ratio of two rows is a paired statistic.
    """
    blasts = per_blast.shape[-1]
    groups = min(blasts, MOST_RESAMPLED_GROUPS)
    grouped = np.add.reduceat(per_blast, np.arange(groups) * blasts // groups, axis=-1)
    return grouped @ rng.multinomial(groups, np.full(groups, 1 / groups), size=RESAMPLES).T


def percentile_interval(resampled: Floats) -> Interval | None:
    """None if the statistic is undefined in so many resamples that the rest would mislead."""
    defined = resampled[np.isfinite(resampled)]
    if len(defined) < 0.975 * len(resampled):
        return None
    low, high = np.percentile(defined, [2.5, 97.5])
    return Interval(low=low, high=high)


def wilcoxon_p(differences: Floats) -> float:
    """Two-sided p-value of the signed-rank test. Zeros are dropped and ties share a rank.

    SciPy's takes seconds to import, and as long to run on a few tied pairs.
    """
    differences = differences[differences != 0]
    _, tie, tie_sizes = np.unique(np.abs(differences), return_inverse=True, return_counts=True)
    # Twice a shared rank is a whole number.
    ranks = (2 * np.cumsum(tie_sizes) - tie_sizes + 1)[tie]
    smaller_sum = min(ranks[differences > 0].sum(), ranks[differences < 0].sum())
    if len(ranks) > MOST_PAIRS_TESTED_EXACTLY:
        z = (ranks.sum() / 2 - smaller_sum) / (np.linalg.norm(ranks) / 2)
        return math.erfc(z / math.sqrt(2))
    chance_of_sum = np.ones(1)
    for rank in ranks:
        chance_of_sum = (np.pad(chance_of_sum, (0, rank)) + np.pad(chance_of_sum, (rank, 0))) / 2
    return min(1.0, 2 * float(chance_of_sum[: smaller_sum + 1].sum()))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down correction for making all these tests at once."""
    order = np.argsort(p_values)
    stepped = np.take(p_values, order) * np.arange(len(order), 0, -1)
    corrected = np.minimum(np.maximum.accumulate(stepped), 1.0)
    return [float(p) for p in corrected[np.argsort(order)]]
