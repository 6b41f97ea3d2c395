"""Points and receptors as callers write them.

Coordinates are the caller's own, on any flat grid in metres or feet: not latitude and longitude.
"""

from service.core.base import Request
from service.predictions.schemas import Coordinate, Limit, Name, Station, example

MOST_RECEPTORS = 1_000


class Point(Request):
    x_m: Coordinate | None = None
    """Easting. This or `x_ft` is required."""
    y_m: Coordinate | None = None
    """Northing. This or `y_ft` is required."""
    x_ft: Coordinate | None = None
    y_ft: Coordinate | None = None


class Position(Point):
    z_m: Coordinate | None = None
    """Height. Unless both ends have one, a distance is horizontal, which is the shorter."""
    z_ft: Coordinate | None = None


class ReceptorDefinition(Limit, Position):
    """Where a receptor is and what it may receive. At least one limit is required."""

    model_config = example(x_m=420, y_m=-150, station="station-2", limit_mm_s=10)

    station: Station | None = None
    """The station of the site's records that stands there, if any."""


class Receptor(ReceptorDefinition):
    """A named place with its limits."""

    model_config = example(name="school", x_m=420, y_m=-150, limit_mm_s=10)

    name: Name
