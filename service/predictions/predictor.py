"""One source of answers, held in memory: a model version, or the generic constants."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from service.core.arrays import Floats
from service.core.base import Notice
from service.core.blasting import generic
from service.core.blasting.units import KG_PER_LB, MM_PER_IN
from service.core.models.fitted import FittedModel
from service.core.models.forecast import Forecast
from service.core.readings import Inputs
from service.db.datasets import PpvKind
from service.predictions.cases import Case
from service.predictions.schemas import ModelSelector, Prediction, Source

_TWO_SIGMA = "median plus two standard deviations of ln PPV"
_VECTOR_LIMIT = Notice(
    code="limit_kind_mismatch",
    message="The limit is on the vector sum, but the model predicts the largest component. The "
    "vector sum is usually 10 to 20% higher, and can be 1.73 times as high.",
)


@dataclass(frozen=True, eq=False)
class Predictor:
    source: Source
    model_id: str | None
    model: FittedModel | None
    """None for the generic constants."""
    ppv_kind: PpvKind
    stations: Set[str]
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

    def inputs(self, cases: Sequence[Case]) -> Inputs:
        return Inputs(
            np.array([case.distance_m for case in cases]),
            np.array([case.charge_kg for case in cases]),
            np.array([case.station for case in cases], dtype=object),
            {name: np.array([case.features[name] for case in cases]) for name in self.features},
        )

    def levels(
        self, selector: ModelSelector, inputs: Inputs
    ) -> tuple[Floats, Floats, Forecast | None]:
        """The median and the upper bound. Predictions and design answers all come from here."""
        if self.model is None:
            median = generic.median(inputs)
            return median, generic.UPPER_FACTOR * median, None
        forecast = self.model.forecast(inputs).widened(self.widening)
        if selector.bound == "two_sigma":
            return forecast.median, forecast.two_sigma(), forecast
        return forecast.median, forecast.upper(selector.confidence), forecast

    def upper(self, selector: ModelSelector, inputs: Inputs) -> Floats:
        return self.levels(selector, inputs)[1]

    def predict(self, selector: ModelSelector, cases: Sequence[Case]) -> list[Prediction]:
        median, upper, forecast = self.levels(selector, self.inputs(cases))
        if forecast is None:
            confidence, method = None, generic.METHOD
        elif selector.bound == "two_sigma":
            confidence, method = None, _TWO_SIGMA
        else:
            confidence, method = selector.confidence, forecast.method
        replies: list[Prediction] = [
            {
                "ppv_mm_s": ppv_mm_s,
                "upper_mm_s": upper_mm_s,
                "confidence": confidence,
                "bound_method": method,
                "source": self.source,
                "model_id": self.model_id,
                "ppv_kind": self.ppv_kind,
                "warnings": self.remarks(case),
            }
            for case, ppv_mm_s, upper_mm_s in zip(
                cases, median.tolist(), upper.tolist(), strict=True
            )
        ]
        if any(case.rule or case.imperial for case in cases):
            _add_limits(cases, replies, forecast)
            _add_twins(cases, replies)
        return replies

    def remarks(self, case: Case) -> list[Notice]:
        """Plain Python, which for one row is many times quicker than NumPy."""
        notices = [*case.notices, *self.notices]
        if case.rule and case.rule.on_vector and self.ppv_kind == "component":
            notices.append(_VECTOR_LIMIT)
        if self.model is None:
            return notices
        values = {**case.features, "distance_m": case.distance_m, "charge_kg": case.charge_kg}
        for name, low, high, outside in self._extrapolations:
            if not low <= values[name] <= high:
                notices.append(outside)
        if case.station and case.station not in self.stations:
            message = (
                f"The model has no reading from station {case.station!r}, so the answer makes no "
                "allowance for the ground there."
            )
            notices.append(Notice(code="unknown_station", message=message))
        return notices

    @cached_property
    def _extrapolations(self) -> list[tuple[str, float, float, Notice]]:
        found = []
        for name in ("distance_m", "charge_kg", *sorted(self.features)):
            low, high = self.ranges[name]
            message = f"{name} is outside the range that was measured, {low:.6g} to {high:.6g}."
            # The slack keeps a measured value inside after a change of units.
            slack = 1e-9 * max(abs(low), abs(high))
            notice = Notice(code="extrapolation", message=message)
            found.append((name, low - slack, high + slack, notice))
        return found


GENERIC = Predictor(
    source="generic_usbm",
    model_id=None,
    model=None,
    ppv_kind="vector",
    stations=frozenset(),
    notices=[
        Notice(
            code="generic_constants",
            message=f"K = {generic.K:g} and b = {generic.B:g} are the averages of AS 2187.2. Real "
            "sites give 0.4 to 4 times this median: measure yours.",
        )
    ],
)


def _add_limits(
    cases: Sequence[Case], replies: Sequence[Prediction], forecast: Forecast | None
) -> None:
    limits = [case.rule.at(case.distance_m) if case.rule else 1.0 for case in cases]
    chances = forecast.exceedance(np.array(limits)).tolist() if forecast else [None] * len(cases)
    for case, reply, limit_mm_s, chance in zip(cases, replies, limits, chances, strict=True):
        if case.rule:
            reply["limit_mm_s"] = limit_mm_s
            reply["exceedance_probability"] = chance


def _add_twins(cases: Sequence[Case], replies: Sequence[Prediction]) -> None:
    for case, reply in zip(cases, replies, strict=True):
        if case.imperial:
            reply["ppv_in_s"] = reply["ppv_mm_s"] / MM_PER_IN
            reply["upper_in_s"] = reply["upper_mm_s"] / MM_PER_IN
            reply["charge_lb"] = case.charge_kg / KG_PER_LB
            if case.rule:
                reply["limit_in_s"] = reply["limit_mm_s"] / MM_PER_IN
