"""Readings of one blast err together, so n of them are worth fewer than n independent ones.

Notation: blast j has m_j readings, n = Σ m_j, and two errors of one blast have correlation r.
So the errors have covariance s²·R, where R = (1 - r)·I + r·ZZ' and Z maps readings to blasts.

References: Kish (1965), Survey Sampling, for the design effect; Satterthwaite (1946), "An
approximate distribution of estimates of variance components", for the degrees of freedom.
"""

from typing import NamedTuple

import numpy as np

from service.core.arrays import Floats, Ints

# A few blasts cannot show r, and their estimate of it is too low more often than not. So it is
# drawn towards a cautious value, which counts as this many blasts.
CAUTIOUS_CORRELATION, PRIOR_BLASTS = 0.6, 4


def independent_count(deviations: Floats, blast: Ints) -> float:
    """n over the design effect Σ_j (Σ_i e_ij)² / Σ e_ij², and between the blasts' number and n."""
    totals, squares = np.bincount(blast, deviations), float(deviations @ deviations)
    design_effect = float(totals @ totals) / squares if squares else np.inf
    return max(len(blast) / max(design_effect, 1), float(np.count_nonzero(np.bincount(blast))))


class Clustered(NamedTuple):
    """What clustering does to a least-squares fit, per unit of its usual variance."""

    variance: float
    """Of a new reading about the true line."""
    covariance: Floats
    """Of the coefficients."""
    freedom: float


def cluster(x: Floats, residuals: Floats, blast: Ints) -> Clustered:
    """With one reading a blast this gives 1, (X'X)⁻¹ and n - p, as ordinary least squares does.

    With M = I - X(X'X)⁻¹X', the squared residuals sum to s²·tr(MR) on average, and have
    tr(MR)² / tr(MRMR) degrees of freedom. The coefficients' covariance is s²·(X'X)⁻¹X'RX(X'X)⁻¹.
    """
    sizes, spare = np.bincount(blast), max(len(x) - x.shape[1], 1)
    inverse = np.linalg.pinv(x.T @ x, hermitian=True)
    sums = np.column_stack([np.bincount(blast, column) for column in x.T])
    between = inverse @ sums.T @ sums
    # The traces of Z'MZ and of its square.
    first = len(x) - np.trace(between)
    leverage = (sums @ inverse * sums).sum(axis=1)
    second = sizes @ (sizes - 2 * leverage) + np.trace(between @ between)

    r = _correlation(residuals, blast, sizes)
    mean = (1 - r) * spare + r * first
    square = (1 - r) ** 2 * spare + 2 * r * (1 - r) * first + r**2 * second
    variance = spare / mean
    covariance = variance * ((1 - r) * inverse + r * between @ inverse)
    return Clustered(variance, covariance, max(mean**2 / square, 1))


def _correlation(residuals: Floats, blast: Ints, sizes: Ints) -> float:
    """One minus the share of the residuals' variance that lies within blasts."""
    repeats, total = len(blast) - len(sizes), float(residuals @ residuals)
    if not repeats or not total:
        return 0.0
    within = total - float(np.sum(np.bincount(blast, residuals) ** 2 / sizes))
    seen = max(1 - within / repeats / (total / (len(blast) - 1)), 0)
    evidence = min(len(sizes) - 1, repeats)
    return (evidence * seen + PRIOR_BLASTS * CAUTIOUS_CORRELATION) / (evidence + PRIOR_BLASTS)
