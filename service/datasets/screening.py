"""Rows that look wrong. They are reported and kept: only the engineer can say that they are."""

from dataclasses import dataclass

import numpy as np

from service.core.arrays import Floats, Mask
from service.core.readings import Readings
from service.db.datasets import Flag

FINDINGS: dict[Flag, str] = {
    "swapped": "look as if two of distance, charge and PPV had changed places",
    "outlier": "lie very far from the other readings",
    "duplicate": "repeat an earlier row",
}

_FEWEST_ROWS = 8
_SD_PER_MAD = 1.4826
# In logs. Keeps a column that hardly varies from making every small difference look gross.
_LEAST_SPREAD = 0.3
_GROSS = 5.0
_ORDINARY = 3.5
_REMOTE_FACTOR = 100
_REFITS = 10


@dataclass(frozen=True, slots=True)
class _Usual:
    """What the logs of distance, charge and PPV are like at a site."""

    centre: Floats
    spread: Floats
    line: Floats
    scatter: float

    def offsets(self, logs: Floats) -> Floats:
        return np.abs(logs - self.centre) / self.spread

    def misfit(self, logs: Floats) -> Floats:
        return (logs[:, 2] - _terms(logs) @ self.line) / self.scatter


def flag_rows(readings: Readings, repeated: Mask, factors: Floats) -> dict[Flag, Mask]:
    """The readings that have each flag. `factors` took distance, charge and PPV to our units."""
    outlier, swapped = np.zeros((2, len(readings)), dtype=bool)
    if readings.exact.sum() < _FEWEST_ROWS:
        return {"duplicate": repeated}
    inputs = readings.inputs
    logs = np.log(np.column_stack([inputs.distance_m, inputs.charge_kg, readings.ppv_mm_s]))
    usual = _learn_usual(logs[readings.exact])
    offsets, misfit = usual.offsets(logs), usual.misfit(logs)
    # "Below 0.5" is no surprise where the law expects 0.01, only where it expects 50.
    outlier |= (np.abs(misfit) > _GROSS) & (misfit * readings.censoring >= 0)
    # A slip of the decimal mark in distance or charge does not show against a flat line.
    remote = (offsets > _GROSS) & (np.abs(logs - usual.centre) > np.log(_REMOTE_FACTOR))
    outlier |= remote[:, :2].any(axis=1)
    for pair in ([0, 1], [1, 2], [0, 2]):
        exchanged = _exchange(logs, pair, np.log(factors))
        new_offsets, new_misfit = usual.offsets(exchanged), usual.misfit(exchanged)
        gain = (offsets**2 - new_offsets**2).sum(axis=1) + misfit**2 - new_misfit**2
        both_improve = (new_offsets < offsets)[:, pair].all(axis=1)
        fits = (new_offsets[:, pair] < _GROSS).all(axis=1) & (np.abs(new_misfit) < _GROSS)
        swapped |= (gain > _GROSS**2) & both_improve & fits & readings.exact
    return {"swapped": swapped, "outlier": outlier & ~swapped, "duplicate": repeated}


def _learn_usual(logs: Floats) -> _Usual:
    """From medians and a reweighted line, so that the wrong rows do not set the standard.

    Rows with distance and PPV swapped lie along the line, far out. Only their offsets show them.
    """
    centre = np.median(logs, axis=0)
    spread = _spread(logs - centre)
    offset = (np.abs(logs - centre) / spread).max(axis=1)
    typical = logs[offset <= max(_ORDINARY, np.median(offset))]
    terms, log_ppv = _terms(typical), typical[:, 2]
    weights = np.ones(len(typical))
    for _ in range(_REFITS):
        line = np.linalg.lstsq(terms * weights[:, None], log_ppv * weights)[0]
        residuals = log_ppv - terms @ line
        scatter = _spread(residuals)
        weights = 1 / np.sqrt(1 + (residuals / scatter) ** 2)
    return _Usual(centre, spread, line, float(scatter))


def _terms(logs: Floats) -> Floats:
    """A constant and the log of the scaled distance."""
    return np.column_stack([np.ones(len(logs)), logs[:, 0] - logs[:, 1] / 2])


def _exchange(logs: Floats, pair: list[int], log_factors: Floats) -> Floats:
    """The rows as they would be had the file held these two columns the other way round."""
    exchanged = logs.copy()
    exchanged[:, pair] = (logs - log_factors)[:, pair[::-1]] + log_factors[pair]
    return exchanged


def _spread(deviations: Floats) -> Floats:
    spread: Floats = np.maximum(_SD_PER_MAD * np.median(np.abs(deviations), axis=0), _LEAST_SPREAD)
    return spread
