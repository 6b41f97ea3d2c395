"""One source of PPV, held in memory: a model version, or the generic constants."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from service.core.arrays import Floats
from service.core.base import Notice
from service.core.blasting import generic
from service.core.blasting.limits import USUAL_CONFIDENCE
from service.core.blasting.units import KG_PER_LB, M_PER_FT, MM_PER_IN
from service.core.models.anchor import STATION_REACH
from service.core.models.fitted import FittedModel
from service.core.models.forecast import Forecast
from service.core.readings import Inputs
from service.db.datasets import PpvKind
from service.predictions.cases import Case, inputs_of
from service.predictions.rules import Criterion, Limits
from service.predictions.schemas import ModelSelector, Prediction, Source

_TWO_SIGMA = "median plus two standard deviations of ln PPV"

Range = tuple[float, float, Notice]
"""What was measured of an input, and the warning for a value outside it."""


@dataclass(frozen=True, eq=False)
class Predictor:
    source: Source
    model_id: str | None
    model: FittedModel | None
    """None for the generic constants."""
    ppv_kind: PpvKind
    notices: Sequence[Notice]
    """Those that go with every answer."""
    widening: float = 0.0
    """The share by which the site's recent readings have widened the bound's margin in ln PPV."""

    @cached_property
    def features(self) -> frozenset[str]:
        return frozenset(self.model.features if self.model else ())

    @cached_property
    def ranges(self) -> Mapping[str, tuple[float, float]]:
        return self.model.ranges if self.model else {}

    @cached_property
    def is_paper(self) -> bool:
        return self.model is not None and self.model.recipe == "paper"

    @property
    def is_law(self) -> bool:
        return self.model is not None and self.model.curve.kind == "law"

    def lacks(self, case: Case) -> frozenset[str]:
        """The inputs without which a law answers better than this model.

        Most models do without any. One of format 1 was never validated with gaps, and is worth
        its wider bound only for what it knows of a station.
        """
        is_strict = self.is_paper or (self.model and self.model.format == 1 and not case.station)
        return self.features.difference(case.features) if is_strict else frozenset()

    def inputs(self, cases: Sequence[Case]) -> Inputs:
        return inputs_of(cases, self.features)

    def levels(
        self, selector: ModelSelector, inputs: Inputs, confidence: float | None = None
    ) -> tuple[Floats, Floats, Forecast | None]:
        """The median and the upper bound. Predictions and design answers all come from here."""
        if self.model is None:
            median = generic.median(inputs)
            return median, generic.UPPER_FACTOR * median, None
        forecast = self.model.forecast(inputs).widened(self.widening)
        if selector.bound == "two_sigma":
            return forecast.median, forecast.two_sigma(), forecast
        return forecast.median, forecast.upper(confidence or confidence_of(selector)), forecast

    def vector_ratio(self, limits: Limits | None) -> float:
        """What PPV is multiplied by, to be of the kind that the limit is on."""
        return (limits and self.ppv_kind == "component" and limits.vector_ratio) or 1.0

    def predict(self, selector: ModelSelector, cases: Sequence[Case]) -> list[Prediction]:
        median, upper, forecast = self.levels(selector, self.inputs(cases))
        if forecast is None:
            confidence, method = None, generic.METHOD
        elif selector.bound == "two_sigma":
            confidence, method = None, _TWO_SIGMA
        else:
            confidence, method = confidence_of(selector), forecast.method
        replies: list[Prediction] = [
            {
                "ppv_mm_s": ppv_mm_s,
                "upper_mm_s": upper_mm_s,
                "confidence": confidence,
                "bound_method": method,
                "source": self.source,
                "model_id": self.model_id,
                "ppv_kind": self.ppv_kind,
                "warnings": self._remarks(case),
            }
            for case, ppv_mm_s, upper_mm_s in zip(
                cases, median.tolist(), upper.tolist(), strict=True
            )
        ]
        if any(case.limits or case.imperial or case.is_measured for case in cases):
            self._add_limits(selector, cases, replies, forecast)
            _add_twins(cases, replies)
        return replies

    def _remarks(self, case: Case) -> list[Notice]:
        """Plain Python, which for one row is many times quicker than NumPy."""
        notices = [*case.notices, *(case.limits.notices if case.limits else ()), *self.notices]
        if self.model is None:
            return notices
        if not case.features.keys() >= self.features:
            notices.append(_answered_without(self.features.difference(case.features)))
        values = {**case.features, "distance_m": case.distance_m, "charge_kg": case.charge_kg}
        for name, (low, high, outside) in self._input_ranges:
            if not low <= values.get(name, low) <= high:
                notices.append(outside)
        if reach := self._station_ranges.get(case.station):
            if not reach[0] <= case.distance_m <= reach[1]:
                notices.append(reach[2])
        elif case.station and self.model.stations:
            message = (
                f"The model has no reading from station {case.station!r}, so it answers as for a "
                "place with no seismograph."
            )
            notices.append(Notice(code="unknown_station", message=message))
        return notices

    @cached_property
    def _input_ranges(self) -> list[tuple[str, Range]]:
        names = ("distance_m", "charge_kg", *sorted(self.features))
        return [(name, measured_range(name, *self.ranges[name])) for name in names]

    @cached_property
    def _station_ranges(self) -> dict[str, Range]:
        reach, found = math.exp(STATION_REACH), {}
        for name, (near_m, far_m) in (self.model.station_ranges if self.model else {}).items():
            *_, outside = measured_range("distance_m", near_m, far_m, f" at station {name!r}")
            found[name] = (near_m / reach, far_m * reach, outside)
        return found

    def _add_limits(
        self,
        selector: ModelSelector,
        cases: Sequence[Case],
        replies: Sequence[Prediction],
        forecast: Forecast | None,
    ) -> None:
        limited = [
            (row, case.limits, case.limits.vibration, self.vector_ratio(case.limits))
            for row, case in enumerate(cases)
            if case.limits and case.limits.vibration
        ]
        levels = np.ones(len(cases))
        for row, _, criterion, ratio in limited:
            levels[row] = criterion.level / ratio
        chances = forecast.exceedance(levels).tolist() if forecast else [None] * len(cases)
        uppers: dict[float, Floats] = {}
        for row, limits, criterion, ratio in limited:
            reply, confidence = replies[row], confidence_of(selector, criterion)
            reply["limit_mm_s"], reply["exceedance_probability"] = criterion.level, chances[row]
            if limits.frequency_hz:
                reply["frequency_hz"] = limits.frequency_hz
            if forecast and reply["confidence"] not in (None, confidence):
                if confidence not in uppers:
                    uppers[confidence] = forecast.upper(confidence)
                reply["upper_mm_s"] = uppers[confidence].item(row)
                reply["confidence"] = confidence
            if ratio != 1:
                reply["ppv_mm_s"] *= ratio
                reply["upper_mm_s"] *= ratio
                reply["ppv_kind"] = "vector"
                reply["warnings"].append(_converted(ratio))


GENERIC = Predictor(
    source="generic_usbm",
    model_id=None,
    model=None,
    ppv_kind="vector",
    notices=[
        Notice(
            code="generic_constants",
            message=f"K = {generic.K:g} and b = {generic.B:g} are the averages of AS 2187.2. Real "
            "sites give 0.4 to 4 times this median: measure yours.",
        )
    ],
)


def confidence_of(selector: ModelSelector, criterion: Criterion | None = None) -> float:
    return selector.confidence or (criterion.confidence if criterion else USUAL_CONFIDENCE)


@lru_cache(maxsize=1024)
def measured_range(name: str, low: float, high: float, where: str = "") -> Range:
    message = f"{name} is outside the range that was measured{where}, {low:.6g} to {high:.6g}."
    # The slack keeps a measured value inside after a change of units.
    slack = 1e-9 * max(abs(low), abs(high))
    return low - slack, high + slack, Notice(code="extrapolation", message=message)


@lru_cache(maxsize=256)
def _answered_without(names: frozenset[str]) -> Notice:
    message = f"The bound is wider for want of these `features`: {', '.join(sorted(names))}."
    return Notice(code="missing_input", message=message)


@lru_cache(maxsize=256)
def _converted(ratio: float) -> Notice:
    return Notice(
        code="converted_to_vector",
        message="The limit is on the vector sum, so the model's largest component was multiplied "
        f"by {ratio:.3g}.",
    )


def _add_twins(cases: Sequence[Case], replies: Sequence[Prediction]) -> None:
    for case, reply in zip(cases, replies, strict=True):
        if case.is_measured:
            reply["distance_m"] = case.distance_m
        if not case.imperial:
            continue
        reply["ppv_in_s"] = reply["ppv_mm_s"] / MM_PER_IN
        reply["upper_in_s"] = reply["upper_mm_s"] / MM_PER_IN
        reply["charge_lb"] = case.charge_kg / KG_PER_LB
        if "limit_mm_s" in reply:
            reply["limit_in_s"] = reply["limit_mm_s"] / MM_PER_IN
        if case.is_measured:
            reply["distance_ft"] = case.distance_m / M_PER_FT
