"""What the fits of a validation say about the blasts that each of them never saw."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from service.core.arrays import Floats, Mask
from service.core.models.anchored import AnchoredCurve
from service.core.models.fitted import Curve, FittedModel, features_of, stations_of
from service.core.models.laws import Law
from service.core.models.site_law import fit_site_law
from service.core.readings import Inputs, Readings
from service.core.stats.metrics import log_errors, root_mean_square
from service.core.training.calibration import Errors, calibrate
from service.core.training.fitting import Fit
from service.core.training.splits import NEVER_HELD_OUT, Split

_HOLDOUT_GROUPS = 5


def whole_model(
    algorithm: str, curve: Curve, errors: list[Errors], readings: Readings
) -> FittedModel:
    """The curve that was fitted on these readings, with a bound from these held-out errors."""
    columns = readings.with_features(features_of(curve)).inputs.columns()
    columns["ppv_mm_s"] = readings.ppv_mm_s
    ranges = {name: (np.nanmin(values), np.nanmax(values)) for name, values in columns.items()}
    if isinstance(curve, Law):
        return FittedModel(algorithm=algorithm, recipe=None, curve=curve, bound=None, ranges=ranges)
    law = fit_site_law(readings)
    anchor = curve.anchor if isinstance(curve, AnchoredCurve) else None
    return FittedModel(
        algorithm=algorithm,
        recipe=curve.kind,
        curve=curve,
        bound=calibrate(errors, readings, law, anchor),
        ranges=ranges,
        site_law=law if anchor else None,
    )


@dataclass(frozen=True)
class Folds:
    """Arrays here cover the held-out rows alone, in the order of the readings."""

    readings: Readings
    split: Split
    fits: list[Fit]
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

    @cached_property
    def _hindsight(self) -> Floats:
        """The factor by which drift sets each blast apart from the next one after its fit."""
        shift = np.zeros(len(self.readings))
        for fit, test in zip(self.fits, self.split.tests, strict=True):
            if fit.hindsight is not None:
                shift[test] = fit.hindsight[test]
        return np.exp(shift[self.rows])

    def _median(self, inputs: Inputs) -> Floats:
        median = np.empty(len(inputs))
        for fit, test in zip(self.fits, self._tests, strict=True):
            median[test] = fit.curve.median(inputs.take(test))
        return median * self._hindsight

    def error(self, inputs: Inputs) -> float:
        """The RMSE of ln PPV over the uncensored readings."""
        errors = log_errors(self.held_out.ppv_mm_s, self._median(inputs))
        return root_mean_square(errors[self.held_out.exact])

    def levels(self) -> tuple[Floats, Floats]:
        """Each reading's median, and its bound from the errors of other blasts alone."""
        median, upper = np.empty((2, len(self.held_out)))
        fold = self.split.fold[self.rows]
        for number, (fit, train) in enumerate(zip(self.fits, self.split.trains, strict=True)):
            test = fold == number
            if isinstance(fit.curve, Law):
                forecast = fit.curve.forecast(self.held_out.inputs.take(test))
                median[test], upper[test] = forecast.median, forecast.upper()
                continue
            is_holdout = test.all() and not self.split.in_time
            groups = self.held_out.blast % _HOLDOUT_GROUPS if is_holdout else fold
            for group in np.unique(groups[test]):
                rows = groups == group
                others = fold < number if self.split.in_time else ~rows
                model = whole_model("", fit.curve, [self.errors(others)], self.readings.take(train))
                forecast = model.forecast(self.held_out.inputs.take(rows))
                median[rows], upper[rows] = forecast.median, forecast.upper()
        return median * self._hindsight, upper * self._hindsight

    def errors(self, rows: Mask | bool = True) -> Errors:
        """Those to calibrate a bound on. A median of zero or less is never served, so not those."""
        errors, usable = self._errors
        return errors.take(usable & rows)

    @cached_property
    def _errors(self) -> tuple[Errors, Mask]:
        held_out, station = self.held_out, self.held_out.inputs.station
        known = np.zeros(len(held_out), bool)
        for fit, test in zip(self.fits, self._tests, strict=True):
            met = set(stations_of(fit.curve))
            known[test] = [name in met for name in station[test]]
        median = self._median(held_out.inputs)
        values = log_errors(held_out.ppv_mm_s, median)
        blast = self.readings.blast[self.rows]
        return Errors(values, held_out.censoring, blast, station, known), median > 0
