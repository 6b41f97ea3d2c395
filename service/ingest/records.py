"""Records sent as JSON. Their schema has typed them, so they only need turning into columns."""

from datetime import date as Date
from datetime import datetime
from datetime import time as Time
from typing import Annotated, Any, Literal, Self, cast

from pydantic import ConfigDict, Field, model_validator

from service.core.base import Request
from service.core.blasting.units import KG_PER_LB, M_PER_FT, MM_PER_IN
from service.core.readings import ABOVE, BELOW, EXACT, POSITION_FIELDS
from service.ingest.censoring import fill_levels
from service.ingest.column_mapping import INPUT_USES, Fields, own_name, place_columns
from service.ingest.details import (
    compare_with_components,
    drop_impossible,
    measures,
    positions_are_degrees,
    refuse_degrees,
)
from service.ingest.headers import READINGS, make_headers
from service.ingest.limits import LARGEST_INPUT, MAX_LABEL_LENGTH, READING_RANGES, check_shape
from service.ingest.schemas import COMPONENTS, Column, Details, Entries, Hints, Intake, Part
from service.ingest.text import as_label
from service.ingest.vocabulary import LOG, field_named

_VELOCITIES = ("ppv_mm_s", "trigger_mm_s", "vector_sum_mm_s", *COMPONENTS)
_TWINS = {
    "charge_kg": ("charge_lb", KG_PER_LB),
    **{name: (f"{name[:-1]}ft", M_PER_FT) for name in ("distance_m", *POSITION_FIELDS)},
    **{name: (name.replace("mm_s", "in_s"), MM_PER_IN) for name in _VELOCITIES},
}
_METRIC_OF = {twin: name for name, (twin, _) in _TWINS.items()}
_DETAILS = Details.__annotations__
_CENSORING = {None: EXACT, "below": BELOW, "above": ABOVE}

_Positive = Annotated[float, Field(gt=0)]
_Velocity = Annotated[float, Field(ge=0, le=READING_RANGES["ppv_mm_s"][1])]
_Coordinate = Annotated[float, Field(ge=-1e8, le=1e8)]
_Label = Annotated[str, Field(max_length=MAX_LABEL_LENGTH)]
_Id = _Label | Annotated[int, Field(ge=0, le=10**15)]
_Input = Annotated[float, Field(ge=-LARGEST_INPUT, le=LARGEST_INPUT)]


class Measurement(Request):
    """What is known of one reading. Any further field is a numeric input, such as `burden_m`."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, _Input | None] = Field(init=False)

    distance_m: _Positive | None = None
    """From the blast to the seismograph. It may be left out where positions give it."""
    charge_kg: _Positive | None = None
    """The maximum charge per delay. It may be left out where a stored blast gives it."""
    ppv_mm_s: _Positive | None = None
    """The peak particle velocity or, if censored, the level that it lay beyond. Give this or
    `ppv_in_s`."""
    distance_ft: _Positive | None = None
    charge_lb: _Positive | None = None
    ppv_in_s: _Positive | None = None
    censoring: Literal["below", "above"] | None = None
    """`below` if the seismograph did not trigger, `above` if it was overloaded. The level may then
    be left out, and is taken from the trigger level or the station's other readings."""
    trigger_mm_s: _Velocity | None = None
    """The seismograph's trigger level."""
    trigger_in_s: _Velocity | None = None
    date: Date | None = None
    time: Time | datetime | None = None
    """A time of day, or a date and time, on the site's clock. An offset from UTC is ignored."""
    instrument: _Id | None = None
    """The seismograph, such as its serial number."""
    frequency_hz: _Input | None = None
    """The frequency of the largest component."""
    airblast_db: _Input | None = None
    """The linear peak level, with no A or C weighting."""
    transverse_mm_s: _Velocity | None = None
    vertical_mm_s: _Velocity | None = None
    longitudinal_mm_s: _Velocity | None = None
    vector_sum_mm_s: _Velocity | None = None
    transverse_in_s: _Velocity | None = None
    vertical_in_s: _Velocity | None = None
    longitudinal_in_s: _Velocity | None = None
    vector_sum_in_s: _Velocity | None = None
    blast_x_m: _Coordinate | None = None
    """Positions are eastings (x), northings (y) and heights (z) on one grid, never degrees."""
    blast_y_m: _Coordinate | None = None
    blast_z_m: _Coordinate | None = None
    station_x_m: _Coordinate | None = None
    station_y_m: _Coordinate | None = None
    station_z_m: _Coordinate | None = None
    blast_x_ft: _Coordinate | None = None
    blast_y_ft: _Coordinate | None = None
    blast_z_ft: _Coordinate | None = None
    station_x_ft: _Coordinate | None = None
    station_y_ft: _Coordinate | None = None
    station_z_ft: _Coordinate | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        values = vars(self)
        for twin in self.model_fields_set.intersection(_METRIC_OF):
            if values[twin] is not None and values[_METRIC_OF[twin]] is not None:
                raise ValueError(f"Give {_METRIC_OF[twin]} or {twin}, not both")
        for name, (low, high) in READING_RANGES.items():
            if (value := self.metric(name)) is not None and not low <= value <= high:
                raise ValueError(f"{name} must lie between {low:g} and {high:g}")
        if not (self.ppv_mm_s or self.ppv_in_s or self.censoring):
            raise ValueError("ppv_mm_s (or ppv_in_s) is required")
        if isinstance(self.time, datetime) and self.date not in (None, self.time.date()):
            raise ValueError("date and time name different days")
        return self

    def metric(self, name: str) -> float | None:
        """The quantity with this metric name, in whichever unit it was given."""
        twin, factor = _TWINS[name]
        imperial: float | None = getattr(self, twin)
        return getattr(self, name) if imperial is None else imperial * factor


