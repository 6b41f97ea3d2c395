"""A whole blast, the receptors around it, and its map.

Coordinates are the caller's own, on any flat grid in metres or feet: not latitude and longitude.
"""

from typing import Annotated, Literal, NotRequired

from pydantic import Field, with_config

from service.core.base import Notice, Record, Request
from service.design.schemas import Answered, Velocities
from service.predictions.schemas import (
    LEFT_OUT_IF_NONE,
    Conditions,
    Features,
    ImperialField,
    Limit,
    ModelSelector,
    Name,
    OfCharge,
    Prediction,
    Station,
    example,
)

MOST_HOLES = 10_000
MOST_RECEPTORS = 1_000

Coordinate = Annotated[float, Field(ge=-1e9, le=1e9)]
GridSize = Annotated[int, Field(ge=2, le=500)]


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


class Hole(Position):
    """A hole, or one deck of it."""

    charge_kg: Annotated[float, Field(ge=0.001, le=1e6)] | None = None
    """The explosive in this hole. This or `charge_lb` is required."""
    charge_lb: Annotated[float, Field(ge=0.001, le=1e6)] | None = None
    time_ms: Annotated[float, Field(ge=-1e9, le=1e9)]
    """When it fires."""


class Firing(OfCharge, ModelSelector):
    """A blast, as `position` with the charge per delay, or as `holes`."""

    position: Position | None = None
    """Where the blast is. Give its edge nearest to the receptors."""
    holes: (
        Annotated[list[Hole], Field(min_length=1, max_length=MOST_HOLES, fail_fast=True)] | None
    ) = None
    """In place of `position` and the charge. Holes less than 8 ms apart count as one charge."""


class ReceptorDefinition(Limit, Position):
    """Where a receptor is and what it may receive. One limit is required."""

    model_config = example(x_m=420, y_m=-150, station="station-2", limit_mm_s=10)

    station: Station | None = None
    """The station of the site's records that stands there, if any."""


class Receptor(ReceptorDefinition):
    """A named place with a vibration limit."""

    model_config = example(name="school", x_m=420, y_m=-150, limit_mm_s=10)

    name: Name


class AssessRequest(Firing):
    model_config = example(
        site="demo",
        holes=[
            {"x_m": 0, "y_m": 0, "charge_kg": 60, "time_ms": 0},
            {"x_m": 4, "y_m": 0, "charge_kg": 60, "time_ms": 17},
            {"x_m": 0, "y_m": 4, "charge_kg": 55, "time_ms": 22},
        ],
        receptors=[
            {"name": "school", "x_m": 420, "y_m": -150, "limit_mm_s": 5},
            {"name": "farm", "x_m": -90, "y_m": 260, "standard": "usbm-plaster"},
        ],
    )

    receptors: Annotated[list[Receptor], Field(min_length=1, max_length=MOST_RECEPTORS)] | None = (
        None
    )
    """By default, those stored for the site."""
    features: Features | None = None
    """The blast's further inputs, as for POST /predict."""


class Window(Record):
    """Holes that fire within 8 ms, taken as one charge at the nearest of them."""

    start_ms: float
    holes: list[int]
    """Their places in the request, from 0."""
    charge_kg: float
    distance_m: float
    charge_lb: ImperialField = None
    distance_ft: ImperialField = None


@with_config(use_attribute_docstrings=True)
class AtReceptor(Prediction):
    """The prediction for the window with the highest upper bound at one receptor."""

    name: str
    window: Window
    share_of_limit: float
    """The upper bound over the limit. Above 1, the bound exceeds the limit."""
    nearest_hole_m: float
    max_charge_kg: float
    """The most per delay at the nearest hole, and so anywhere in the blast, rounded down."""
    max_charge_lb: NotRequired[float]


class Assessment(Record):
    """A forecast for each receptor. Compliance is shown by measurement."""

    governing_receptor: str
    """The one whose upper bound is the largest share of its limit."""
    governing_window: Window
    """The window that governs there."""
    charge_per_delay_kg: float
    """The heaviest window, which need not be the one that governs."""
    max_charge_kg: float
    """The least of the receptors' maximum charges."""
    charge_per_delay_lb: ImperialField = None
    max_charge_lb: ImperialField = None
    receptors: list[AtReceptor]
    warnings: list[Notice]
    """Those of all the receptors."""


class GridRequest(Conditions, Firing):
    model_config = example(
        site="demo", position={"x_m": 0, "y_m": 0}, charge_kg=120, columns=20, rows=20
    )

    corners: Annotated[list[Point], Field(min_length=2, max_length=2)] | None = None
    """Opposite corners of the map. By default it takes in the lowest contour."""
    columns: GridSize = 100
    rows: GridSize = 100
    levels_mm_s: Velocities | None = None
    """The contours to draw: by default 2, 5, 10 and 25."""
    levels_in_s: Velocities | None = None
    contours_of: Literal["upper", "median"] = "upper"


class Lines(Record):
    type: Literal["MultiLineString"] = "MultiLineString"
    coordinates: list[list[list[float]]]


class Level(Record):
    of: Literal["upper", "median"]
    level_mm_s: float
    level_in_s: ImperialField = None


class Contour(Record):
    type: Literal["Feature"] = "Feature"
    properties: Level
    geometry: Lines


class Contours(Record):
    """GeoJSON, in the caller's coordinates. A level that does not cross the map is left out."""

    type: Literal["FeatureCollection"] = "FeatureCollection"
    features: list[Contour]


class Grid(Answered):
    """PPV around a blast, by horizontal distance. A value's place is [row of y][column of x]."""

    coordinate_unit: Literal["m", "ft"]
    """Of `x`, `y` and the contours: that of the blast's position or first hole."""
    x: list[float]
    y: list[float]
    ppv_mm_s: list[list[float]]
    upper_mm_s: list[list[float]]
    ppv_in_s: Annotated[list[list[float]] | None, LEFT_OUT_IF_NONE] = None
    upper_in_s: Annotated[list[list[float]] | None, LEFT_OUT_IF_NONE] = None
    contours: Contours
