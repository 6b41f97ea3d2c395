"""Whether a site law makes physical sense. Scaled data and wrong units give laws that do not.

The law PPV = k·(D/√W)^-b is compared with the generic one where it is best known: at the geometric
middle of the measured distances and charges. k alone says little, since it trades off against b.

Nine real sites lie at 0.23 to 2 times the generic law. The limits leave over three times that room
on the quiet side, where an error raises the allowed charge, and more on the loud side.
"""

import math

from service.core.base import Notice
from service.core.blasting import generic

Range = tuple[float, float]

_QUIETEST, _LOUDEST = 1 / 15, 40
_STEEPEST = 4.0
_SHORTEST_REACH_M = 2.0


def check_plausibility(k: float, b: float, distance_m: Range, charge_kg: Range) -> Notice | None:
    """None if the law could be a real site's. The ranges are those of its readings."""
    cause = _cause(k, b, distance_m, charge_kg)
    if cause is None:
        return None
    message = (
        f"The site law (k = {k:.4g}, b = {b:.3g}) is far outside those of real sites: {cause}. "
        "Check the units and columns, and that the values were not scaled or normalised. There is "
        "no design answer until the readings are replaced, or the law is confirmed with "
        "POST /sites/{site}/law/confirm."
    )
    return Notice(code="implausible_law", message=message)


def _cause(k: float, b: float, distance_m: Range, charge_kg: Range) -> str | None:
    if distance_m[1] < _SHORTEST_REACH_M:
        return f"no reading is from farther than {distance_m[1]:.3g} m"
    if b > _STEEPEST:
        return f"b is over {_STEEPEST:g}, where about {generic.B:g} is usual"
    distance, charge = (math.sqrt(low * high) for low, high in (distance_m, charge_kg))
    scaled = distance / math.sqrt(charge)
    ppv, usual = k * scaled**-b, generic.K * scaled**-generic.B
    if _QUIETEST <= ppv / usual <= _LOUDEST:
        return None
    return (
        f"for {charge:.3g} kg at {distance:.4g} m it gives {ppv:.3g} mm/s, where about "
        f"{usual:.3g} mm/s is usual"
    )
