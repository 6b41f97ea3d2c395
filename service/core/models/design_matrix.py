"""Where and when a site was monitored, and the terms of the mixed model that follow from that."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from service.core.arrays import Floats, Ints
from service.core.models.anchor import STATION_REACH
from service.core.models.drift import Drift
from service.core.models.ground import GroundTerms
from service.core.models.laws import Law
from service.core.models.site_law import fit_site_law
from service.core.readings import NO_STATION, Readings
from service.core.stats.patches import choose_patches
from service.core.stats.terms import Term

# The most read stations get effects of their own. Any further ones count as unknown.
MAX_STATIONS = 400
_KNOT_QUANTILES = np.linspace(0, 1, 8)

# Prior deviations in ln PPV. The level's leaves it free, and the slope's spans the published values
# of b. The rest are of the size that real sites show, and each site's readings then move them.
DEVIATIONS = {
    "level": 5.0,
    "slope": 0.5,
    "bend": 0.1,
    "station": 0.25,
    "within_stations": 0.2,
    "station_slope": 0.15,
    "blast": 0.17,
}


@dataclass(frozen=True)
class DesignMatrix:
    """Row 0 stands for unknown stations, as in an anchor."""

    readings: Readings
    stations: list[str]
    row: Ints
    """Of each reading."""
    law: Law
    drift: Drift
    ground: GroundTerms | None

    @classmethod
    def of(cls, readings: Readings, time: Ints | None) -> Self:
        """`time` counts blasts, with gaps for any that are held out. Without it nothing drifts."""
        names = readings.inputs.station.tolist()
        counts = sorted(item for item in Counter(names).items() if item[0] != NO_STATION)
        stations = sorted(name for name, _ in Counter(dict(counts)).most_common(MAX_STATIONS))
        rows = {name: row for row, name in enumerate(stations, start=1)}
        row = np.array([rows.get(name, 0) for name in names], dtype=np.intp)
        drift, ground = Drift.of(readings, time, row), GroundTerms.of(readings.inputs)
        return cls(readings, stations, row, fit_site_law(readings), drift, ground)

    @property
    def slope_held(self) -> bool:
        return bool(self.law.held)

    @cached_property
    def ln_d(self) -> Floats:
        return np.log(self.readings.inputs.distance_m)

    @cached_property
    def knots(self) -> Floats:
        return np.unique(np.quantile(self.ln_d, _KNOT_QUANTILES).round(6))

    @cached_property
    def measured(self) -> Floats:
        """Each row's nearest and farthest reading, in metres."""
        distance_m, rows = self.readings.inputs.distance_m, len(self.stations) + 1
        nearest, farthest = np.full(rows, distance_m.max()), np.full(rows, distance_m.min())
        np.minimum.at(nearest, self.row, distance_m)
        np.maximum.at(farthest, self.row, distance_m)
        return np.column_stack([nearest, farthest])

    @cached_property
    def spans(self) -> Floats:
        """The (low, high) ln D within which each row has a slope of its own."""
        reached = np.add(np.log(self.measured), [-STATION_REACH, STATION_REACH])
        return np.asarray(reached.clip(self.knots[0], self.knots[-1]))

    def mean_by_row(self, values: Floats) -> Floats:
        return np.bincount(self.row, values) / np.maximum(np.bincount(self.row), 1)

    def common_terms(self, ln_d: Floats) -> dict[str, Term]:
        """How the whole site departs from a typical slope."""
        terms = {"level": Term(np.ones((len(ln_d), 1)), DEVIATIONS["level"], adapts=False)}
        if not self.slope_held:
            terms["slope"] = Term(
                self.ln_d.mean() - ln_d[:, None], DEVIATIONS["slope"], adapts=False
            )
            if len(self.knots) > 2:
                bends = np.abs(ln_d[:, None] - self.knots[1:-1]) / 2
                terms["bend"] = Term(bends, DEVIATIONS["bend"])
        return terms

    def curve_terms(self, ln_d: Floats, row: Ints) -> dict[str, Term]:
        """The common terms, and how each station departs from them."""
        terms = self.common_terms(ln_d)
        if not self.stations:
            return terms
        known = row > 0
        terms["station"] = Term.grouped(row, DEVIATIONS["station"], known.astype(float))
        if not self.slope_held:
            from_home = known * (ln_d - self.mean_by_row(self.ln_d)[row])
            # PPV may fall at one rate from station to station and another at a given station.
            # With positions, the ground explains that in a way that carries over to other places.
            if not self.ground:
                terms["within_stations"] = Term(from_home[:, None], DEVIATIONS["within_stations"])
            terms["station_slope"] = Term.grouped(row, DEVIATIONS["station_slope"], from_home)
        return terms

    @cached_property
    def terms(self) -> dict[str, Term]:
        """All but those of the charge and the further inputs."""
        terms = self.curve_terms(self.ln_d, self.row) | self.drift.terms
        terms["blast"] = Term.grouped(self.readings.blast, DEVIATIONS["blast"])
        return terms | (self.ground.terms if self.ground else {})

    @cached_property
    def patches(self) -> list[Ints]:
        return choose_patches(self.readings.blast, self.row)
