"""Requests for a prediction and the replies, and the fields that design questions share."""

from functools import partial
from operator import is_
from typing import TYPE_CHECKING, Annotated, Any, Literal, NotRequired

from pydantic import ConfigDict, Field
from typing_extensions import TypedDict

from service.core.base import Notice, Record, Request
from service.core.blasting.limits import AIRBLAST_STANDARDS, STANDARDS
from service.core.models.forecast import MAX_CONFIDENCE
from service.db.datasets import PpvKind

MOST_BLASTS = 50_000

Source = Literal["model", "site_usbm", "generic_usbm"]

# Wider than any blast, in either system of units, yet narrow enough that no law overflows.
Distance = Annotated[float, Field(ge=0.001, le=1e6)]
Charge = Annotated[float, Field(ge=0.001, le=1e7)]
Velocity = Annotated[float, Field(ge=1e-4, le=1e5)]
Frequency = Annotated[float, Field(ge=0.1, le=1e4)]
Confidence = Annotated[float, Field(ge=0.5, le=MAX_CONFIDENCE)]
Name = Annotated[str, Field(min_length=1, max_length=200)]
Station = Annotated[str, Field(max_length=200)]
Feature = Annotated[float, Field(ge=-1e12, le=1e12)]
Features = Annotated[dict[Name, Feature | None], Field(max_length=500)]
Coordinate = Annotated[float, Field(ge=-1e9, le=1e9)]
# A permit's figure under this is in another unit, and no microphone reads above that.
Decibels = Annotated[float, Field(ge=60, le=190)]

LEFT_OUT_IF_NONE = Field(exclude_if=partial(is_, None))
ImperialField = Annotated[float | None, LEFT_OUT_IF_NONE]
"""A quantity that only some answers have, such as the imperial twin of a metric one."""

if TYPE_CHECKING:
    StandardId = str
    AirblastStandardId = str
else:
    StandardId = Literal[tuple(STANDARDS)]
    AirblastStandardId = Literal[tuple(AIRBLAST_STANDARDS)]


def example(**body: Any) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [body]})


class ModelSelector(Request):
    """Whose answer is wanted, and which upper bound."""

    site: Name | None = None
    """Use this site's chosen model. With neither this nor `model_id`, generic constants answer."""
    model_id: Name | None = None
    """Pin a model version, in place of `site`."""
    confidence: Confidence | None = None
    """The share of readings that should lie under the upper bound. By default it is 0.95, or 0.99
    for a limit that no blast may pass."""
    bound: Literal["prediction", "two_sigma"] = "prediction"
    """`two_sigma` asks a law for its median plus two standard deviations, as the US regulator's
    spreadsheet draws it. That line takes no `confidence`."""
    fallback: bool = True
    """False gives a 422 where the site's USBM law or generic constants would answer instead,
    and for a station that the site does not know."""


class CurvePoint(Request):
    """A corner of a limit curve."""

    frequency_hz: Frequency
    limit_mm_s: Velocity | None = None
    limit_in_s: Velocity | None = None
    """In place of `limit_mm_s`."""


class AirblastLimit(Request):
    limit_db: Decibels | None = None
    """The airblast limit, linear peak. The site must have airblast readings."""
    airblast_standard: AirblastStandardId | None = None
    """In place of `limit_db`: a published limit, from `airblast` in GET /limits."""


class Limit(AirblastLimit):
    """A vibration limit, as one of `limit_mm_s`, `limit_in_s`, `standard` and `limit_curve`, an
    airblast limit, or both."""

    limit_mm_s: Velocity | None = None
    """The vibration limit, as a plain number."""
    limit_in_s: Velocity | None = None
    """In place of `limit_mm_s`."""
    standard: StandardId | None = None
    """In place of `limit_mm_s`: a published limit, from GET /limits."""
    limit_curve: Annotated[list[CurvePoint], Field(min_length=1, max_length=100)] | None = None
    """In place of `limit_mm_s`: straight lines between points in order of frequency, flat outside
    them. Repeat a frequency for a step."""
    frequency_hz: Frequency | None = None
    """The dominant frequency, for a limit that depends on it. By default it is a low one of those
    that the site has measured at like distances, or else 2 Hz."""
    limit_kind: PpvKind = "component"
    """Whether the limit is on the largest component or on the vector sum."""
    never_exceed: bool = False
    """True for limits that no blast may pass. The default `confidence` is then 0.99."""


class Conditions(Request):
    """The inputs besides distance and charge."""

    station: Station | None = None
    """Where the vibration is felt, by its name in the site's records."""
    features: Features | None = None
    """Further inputs, by our name, or by the file's header and then in that column's unit.
    GET /models/{model_id} lists those that a model uses. One that is null or left out widens the
    bound."""


class Heights(Request):
    underground: bool = False
    """True vouches for the heights, as for a tunnel. Otherwise a height that nothing known of the
    site bears out is left out of the distance."""


