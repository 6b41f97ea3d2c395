"""A whole model: all that a prediction needs, as JSON."""

from dataclasses import replace
from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.special import ndtri

from service.core.arrays import Floats, dot_rows
from service.core.base import Record
from service.core.models.anchored import AnchoredCurve
from service.core.models.bound import Bound
from service.core.models.extrapolation import fade_discount, keep_above_law
from service.core.models.forecast import DEFAULT_CONFIDENCE, Forecast
from service.core.models.laws import Law
from service.core.models.paper import PaperCurve
from service.core.models.station_effects import StationEffects
from service.core.readings import NO_STATION, Inputs
from service.core.spec import Recipe

Curve = Annotated[Law | AnchoredCurve | PaperCurve, Field(discriminator="kind")]

_METHOD = "quantile of the errors on held-out blasts"
_PROBES = 5


def features_of(curve: Curve) -> list[str]:
    """The inputs that a curve uses besides distance and charge."""
    names = [] if isinstance(curve, Law) else curve.scaling.names
    return [name for name in names if name not in {"distance_m", "charge_kg"}]


def stations_of(curve: Curve) -> list[str]:
    return curve.anchor.stations if isinstance(curve, AnchoredCurve) else []


class FittedModel(Record):
    format: Literal[1, 2] = 2
    algorithm: str
    recipe: Recipe | None
    """Null for a law."""
    curve: Curve
    bound: Bound | None
    """Null for a law, which carries its own."""
    ranges: dict[str, tuple[float, float]]
    """The lowest and highest value in training, of each input and of `ppv_mm_s`."""
    site_law: Law | None = None
    """The floor of an anchored model's bound nearer than was measured. Format 1 has none."""
    station_effects: StationEffects | None = None
    """A site law's. They raise its bound at a loud station, and never lower it."""
    past_drift: tuple[float, float] = (0, 0)
    """How far in ln PPV the quietest and the loudest period in training lay from the next blast."""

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

    @cached_property
    def station_ranges(self) -> dict[str, tuple[float, float]]:
        """The nearest and farthest distance at which each station was read, in metres."""
        if not isinstance(self.curve, AnchoredCurve):
            return {}
        anchor = self.curve.anchor
        return dict(zip(anchor.stations, map(tuple, anchor.spans[1:].tolist()), strict=True))

    def backed_by(self, site_law: Law) -> Self:
        """This model, with the given law as its floor nearer than was measured."""
        return self.model_copy(update={"site_law": site_law})

    def is_monotone(self, confidence: float) -> bool:
        """Whether median and bound are sure to fall with distance and rise with charge."""
        if isinstance(self.curve, Law):
            return self.curve.is_monotone(confidence)
        floor_is = not self.site_law or self.site_law.is_monotone(confidence)
        return isinstance(self.curve, AnchoredCurve) and floor_is

    def forecast(self, inputs: Inputs) -> Forecast:
        """A further input that is absent or NaN is missing, which widens the bound."""
        curve = self.curve
        if isinstance(curve, Law):
            effects = self.station_effects
            return effects.as_floor(curve, inputs) if effects else curve.forecast(inputs)
        if absent := [name for name in self.features if name not in inputs.features]:
            gaps = dict.fromkeys(absent, np.full(len(inputs), np.nan))
            inputs = replace(inputs, features={**inputs.features, **gaps})
        forecast, spans = self._own_forecast(inputs)
        if spans is None:
            return forecast
        forecast = fade_discount(forecast, lambda each: self._own_forecast(each)[0], inputs, spans)
        if self.site_law:
            forecast = keep_above_law(forecast, self.site_law, inputs, self.ranges["distance_m"][0])
        return forecast

    def _own_forecast(self, inputs: Inputs) -> tuple[Forecast, Floats | None]:
        """Before any floor. For an anchored model, also the distances that each row rests on."""
        assert self.bound
        scale, spans = self.bound.scale(inputs), None
        if isinstance(self.curve, AnchoredCurve):
            spans, explained = self.curve.anchor.evidence(inputs)
            if explained is not None:
                # Part of a place's own level is never explained by its neighbours.
                most = min(self.curve.anchor.station_variance, self.bound.other_scale**2) / 2
                scale = np.sqrt(scale**2 - np.minimum(explained, most))
        if self.features:
            missing = np.isnan([inputs.features[name] for name in self.features])
            if missing.any():
                scale = np.sqrt(scale**2 + dot_rows(missing.T, self._doubts**2))
        median = self.curve.median(inputs)
        return Forecast(median, scale, self.bound, _METHOD, ramp=self.bound.ramp(inputs)), spans

    @cached_property
    def _doubts(self) -> Floats:
        """The deviation of ln PPV that each further input adds when it is missing.

        A typical value stands in for it. The most that a measured value moves the median from
        there, at any of a few distances, is taken as the 95% point of the input's effect.
        """
        distance_m = np.geomspace(*self.ranges["distance_m"], _PROBES).repeat(_PROBES)
        charge_kg = np.full_like(distance_m, np.mean(self.ranges["charge_kg"]))
        station = np.full(len(distance_m), NO_STATION, object)
        unknown = dict.fromkeys(self.features, np.full_like(distance_m, np.nan))

        def median(**known: Floats) -> Floats:
            inputs = Inputs(distance_m, charge_kg, station, unknown | known)
            return np.maximum(self.curve.median(inputs), self.ranges["ppv_mm_s"][0] / 1e3)

        def reach(name: str) -> float:
            values = np.tile(np.linspace(*self.ranges[name], _PROBES), _PROBES)
            return float(np.abs(np.log(median(**{name: values}) / median())).max())

        doubts: Floats = np.array([reach(name) for name in self.features]) / ndtri(
            DEFAULT_CONFIDENCE
        )
        return doubts
