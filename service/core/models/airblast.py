"""Airblast: the site law of the second quantity, with an effect for each station.

    ln P = ln k - b·ln(D/W^(1/3)) + station + blast + noise,   P in Pa

Weather, stemming and the face make a whole blast loud or quiet at once. The law's bound allows for
that, so its degrees of freedom follow the number of blasts more than that of readings.

By this law one decibel is worth about a third of the charge, so a small error would allow a far
heavier blast than any on record. Above the heaviest charge measured, the bound therefore rises in
proportion to the charge, as it would if the pressures of the holes simply added.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from service.core.arrays import Floats
from service.core.base import Record
from service.core.blasting.quantities import AIRBLAST, to_decibels, to_pascals
from service.core.models.forecast import Forecast
from service.core.models.laws import Law
from service.core.models.site_law import fit_site_law
from service.core.models.station_effects import StationEffects
from service.core.readings import EXACT, Inputs, Readings

ENOUGH_BLASTS = 10


class AirblastLaw(Record):
    law: Law
    stations: StationEffects
    blasts: int
    distance_m: tuple[float, float]
    charge_kg: tuple[float, float]
    """The ranges measured."""

    @classmethod
    def of(cls, readings: Readings, airblast_db: Floats) -> Self | None:
        """`airblast_db` is NaN where none was measured."""
        heard = np.isfinite(airblast_db)
        if not heard.any():
            return None
        pressures = replace(
            readings.take(heard),
            ppv_mm_s=to_pascals(airblast_db[heard]),
            censoring=np.full(heard.sum(), EXACT),
        )
        # A few blasts may all have had the same weather, and so hide most of the scatter.
        unseen = max(ENOUGH_BLASTS - pressures.blast_count, 0) / (ENOUGH_BLASTS - 1)
        law = fit_site_law(pressures, AIRBLAST, unseen * AIRBLAST.typical_scatter)
        inputs = pressures.inputs
        return cls(
            law=law,
            stations=StationEffects.of(pressures, law),
            blasts=pressures.blast_count,
            distance_m=(inputs.distance_m.min(), inputs.distance_m.max()),
            charge_kg=(inputs.charge_kg.min(), inputs.charge_kg.max()),
        )

    def forecast(self, inputs: Inputs, widening: float = 0.0) -> "AirblastForecast":
        beyond = np.maximum(inputs.charge_kg / self.charge_kg[1], 1)
        return AirblastForecast(
            self.stations.forecast(self.law, inputs).widened(widening),
            beyond ** max(1 - self.law.charge_exponent, 0),
        )


@dataclass(frozen=True, slots=True)
class AirblastForecast:
    pressure: Forecast
    """In Pa."""
    surcharge: Floats
    """What the bound is multiplied by, above the heaviest charge measured."""

    @property
    def median_db(self) -> Floats:
        return to_decibels(self.pressure.median)

    def upper_pa(self, confidence: float) -> Floats:
        return self.surcharge * self.pressure.upper(confidence)

    def exceedance(self, limit_db: Floats) -> Floats:
        return self.pressure.exceedance(to_pascals(limit_db) / self.surcharge)