class Placement(Heights, Conditions):
    """Where the blast is fired and felt. Positions are on the grid of the site's log."""

    receptor: Name | None = None
    """A stored receptor, which supplies the station, its position and the limits. A limit in the
    request takes the place of the receptor's for that quantity."""
    blast_x_m: Coordinate | None = None
    """Easting. With the positions of both ends, the distance may be left out."""
    blast_y_m: Coordinate | None = None
    blast_z_m: Coordinate | None = None
    station_x_m: Coordinate | None = None
    """By default, the position stored for `receptor` or `station`."""
    station_y_m: Coordinate | None = None
    station_z_m: Coordinate | None = None
    blast_x_ft: Coordinate | None = None
    blast_y_ft: Coordinate | None = None
    blast_z_ft: Coordinate | None = None
    station_x_ft: Coordinate | None = None
    station_y_ft: Coordinate | None = None
    station_z_ft: Coordinate | None = None


class AtDistance(Request):
    distance_m: Distance | None = None
    """From the blast to the station. Send this or `distance_ft`, unless positions give it."""
    distance_ft: Distance | None = None
    """In place of `distance_m`."""


class OfCharge(Request):
    charge_kg: Charge | None = None
    """The maximum charge per delay. This or `charge_lb` is required."""
    charge_lb: Charge | None = None
    """In place of `charge_kg`."""


class Blast(Limit, Placement, OfCharge, AtDistance):
    """A planned blast at one station. With a limit, the reply has the chance of exceeding it."""


class PredictRequest(Blast, ModelSelector):
    """A planned blast at one station. With a limit, the reply has the chance of exceeding it."""

    model_config = example(
        site="demo",
        distance_m=300,
        charge_kg=120,
        station="station-1",
        features={"burden_m": 3.7, "gsi": 46},
        limit_mm_s=10,
    )


class BatchRequest(Limit, ModelSelector):
    """Many blasts for one site or model. A limit here holds for each blast that has none."""

    model_config = example(
        site="demo",
        blasts=[
            {"distance_m": 300, "charge_kg": 120, "station": "station-1"},
            {"distance_ft": 1500, "charge_lb": 400, "limit_in_s": 0.5},
        ],
    )

    blasts: Annotated[list[Blast], Field(max_length=MOST_BLASTS, fail_fast=True)]


def _about(description: str) -> Any:
    """Pydantic does not carry a TypedDict's field docstrings over to its subclasses."""
    return Field(description=description)


_IMPERIAL = _about("Given if the request used an imperial unit.")


# Plain dictionaries, because a batch builds tens of thousands of them.
class Levels(TypedDict):
    ppv_mm_s: Annotated[float, _about("The median: half of such blasts give more.")]
    upper_mm_s: Annotated[float, _about("The upper bound, which is the value to design to.")]
    confidence: Annotated[
        float | None, _about("The share of readings expected under the bound, if it states one.")
    ]
    bound_method: Annotated[str, _about("How the bound was found.")]
    source: Annotated[Source, _about("`model`, or the fallback that answered.")]
    model_id: Annotated[str | None, _about("The version that answered. Null for `generic_usbm`.")]
    ppv_kind: Annotated[PpvKind, _about("Whether PPV is the largest component or the vector sum.")]
    warnings: Annotated[list[Notice], _about("For a fallback, the first gives the reason.")]
    limit_mm_s: NotRequired[Annotated[float, _about("The limit that applies, if one was given.")]]
    exceedance_probability: NotRequired[
        Annotated[float | None, _about("Of a reading over the limit. Null for `generic_usbm`.")]
    ]
    frequency_hz: NotRequired[Annotated[float, _about("At which the limit was read, if any.")]]
    airblast_db: NotRequired[Annotated[float, _about("The median, if the site measures airblast.")]]
    airblast_upper_db: NotRequired[Annotated[float, _about("The value to design to.")]]
    airblast_confidence: NotRequired[Annotated[float, _about("Of `airblast_upper_db`.")]]
    limit_db: NotRequired[Annotated[float, _about("The airblast limit, if one was given.")]]
    airblast_exceedance_probability: NotRequired[float]
    ppv_in_s: NotRequired[Annotated[float, _IMPERIAL]]
    upper_in_s: NotRequired[Annotated[float, _IMPERIAL]]
    charge_lb: NotRequired[Annotated[float, _IMPERIAL]]
    limit_in_s: NotRequired[Annotated[float, _IMPERIAL]]


class Prediction(Levels):
    """What is expected of a blast. It is a forecast: compliance is shown by measurement."""

    distance_m: NotRequired[Annotated[float, _about("Given if it follows from positions.")]]
    distance_ft: NotRequired[Annotated[float, _IMPERIAL]]


class Predictions(Record):
    predictions: list[Prediction]
    """In the order of the request's `blasts`."""
