"""Where a site was monitored, and the terms in distance and station that follow from that."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np

from service.core.arrays import Floats, Ints
from service.core.models.anchor import STATION_REACH
from service.core.readings import NO_STATION, Inputs
from service.core.stats.mixed import Term, indicators

# The most read stations get effects of their own. Any further ones count as unknown.
MAX_STATIONS = 400
_KNOT_QUANTILES = np.linspace(0, 1, 8)
_READINGS_FOR_A_SLOPE = 3


@dataclass(frozen=True)
class DesignMatrix:
    """Row 0 stands for unknown stations, as in an anchor."""

    stations: list[str]
    ln_d: Floats
    row: Ints
    """Of each reading."""
    knots: Floats
    homes: Floats
    """Each row's mean ln D."""
    measured: Floats
    """Each row's nearest and farthest reading, in metres."""
    spans: Floats
    """The (low, high) ln D within which each row has a slope of its own."""
    slope_held: bool

    @classmethod
    def of(cls, inputs: Inputs, slope_held: bool) -> Self:
        names, ln_d = inputs.station.tolist(), np.log(inputs.distance_m)
        counts = Counter(sorted(name for name in names if name != NO_STATION))
        stations = sorted(name for name, _ in counts.most_common(MAX_STATIONS))
        rows = {name: row for row, name in enumerate(stations, start=1)}
        row = np.array([rows.get(name, 0) for name in names], dtype=np.intp)
        homes = np.bincount(row, ln_d) / np.maximum(np.bincount(row), 1)
        knots = np.unique(np.quantile(ln_d, _KNOT_QUANTILES).round(6))
        nearest, farthest = np.full_like(homes, np.inf), np.full_like(homes, 1e-300)
        np.minimum.at(nearest, row, inputs.distance_m)
        np.maximum.at(farthest, row, inputs.distance_m)
        measured = np.column_stack([nearest, farthest])
        spans = np.add(np.log(measured), [-STATION_REACH, STATION_REACH]).clip(*knots[[0, -1]])
        return cls(stations, ln_d, row, knots, homes, measured, spans, slope_held)

    def common_terms(self, ln_d: Floats) -> dict[str, Term]:
        """How the whole site departs from a typical slope."""
        terms = {"level": Term(np.ones((len(ln_d), 1)), 30, adapts=False)}
        if not self.slope_held:
            terms["slope"] = Term(self.ln_d.mean() - ln_d[:, None], 0.5, adapts=False)
            if len(self.knots) > 2:
                terms["bend"] = Term(np.abs(ln_d[:, None] - self.knots[1:-1]) / 2, 0.1)
        return terms

    def terms(self, ln_d: Floats, row: Ints) -> dict[str, Term]:
        """The common terms, and how each station departs from them."""
        terms = self.common_terms(ln_d)
        if not self.stations:
            return terms
        known, column, count = row > 0, np.maximum(row - 1, 0), len(self.stations)
        terms["station"] = Term(indicators(column, count, known.astype(float)), 0.25)
        if not self.slope_held:
            from_home = known * (ln_d - self.homes[row])
            # PPV may fall at one rate from station to station and another at a given station.
            terms["within_stations"] = Term(from_home[:, None], 0.2)
            sloped = np.flatnonzero(np.bincount(self.row)[1:] >= _READINGS_FOR_A_SLOPE)
            if len(sloped):
                slopes = indicators(column, count, from_home) @ indicators(sloped, count).T
                terms["station_slope"] = Term(slopes.tocsr(), 0.15)
        return terms
