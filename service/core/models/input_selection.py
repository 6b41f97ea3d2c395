"""Decides which further inputs have earned a place, by Bayes factors within the training rows."""

import numpy as np

from service.core.arrays import Floats, Ints
from service.core.models.site_effects import SiteEffects

# The |t| at which an input with no linear effect is kept for its curvature.
_CURVED = 3.5
# The prior odds that a lone design or rock input matters.
_PRIOR_ODDS = 2.0


def useful_inputs(effects: SiteEffects) -> list[int]:
    """The columns of the fit's further inputs that are worth asking for."""
    fit, term = effects.fit, effects.inputs
    assert term
    covariance = fit.covariance("inputs", term)
    linear = _linear(fit.coefficients["inputs"], covariance, fit.variances["inputs"])
    return sorted(
        {*linear, *_curved(term.values, effects.residuals, effects.design.readings.blast)}
    )


def _linear(mean: Floats, covariance: Floats, prior: float) -> list[int]:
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
