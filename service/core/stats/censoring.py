"""Readings that are known only to lie below a trigger level or above an overload."""

from typing import NamedTuple

import numpy as np
from scipy.special import erfcx

from service.core.arrays import Floats, Ints
from service.core.readings import EXACT

# Keeps the bound defined for readings that lie exactly on a line.
LEAST_SCATTER = 1e-9


def expect_beyond(
    level: Floats, side: Ints, mean: Floats | float, scatter: Floats | float
) -> tuple[Floats, Floats]:
    """The mean and variance of a normal value, given that it lies on `side` of `level`."""
    z = side * (level - mean) / scatter
    hazard = np.sqrt(2 / np.pi) / erfcx(z / np.sqrt(2))
    variance = np.clip(1 - hazard * (hazard - z), 0, 1)
    return mean + side * scatter * hazard, variance * scatter**2


class Regression(NamedTuple):
    coefficients: Floats
    covariance: Floats
    scatter: float
    completed: Floats
    """The targets, with each censored one replaced by its expected value."""


def regress(x: Floats, y: Floats, censoring: Ints, least_scatter: float = 0.0) -> Regression:
    """Least squares; with censored targets, the censored normal likelihood maximised by EM."""
    floor = max(least_scatter, LEAST_SCATTER)
    censored = np.flatnonzero(censoring != EXACT)
    solver = np.linalg.pinv(x)
    completed, hidden = y.copy(), np.zeros(len(censored))
    for _ in range(1000):
        coefficients = solver @ completed
        fitted = x @ coefficients
        variance = (np.square(completed - fitted).sum() + hidden.sum()) / len(y)
        scatter = max(np.sqrt(variance), floor)
        expected, hidden = expect_beyond(
            y[censored], censoring[censored], fitted[censored], scatter
        )
        change = np.abs(expected - completed[censored]).max(initial=0)
        completed[censored] = expected
        if change < 1e-7:
            break

    # A censored reading tells less of the line than an exact one.
    information = np.ones(len(y))
    information[censored] -= hidden / scatter**2
    exact = len(y) - len(censored)
    unbiased = max(float(np.sqrt(variance * exact / max(exact - x.shape[1], 1))), floor)
    covariance = unbiased**2 * np.linalg.pinv((x.T * information) @ x, hermitian=True)
    return Regression(coefficients, covariance, unbiased, completed)
