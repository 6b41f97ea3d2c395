"""What the fits of a validation say about the blasts that each of them never saw."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from service.core.arrays import Floats, Mask
from service.core.models.anchored import AnchoredCurve
from service.core.models.bound import Bound
from service.core.models.fitted import Curve, FittedModel, features_of, stations_of
from service.core.models.laws import Law
from service.core.models.site_law import fit_site_law
from service.core.readings import Inputs, Readings
from service.core.stats.metrics import log_errors, root_mean_square
from service.core.training.calibration import Errors, calibrate
from service.core.training.splits import NEVER_HELD_OUT, Split

_HOLDOUT_GROUPS = 5


def whole_model(curve: Curve, bound: Bound | None, readings: Readings) -> FittedModel:
    columns = readings.with_features(features_of(curve)).inputs.columns()
    columns["ppv_mm_s"] = readings.ppv_mm_s
    return FittedModel(
        algorithm="",
        recipe=None,
        curve=curve,
        bound=bound,
        ranges={name: (np.nanmin(values), np.nanmax(values)) for name, values in columns.items()},
        site_law=fit_site_law(readings) if isinstance(curve, AnchoredCurve) else None,
    )


@dataclass(frozen=True)
class Folds:
    """Arrays here cover the held-out rows alone, in the order of the readings."""

    readings: Readings
    split: Split
    curves: list[Curve]
    """One for each fold, fitted without it."""

    @cached_property
    def rows(self) -> Mask:
        return np.not_equal(self.split.fold, NEVER_HELD_OUT)

    @cached_property
    def held_out(self) -> Readings:
        return self.readings.take(self.rows)

    @cached_property
    def _tests(self) -> list[Mask]:
        return [test[self.rows] for test in self.split.tests]

    def median(self, inputs: Inputs) -> Floats:
        median = np.empty(len(inputs))
        for curve, test in zip(self.curves, self._tests, strict=True):
            median[test] = curve.median(inputs.take(test))
        return median

    def error(self, inputs: Inputs) -> float:
        """The RMSE of ln PPV over the uncensored readings."""
        errors = log_errors(self.held_out.ppv_mm_s, self.median(inputs))
        return root_mean_square(errors[self.held_out.exact])

    def bound(self, curve: Curve, trained_on: Inputs, rows: Mask | bool = True) -> Bound | None:
        """The bound for `curve` from the errors of the given held-out rows."""
        if isinstance(curve, Law):
            return None
        errors, usable = self._errors
        anchor = curve.anchor if isinstance(curve, AnchoredCurve) else None
        return calibrate(errors.take(usable & rows), trained_on, anchor)

    def upper(self) -> Floats:
        """Each reading's bound, calibrated on other blasts, so that its coverage is a fair test."""
        upper = np.empty(len(self.held_out))
        inputs = self.held_out.inputs
        for curve, test, whole in zip(self.curves, self._tests, self.split.tests, strict=True):
            trained = self.readings.take(~whole)
            groups = self.held_out.blast % _HOLDOUT_GROUPS if test.all() else np.zeros(len(test))
            for group in np.unique(groups[test]):
                rows = test & (groups == group)
                bound = self.bound(curve, trained.inputs, ~rows)
                upper[rows] = whole_model(curve, bound, trained).forecast(inputs.take(rows)).upper()
        return upper

    @cached_property
    def _errors(self) -> tuple[Errors, Mask]:
        """The errors, and which to calibrate on: a median of zero or less is never served."""
        held_out, station = self.held_out, self.held_out.inputs.station
        known = np.zeros(len(held_out), bool)
        for curve, test in zip(self.curves, self._tests, strict=True):
            met = set(stations_of(curve))
            known[test] = [name in met for name in station[test]]
        median = self.median(held_out.inputs)
        values = log_errors(held_out.ppv_mm_s, median)
        return Errors(values, held_out.censoring, held_out.blast, station, known), median > 0