class NewRecord(Measurement):
    """One blast at one station. Any further field is a numeric input, such as `burden_m`."""

    blast_id: _Id | None = None
    """Shared by the readings of one blast, so that validation keeps them together."""
    station: _Label | None = None

    @model_validator(mode="after")
    def _can_be_completed(self) -> Self:
        if self.blast_id is not None:
            return self
        if not (self.charge_kg or self.charge_lb):
            raise ValueError("charge_kg (or charge_lb) is required, or a stored blast's blast_id")
        if not (self.distance_m or self.distance_ft) and not (
            self._is_placed("blast") and (self.station or self._is_placed("station"))
        ):
            raise ValueError("distance_m (or distance_ft) is required, or both positions")
        return self

    def _is_placed(self, end: str) -> bool:
        return None not in (self.metric(f"{end}_x_m"), self.metric(f"{end}_y_m"))


def read_records(records: list[NewRecord], hints: Hints) -> Intake:
    """A record's line is its position, from 1."""
    count = len(records)
    inputs = list(dict.fromkeys(name for record in records for name in record.model_extra or ()))
    check_shape(count, len(READINGS) + len(inputs))
    given = _given_fields(records)

    def column(name: str) -> list[Any]:
        return given.get(name) or [None] * count

    features, input_columns = _features(records, inputs)
    entries = Entries(
        part=[1] * count,
        line=list(range(1, count + 1)),
        reason=[None] * count,
        blast_id=column("blast_id"),
        station=column("station"),
        date=column("date"),
        distance_m=column("distance_m"),
        charge_kg=column("charge_kg"),
        ppv_mm_s=column("ppv_mm_s"),
        censoring=[_CENSORING[record.censoring] for record in records],
        features=features,
        details=cast(Details, {name: given[name] for name in given if name in _DETAILS}),
    )
    if positions_are_degrees(measures(entries)):
        raise refuse_degrees()
    triggers = [level or hints.trigger_mm_s for level in column("trigger_mm_s")]
    warnings = fill_levels(entries, triggers) + drop_impossible(entries)
    names = dict.fromkeys([*(name for name in READINGS if name in given), "ppv_mm_s", *given])
    columns = [_describe(name) for name in names if name != "censoring"] + input_columns
    part = Part(sheet=None, header_line=None, columns=columns, skipped_lines={})
    is_vector = compare_with_components(entries) == "vector"
    return Intake(part, entries, warnings, hints.ppv_kind or ("vector" if is_vector else None))


def _given_fields(records: list[NewRecord]) -> dict[str, list[Any]]:
    """By metric name, a column for each field that some record has."""
    present = {_METRIC_OF.get(name, name) for r in records for name in r.model_fields_set}
    columns: dict[str, list[Any]] = {
        name: [r.metric(name) if name in _TWINS else getattr(r, name) for r in records]
        for name in NewRecord.model_fields
        if name in present
    }
    for name in columns.keys() & {"blast_id", "station", "instrument"}:
        labels = {label: as_label(str(label)) for label in set(columns[name]) - {None}}
        columns[name] = [labels.get(label) for label in columns[name]]
    if "time" in columns:
        columns["date"] = [
            r.time.date() if isinstance(r.time, datetime) else r.date for r in records
        ]
        columns["time"] = [at and Time(at.hour, at.minute, at.second) for at in columns["time"]]
    return {name: values for name, values in columns.items() if values.count(None) < len(values)}


def _describe(name: str) -> Column:
    units = {"_mm_s": "mm/s", "_m": "m", "_kg": "kg", "_hz": "Hz", "_db": "dB"}
    return Column(
        header=name,
        name=name,
        use=field.use if (field := field_named(name)) else "outcome",
        unit=next((unit for ending, unit in units.items() if name.endswith(ending)), None),
        factor=1,
    )


def _features(
    records: list[NewRecord], inputs: list[str]
) -> tuple[dict[str, list[float | None]], list[Column]]:
    """The further fields, which are named and converted as a file's headers would be."""
    own = [*READINGS, *(name for name in LOG.optional if name not in POSITION_FIELDS)]
    headers = make_headers([own + inputs])
    settled: Fields = {name: (header,) for name, header in zip(own, headers, strict=False)}
    features: dict[str, list[float | None]] = {}
    columns = []
    for header in place_columns(headers, Hints(), LOG, settled).others:
        meaning, field = header.meaning, inputs[header.index - len(own)]
        values = [(record.model_extra or {}).get(field) for record in records]
        name, unit, factor = None, meaning.unit, 1.0
        if meaning.use in INPUT_USES and values.count(None) < len(values):
            name = meaning.name if unit or not meaning.kept_in else None
            if name and unit and meaning.kept_in:
                factor = unit.size / meaning.kept_in.size
            name = name or own_name(header, set(features))
            features[name] = [value and value * factor for value in values]
        shown = unit.name if name and unit and unit.system else None
        columns.append(
            Column(header=header.label, name=name, use=meaning.use, unit=shown, factor=factor)
        )
    return features, columns
