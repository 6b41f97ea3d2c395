"""What a blast is measured by. Each follows a power law of scaled distance, in its linear unit.

vibration   PPV = k·(D/W^(1/2))^-b   in mm/s
airblast    P   = k·(D/W^(1/3))^-b   in Pa, and stated as L = 20·log10(P / 20 µPa) in dB
"""

from dataclasses import dataclass
from typing import Literal, TypeVar, cast

import numpy as np

from service.core.arrays import Floats

QuantityName = Literal["vibration", "airblast"]
Level = TypeVar("Level", float, Floats)

REFERENCE_PA = 20e-6


@dataclass(frozen=True, slots=True)
class Quantity:
    name: QuantityName
    form: str
    """Its law, by its name among the forms of `models.laws`."""
    typical_slope: float
    """The b that is held where the readings do not fix it."""
    least_slope: float
    """The readings fix b if its 95% interval lies above this."""
    typical_scatter: float
    """Of the logarithm. It stands in where the readings are too few to show their own."""


# This scatter puts the 95% bound of a single reading at four times its value, which is the top of
# the range that AS 2187.2 gives for unknown ground.
VIBRATION = Quantity("vibration", "usbm", typical_slope=1.6, least_slope=0.5, typical_scatter=0.58)
# Real sites scatter by 6 to 8 dB, and 8 dB is 0.92 in ln P.
AIRBLAST = Quantity(
    "airblast", "ambraseys-hendron", typical_slope=1.2, least_slope=0.5, typical_scatter=0.92
)


def to_pascals(level_db: Level) -> Level:
    return REFERENCE_PA * 10 ** (level_db / 20)


def to_decibels(pressure_pa: Level) -> Level:
    return cast(Level, 20 * np.log10(pressure_pa / REFERENCE_PA))
