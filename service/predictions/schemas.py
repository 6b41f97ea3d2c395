"""Requests for a prediction and the replies, and the fields that design questions share."""

from functools import partial
from operator import is_
from typing import TYPE_CHECKING, Annotated, Any, Literal, NotRequired

from pydantic import ConfigDict, Field
from typing_extensions import TypedDict

from service.core.base import Notice, Record, Request
from service.core.blasting.limits import STANDARDS
from service.core.models.forecast import DEFAULT_CONFIDENCE, MAX_CONFIDENCE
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
Features = Annotated[dict[Name, Annotated[float, Field(ge=-1e12, le=1e12)]], Field(max_length=500)]

LEFT_OUT_IF_NONE = Field(exclude_if=partial(is_, None))
ImperialField = Annotated[float | None, LEFT_OUT_IF_NONE]
"""A quantity that only some answers have, such as the imperial twin of a metric one."""

if TYPE_CHECKING:
    StandardId = str
else:
    StandardId = Literal[tuple(STANDARDS)]


def example(**body: Any) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [body]})


class ModelSelector(Request):
    """Whose answer is wanted, and which upper bound."""

    site: Name | None = None
    """Use this site's chosen model. With neither this nor `model_id`, generic constants answer."""
    model_id: Name | None = None
    """Pin a model version, in place of `site`."""
    confidence: Confidence = DEFAULT_CONFIDENCE
    """The share of readings that should lie under the upper bound."""
    bound: Literal["prediction", "two_sigma"] = "prediction"
    """`two_sigma` asks a law for its median plus two standard deviations, as the US regulator's
    spreadsheet draws it. That line takes no `confidence`."""
    fallback: bool = True
    """False gives a 422 where the site's USBM law or generic constants would answer instead."""


class CurvePoint(Request):
    """A corner of a limit curve."""

    frequency_hz: Frequency
    limit_mm_s: Velocity | None = None
    limit_in_s: Velocity | None = None
    """In place of `limit_mm_s`."""


class Limit(Request):
    """A vibration limit, as one of `limit_mm_s`, `limit_in_s`, `standard` and `limit_curve`."""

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
    """The dominant frequency, for a limit that depends on it. 4 Hz is assumed otherwise."""
    limit_kind: PpvKind = "component"
    """Whether the limit is on the largest component or on the vector sum."""


class Conditions(Request):
    """The inputs besides distance and charge."""

    station: Station | None = None
    """Where the vibration is felt, by its name in the site's records."""
    features: Features | None = None
    """Further inputs, by our name, or by the file's header and then in that column's unit.
    GET /models/{model_id} lists those that a model needs."""


class AtDistance(Request):
    distance_m: Distance | None = None
    """From the blast to the station. This or `distance_ft` is required."""
    distance_ft: Distance | None = None
    """In place of `distance_m`."""


class OfCharge(Request):
    charge_kg: Charge | None = None
    """The maximum charge per delay. This or `charge_lb` is required."""
    charge_lb: Charge | None = None
    """In place of `charge_kg`."""


class Blast(Limit, Conditions, OfCharge, AtDistance):
    """A planned blast at one station. With a limit, the reply has the chance of exceeding it."""


class PredictRequest(Blast, ModelSelector):
    """A planned blast at one station. With a limit, the reply has the chance of exceeding it."""

    model_config = example(site="demo", distance_m=300, charge_kg=120, limit_mm_s=10)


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
class Prediction(TypedDict):
    """The PPV expected of a blast. It is a forecast: compliance is shown by measurement."""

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
    ppv_in_s: NotRequired[Annotated[float, _IMPERIAL]]
    upper_in_s: NotRequired[Annotated[float, _IMPERIAL]]
    charge_lb: NotRequired[Annotated[float, _IMPERIAL]]
    limit_in_s: NotRequired[Annotated[float, _IMPERIAL]]


class Predictions(Record):
    predictions: list[Prediction]
    """In the order of the request's `blasts`."""
