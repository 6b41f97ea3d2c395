"""What answers need to know of a site's log, besides its models of PPV."""

import math
from collections.abc import Callable, Mapping
from typing import Self

import numpy as np

from service.core.arrays import Floats
from service.core.base import Record
from service.core.blasting.frequency import Frequencies
from service.core.blasting.geometry import Geometry
from service.core.models.airblast import AirblastLaw
from service.core.readings import Readings

GREATEST_VECTOR_RATIO = math.sqrt(3)
"""Three equal components that peak at the same instant."""

_COMPONENTS = ("transverse_mm_s", "vertical_mm_s", "longitudinal_mm_s")
MEASURES = (*_COMPONENTS, "vector_sum_mm_s", "frequency_hz", "airblast_db")
_FEWEST_RATIOS, _RATIO_QUANTILE = 10, 0.9


class Profile(Record):
    """The defaults are the cautious ones, for a site of which nothing is known."""

    geometry: Geometry = Geometry()
    frequencies: Frequencies = Frequencies()
    vector_ratio: float = GREATEST_VECTOR_RATIO
    """A high quantile of the vector sum over the largest component."""
    airblast: AirblastLaw | None = None

    def renamed(self, rename: Callable[[str], str]) -> Self:
        """With other spellings of the stations' names."""
        airblast = self.airblast and self.airblast.model_copy(
            update={"stations": self.airblast.stations.renamed(rename)}
        )
        return self.model_copy(update={"airblast": airblast})


def fit_profile(readings: Readings, measures: Mapping[str, Floats]) -> Profile:
    """`measures` holds a column for each of `MEASURES`, with NaN for gaps."""
    inputs = readings.inputs
    largest = np.max([measures[name] for name in _COMPONENTS], axis=0)
    # A log of the largest component need not list the three.
    largest = np.where(np.isnan(largest) & readings.exact, readings.ppv_mm_s, largest)
    return Profile(
        geometry=Geometry.of(inputs.distance_m, inputs.positions),
        frequencies=Frequencies.of(inputs.distance_m, measures["frequency_hz"]),
        vector_ratio=_vector_ratio(measures["vector_sum_mm_s"], largest),
        airblast=AirblastLaw.of(readings, measures["airblast_db"]),
    )


def _vector_ratio(vector_sum: Floats, largest: Floats) -> float:
    # Where the two are equal, one column is most likely a copy of the other.
    known = (largest > 0) & (vector_sum > largest)
    if known.sum() < _FEWEST_RATIOS:
        return GREATEST_VECTOR_RATIO
    ratio = np.quantile(vector_sum[known] / largest[known], _RATIO_QUANTILE, method="weibull")
    return min(float(ratio), GREATEST_VECTOR_RATIO)
