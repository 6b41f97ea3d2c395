"""A whole blast against its receptors, and its map."""

from typing import Annotated, Literal, NotRequired

from pydantic import Field, with_config
from typing_extensions import TypedDict

from service.core.base import Notice, Record
from service.core.blasting.quantities import QuantityName
from service.design.schemas import Answered, Velocities
from service.predictions.receptors import MOST_RECEPTORS, Point, Position, Receptor
from service.predictions.schemas import (
    LEFT_OUT_IF_NONE,
    Conditions,
    Features,
    Heights,
    ImperialField,
    Levels,
    ModelSelector,
    Name,
    OfCharge,
    example,
)
from service.sites.plan_schemas import Delays, Holes

GridSize = Annotated[int, Field(ge=2, le=500)]


class Firing(Delays, OfCharge, ModelSelector):
    """A blast, as `position` with the charge per delay, as `holes`, or as a stored plan."""

    position: Position | None = None
    """Where the blast is. Give its edge nearest to the receptors."""
    holes: Holes | None = None
    """In place of `position` and the charge. Holes that may fire together count as one charge."""
    blast_id: Name | None = None
    """In place of `holes`: a plan stored for the site. What the request sets overrides it."""
    features: Features | None = None
    """The blast's further inputs, as for POST /predict. Those that follow from holes are worked
    out."""


class AssessRequest(Heights, Firing):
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
    receptor: Name | None = None
    """In place of `receptors`: just this one of those stored."""


class Window(Record):
    """Holes that may fire together, taken as one charge at the nearest of them."""

    start_ms: float
    holes: list[int]
    """Their places in the request, from 0."""
    charge_kg: float
    distance_m: float
    charge_lb: ImperialField = None
    distance_ft: ImperialField = None


class FailingWindow(Window):
    """A window that is too heavy. Its distance is from the receptor that allows it the least."""

    receptor: str
    governed_by: QuantityName
    allowed_kg: float
    allowed_lb: ImperialField = None


@with_config(use_attribute_docstrings=True)
class AllowedHole(TypedDict):
    id: str | None
    charge_kg: float
    allowed_kg: float
    """The most to load, which is never more than planned. 0 means that the hole is left out."""
    charge_lb: NotRequired[float]
    allowed_lb: NotRequired[float]


@with_config(use_attribute_docstrings=True)
class AtReceptor(Levels):
    """The prediction for the window with the highest upper bound at one receptor."""

    name: str
    window: Window
    airblast_window: NotRequired[Window]
    """The window behind the figures for airblast."""
    share_of_limit: float
    """The upper bound over the limit, for the limit that it comes closest to. Above 1, the bound
    exceeds the limit. Airblast is compared as pressure."""
    governed_by: QuantityName
    """The quantity of that limit."""
    within_limits: bool
    nearest_hole_m: float
    max_charge_kg: float
    """The most per delay at the nearest hole, and so anywhere in the blast, rounded down."""
    max_charge_lb: NotRequired[float]


class Assessment(Record):
    """A forecast for each receptor. Compliance is shown by measurement."""

    within_limits: bool
    """Whether every window's upper bound is within every limit."""
    governed_by: QuantityName
    governing_receptor: str
    """The one whose upper bound is the largest share of its limit."""
    governing_window: Window
    """The window that governs there."""
    charge_per_delay_kg: float
    """The heaviest window, which need not be the one that governs."""
    nominal_charge_per_delay_kg: float
    """The heaviest 8 ms with no scatter, which is how logs count the charge per delay."""
    max_charge_kg: float
    """The least of the receptors' maximum charges."""
    charge_per_delay_lb: ImperialField = None
    nominal_charge_per_delay_lb: ImperialField = None
    max_charge_lb: ImperialField = None
    receptors: list[AtReceptor]
    failing_windows: list[FailingWindow]
    """In order of time."""
    holes: list[AllowedHole]
    """In the request's order. Loading `allowed_kg` brings the whole blast within every limit."""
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
