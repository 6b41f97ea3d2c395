"""Decides which further inputs have earned a place, by Bayes factors within the training rows."""

import numpy as np

from service.core.arrays import Floats, Ints
from service.core.stats.mixed import MixedFit

# The |t| at which an input with no linear effect is kept for its curvature.
_CURVED = 3.5
# The prior odds that a lone design or rock input matters.
_PRIOR_ODDS = 2.0


def useful_inputs(fit: MixedFit, x: Floats, blast: Ints) -> list[int]:
    """The columns of `x`, which `fit` holds as its `inputs` term, that are worth asking for."""
    return sorted({*_linear(fit), *_curved(x, fit.residuals, blast)})


def _linear(fit: MixedFit) -> list[int]:
    span, prior = fit.spans["inputs"], fit.variances["inputs"]
    mean, covariance = fit.mean[span], fit.covariance[span, span]
    # Savage-Dickey: a Bayes factor is the prior over the posterior density at zero. The more
    # inputs are on offer, the more evidence they need together.
    joint = mean @ np.linalg.solve(covariance, mean) + np.linalg.slogdet(covariance / prior)[1]
    if joint / 2 < np.log(len(mean) / _PRIOR_ODDS):
        return []

    # One at a time, so that of two twins one survives.
    kept = list(range(len(mean)))
    while len(kept) > 1:
        variance = covariance.diagonal()
        log_factors = (mean**2 / variance + np.log(variance / prior)) / 2
        weakest = int(log_factors.argmin())
        if log_factors[weakest] > 0:
            break
        gain = covariance[weakest] / variance[weakest]
        mean = np.delete(mean - gain * mean[weakest], weakest)
        covariance = covariance - np.outer(gain, covariance[weakest])
        covariance = np.delete(np.delete(covariance, weakest, 0), weakest, 1)
        del kept[weakest]
    return kept


def _curved(x: Floats, residuals: Floats, blast: Ints) -> list[int]:
    """Columns whose distance from their mean goes with the residuals, taking blasts as units."""
    bends = np.abs(x) - np.abs(x).mean(axis=0)
    scores = np.array([np.bincount(blast, bend * residuals) for bend in bends.T])
    clear = np.abs(scores.sum(axis=1)) > _CURVED * np.linalg.norm(scores, axis=1) + 1e-9
    return np.flatnonzero(clear).tolist()
