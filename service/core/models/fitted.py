"""A whole model: all that a prediction needs, as JSON."""

from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from service.core.base import Record
from service.core.models.anchored import AnchoredCurve
from service.core.models.bound import Bound
from service.core.models.forecast import Forecast
from service.core.models.laws import Law
from service.core.models.paper import PaperCurve
from service.core.readings import Inputs
from service.core.spec import Recipe

Curve = Annotated[Law | AnchoredCurve | PaperCurve, Field(discriminator="kind")]


def features_of(curve: Curve) -> list[str]:
    """The inputs that a curve needs besides distance and charge."""
    names = [] if isinstance(curve, Law) else curve.scaling.names
    return [name for name in names if name not in {"distance_m", "charge_kg"}]


def stations_of(curve: Curve) -> list[str]:
    return curve.anchor.stations if isinstance(curve, AnchoredCurve) else []


def forecast_of(curve: Curve, bound: Bound | None, inputs: Inputs) -> Forecast:
    if isinstance(curve, Law):
        return curve.forecast(inputs)
    assert bound
    method = "quantile of the errors on held-out blasts"
    return Forecast(curve.median(inputs), bound.scale(inputs), bound, method)


class FittedModel(Record):
    format: Literal[1] = 1
    algorithm: str
    recipe: Recipe | None
    """Null for a law."""
    curve: Curve
    bound: Bound | None
    """Null for a law, which carries its own."""
    ranges: dict[str, tuple[float, float]]
    """The lowest and highest value in training, of each input and of `ppv_mm_s`."""

    @model_validator(mode="after")
    def _has_a_bound(self) -> Self:
        if not (self.bound or isinstance(self.curve, Law)):
            raise ValueError("a learned model needs a bound")
        return self

    @cached_property
    def features(self) -> list[str]:
        return features_of(self.curve)

    @cached_property
    def stations(self) -> frozenset[str]:
        return frozenset(stations_of(self.curve))

    def is_monotone(self, confidence: float) -> bool:
        """Whether median and bound are sure to fall with distance and rise with charge."""
        if isinstance(self.curve, Law):
            return self.curve.is_monotone(confidence)
        return isinstance(self.curve, AnchoredCurve)

    def forecast(self, inputs: Inputs) -> Forecast:
        return forecast_of(self.curve, self.bound, inputs)
