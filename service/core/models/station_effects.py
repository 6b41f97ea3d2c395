"""How far each station lies from a law, for answers that rest on a law and not a learned model.

The law's residuals are fitted as  e = mean + station + blast + noise,  each term normal, so that a
station with few readings is drawn towards the law. At a known station the median moves by its
effect, and the variance that the effect explains leaves the scatter.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import Field

from service.core.arrays import Floats
from service.core.base import Record
from service.core.models.extrapolation import fade_discount
from service.core.models.forecast import Floor, Forecast
from service.core.models.laws import Law
from service.core.readings import NO_STATION, Inputs, Readings
from service.core.stats.mixed import READING, fit_mixed
from service.core.stats.patches import choose_patches
from service.core.stats.terms import Term

_MOST_STATIONS, _LATEST_READINGS = 200, 5000
# The mixed model's priors suit ln PPV, so residuals of any quantity are brought to its scatter.
_USUAL_SCATTER, _STATION_DEVIATION, _BLAST_DEVIATION = 0.44, 0.2, 0.2
# Stations may explain at most half of the variance, as few readings tend to flatter them.
_LEAST_SCALE = 0.5**0.5


class StationEffect(Record):
    shift: float
    """Of the logarithm."""
    scale: float
    """The scatter that is left there, as a share of the law's."""
    nearest_m: float
    farthest_m: float


class StationEffects(Record):
    by_name: dict[str, StationEffect] = Field(default={})

    @classmethod
    def of(cls, readings: Readings, law: Law) -> Self:
        readings = readings.take(np.arange(len(readings))[-_LATEST_READINGS:])
        station, distance_m = readings.inputs.station, readings.inputs.distance_m
        counts = Counter(name for name in station.tolist() if name != NO_STATION)
        names = [name for name, _ in counts.most_common(_MOST_STATIONS)]
        if len(names) < 2:
            return cls()
        codes = {name: code for code, name in enumerate(names)}
        code = np.array([codes.get(name, -1) for name in station.tolist()])
        terms = {
            "mean": Term(np.ones((len(code), 1)), 1.0, adapts=False),
            "station": Term.grouped(code.clip(0), _STATION_DEVIATION, np.where(code < 0, 0.0, 1.0)),
            "blast": Term.grouped(readings.blast, _BLAST_DEVIATION),
        }
        unit = law.scatter / _USUAL_SCATTER
        residuals = np.log(readings.ppv_mm_s) - law.log_median(readings.inputs)
        fit = fit_mixed(
            terms, residuals / unit, readings.censoring, choose_patches(readings.blast, code)
        )
        shifts = fit.coefficients["station"]
        sizes, variance = np.bincount(code[code >= 0]), fit.variances["station"]
        shifts = shifts - shifts @ sizes / len(code)
        noise = fit.variances[READING] + fit.variances["blast"]
        explained = variance * sizes / (sizes + noise / variance)
        scales = np.sqrt(np.clip(1 - explained / _USUAL_SCATTER**2, _LEAST_SCALE**2, 1))
        effects = {
            name: StationEffect(
                shift=unit * shifts[at],
                scale=scales[at],
                nearest_m=distance_m[code == at].min(),
                farthest_m=distance_m[code == at].max(),
            )
            for name, at in codes.items()
        }
        return cls(by_name=effects)

    def renamed(self, rename: Callable[[str], str]) -> Self:
        return type(self)(by_name={rename(name): effect for name, effect in self.by_name.items()})

    def forecast(self, law: Law, inputs: Inputs) -> Forecast:
        """The law's forecast at each row's station. A discount fades outside its readings."""

        def own(rows: Inputs) -> Forecast:
            shift, scale = self._columns(rows)[:, :2].T
            plain = law.forecast(rows)
            return replace(plain, median=plain.median * np.exp(shift), scale=plain.scale * scale)

        return fade_discount(own(inputs), own, inputs, self._columns(inputs)[:, 2:])

    def as_floor(self, law: Law, inputs: Inputs) -> Forecast:
        """The law's own forecast, with its bound no lower than that of each row's station."""
        known = np.array([name in self.by_name for name in inputs.station.tolist()], dtype=bool)
        if not known.any():
            return law.forecast(inputs)
        floor = Floor(known, (self.forecast(law, inputs.take(known)),))
        return replace(law.forecast(inputs), floors=(floor,))

    def _columns(self, inputs: Inputs) -> Floats:
        rows, table = self._table
        return table[[rows.get(name, 0) for name in inputs.station.tolist()]]

    @cached_property
    def _table(self) -> tuple[dict[str, int], Floats]:
        """Row 0 serves any other place."""
        known = [list(effect.model_dump().values()) for effect in self.by_name.values()]
        rows = {name: row for row, name in enumerate(self.by_name, start=1)}
        return rows, np.array([[0, 1, 0, np.inf], *known])
