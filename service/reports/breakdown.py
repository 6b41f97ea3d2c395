"""Where the upper bound held, by station and scaled distance. An average can hide a weak spot."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from service.core.arrays import Mask
from service.core.models.fitted import FittedModel
from service.core.readings import EXACT, NO_STATION, Readings
from service.core.training.report import HeldOut
from service.reports.lines import scaled_distance

_BAND_EDGES = np.outer(10.0 ** np.arange(-9, 10), [1, 2, 5]).ravel()
# Four times the share that a 95% bound allows, in more readings than one blast is likely to give.
_ALARMING_SHARE, _ALARMING_COUNT = 0.2, 5


@dataclass(frozen=True, slots=True)
class Tally:
    scored: int
    over: int

    @property
    def alarming(self) -> bool:
        return self.over >= max(_ALARMING_COUNT, _ALARMING_SHARE * self.scored)


@dataclass(frozen=True, slots=True)
class Exceedances:
    """For each reading, whether it was set against a bound, and whether it was over."""

    scored: Mask
    over: Mask

    def among(self, rows: Mask) -> Tally:
        scored = rows & self.scored
        return Tally(int(scored.sum()), int((scored & self.over).sum()))


@dataclass(frozen=True, slots=True)
class Station:
    name: str
    readings: int
    nearest_m: float
    furthest_m: float
    highest_mm_s: float
    highest_censoring: int
    held_out: Tally


@dataclass(frozen=True, slots=True)
class Band:
    """A range of scaled distance."""

    low: float
    high: float
    held_out: Tally
    unnamed: Tally
    """Against the bound for a place with no station, as a charge table uses it."""


def when_held_out(readings: Readings, held_out: HeldOut | None) -> Exceedances:
    scored, over = np.zeros((2, len(readings)), dtype=bool)
    if held_out:
        scored[held_out.rows] = held_out.censoring == EXACT
        over[held_out.rows] = held_out.measured > held_out.upper
    return Exceedances(scored, over)


def busiest_stations(readings: Readings, held_out: Exceedances, most: int) -> list[Station]:
    names = readings.inputs.station
    stations = []
    for name, count in Counter(names[names != NO_STATION].tolist()).most_common(most):
        rows = names == name
        distance_m = readings.inputs.distance_m[rows]
        highest = np.argmax(np.where(rows, readings.ppv_mm_s, 0))
        stations.append(
            Station(
                name=name,
                readings=count,
                nearest_m=distance_m.min(),
                furthest_m=distance_m.max(),
                highest_mm_s=readings.ppv_mm_s[highest],
                highest_censoring=readings.censoring[highest],
                held_out=held_out.among(rows),
            )
        )
    return stations


def bands(readings: Readings, held_out: Exceedances, model: FittedModel) -> list[Band]:
    nowhere = replace(readings.inputs, station=np.full(len(readings), NO_STATION, dtype=object))
    unnamed = Exceedances(readings.exact, readings.ppv_mm_s > model.forecast(nowhere).upper())
    band = np.searchsorted(_BAND_EDGES, scaled_distance(readings.inputs), side="right")
    return [
        Band(
            low=_BAND_EDGES[number - 1],
            high=_BAND_EDGES[number],
            held_out=held_out.among(band == number),
            unnamed=unnamed.among(band == number),
        )
        for number in np.unique(band[readings.exact])
    ]
