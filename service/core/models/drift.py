"""Ground changes as a pit advances, so the site's level and each station's wander over time.

Time is counted in blasts, back from the next one. Each wander is a field over that count, so recent
blasts say the most about the next. A stored model keeps only the levels for the next blast.
"""

from dataclasses import dataclass
from itertools import product, starmap
from typing import NamedTuple, Self

import numpy as np

from service.core.arrays import Floats, Ints
from service.core.readings import Readings
from service.core.stats.lattice import Field, field_term
from service.core.stats.mixed import MixedFit
from service.core.stats.terms import Term

# The blasts between the nodes of each field: one for the face in work and one for the bench.
SPACINGS = (4, 32)
# Small, so that a site must show its drift before it is followed.
DEVIATION = 0.07
# Evidence of less vibration must earn it, so the next blast gets this share of a brief quiet spell.
QUIET_SHARE = 1 / 3
# Keeps the stations' histories apart along one axis.
_ROW_LENGTH = 1e6
# Nine steps in ten go one way. By chance, all six do so at one site in 2,500 with seven blasts.
_LEAST_STEPS, _SORTED = 6, 0.8


class Wander(NamedTuple):
    spacing: int
    by_station: bool

    @property
    def name(self) -> str:
        return f"{'station' if self.by_station else 'site'}_drift_{self.spacing}"

    def points(self, age: Ints, row: Ints) -> Floats:
        """NaN for a station's wander where there is no station."""
        start = np.where(row > 0, row * _ROW_LENGTH, np.nan) if self.by_station else 0
        return np.asarray(start + age / self.spacing)[:, None]


@dataclass(frozen=True)
class Drift:
    now: int
    """The time of the next blast."""
    nodes: dict[Wander, Ints]
    terms: dict[str, Term]

    @classmethod
    def of(cls, readings: Readings, time: Ints | None, row: Ints) -> Self:
        if time is None or _is_sorted(readings):
            return cls(0, {}, {})
        now, nodes, terms = int(time.max()) + 1, {}, {}
        for wander in starmap(Wander, product(SPACINGS, {False, bool(row.any())})):
            terms[wander.name], nodes[wander] = field_term(
                wander.points(now - time, row), DEVIATION
            )
        return cls(now, nodes, terms)

    def level(self, fit: MixedFit, row: Ints, time: Ints | None = None) -> Floats:
        """What drift adds to ln PPV at these rows of the anchor, by default on the next blast."""
        age = 0 * row if time is None else np.maximum(self.now - time, 0)
        level = np.zeros(len(row))
        for wander, nodes in self.nodes.items():
            field = Field(nodes=nodes, values=fit.coefficients[wander.name])
            rows = row >= wander.by_station
            value, _ = field(wander.points(age[rows], row[rows]))
            is_brief = time is None and wander.spacing == min(SPACINGS)
            level[rows] += np.maximum(value, QUIET_SHARE * value) if is_brief else value
        return level

    def station_variance(self, fit: MixedFit) -> float:
        return sum(fit.variances[wander.name] for wander in self.nodes if wander.by_station)


def _is_sorted(readings: Readings) -> bool:
    """A table with no dates may be sorted by PPV. Its order would then pass for a strong drift."""
    loudest = np.zeros(readings.blast_count)
    np.maximum.at(loudest, readings.blast, readings.ppv_mm_s)
    steps = np.sign(np.diff(loudest))
    return len(steps) >= _LEAST_STEPS and abs(steps.sum()) >= _SORTED * np.count_nonzero(steps)
