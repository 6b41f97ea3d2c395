"""What a caller may set in a model's report."""

from pydantic import Field

from service.core.base import Record
from service.ingest.units import System
from service.predictions.schemas import Distance, Velocity


class ReportOptions(Record):
    limit_mm_s: list[Velocity] = Field(default=[], max_length=8)
    """A limit for the charge table. Repeat it for more columns. By default 5, 10 and 25."""
    limit_in_s: list[Velocity] = Field(default=[], max_length=8)
    """In place of `limit_mm_s`. The table is then in feet and pounds."""
    distance_m: list[Distance] = Field(default=[], max_length=100)
    """A distance for the charge table. Repeat it for more rows. By default, round distances that
    span those measured."""
    distance_ft: list[Distance] = Field(default=[], max_length=100)
    """In place of `distance_m`. The table is then in feet and pounds."""
    units: System | None = None
    """Of the charge table and the readings. By default, those of the limits and distances."""
    station: str = Field(default="", max_length=200)
    """The station that the charge table is for. By default, a place with no readings."""
