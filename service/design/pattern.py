"""A blast's holes and positions, from the request into metric arrays."""

import math
from dataclasses import dataclass, replace

import numpy as np

from service.core.arrays import Floats, Ints
from service.core.blasting.delays import Governing, Windows, governing_holes, heaviest_windows
from service.core.errors import Refusal
from service.core.readings import Inputs
from service.design.blast_schemas import Firing, Hole, Point, Position
from service.predictions.cases import charge_of, each, metric
from service.predictions.predictor import Predictor

# No law holds this close, and at zero it has no value.
LEAST_DISTANCE_M = 0.1


@dataclass(frozen=True, slots=True)
class Pattern:
    holes: Floats
    """Rows of x, y and z."""
    windows: Windows
    in_feet: bool
    imperial: bool

    def governing(
        self, predictor: Predictor, firing: Firing, points: Floats, inputs: Inputs
    ) -> Governing:
        """`inputs` has each point's station and features."""

        def upper(point: Ints, distance_m: Floats, charge_kg: Floats) -> Floats:
            asked = replace(inputs.take(point), distance_m=distance_m, charge_kg=charge_kg)
            return predictor.upper(firing, asked)

        return governing_holes(self.holes, self.windows.charge_kg, points, upper, LEAST_DISTANCE_M)


def pattern_of(firing: Firing) -> Pattern:
    first: Position
    if firing.position and not firing.holes:
        first, in_pounds = firing.position, firing.charge_lb is not None
        rows = [(*coordinates(first), charge_of(firing), 0.0)]
    elif firing.holes and not (firing.position or firing.charge_kg or firing.charge_lb):
        first, in_pounds = firing.holes[0], firing.holes[0].charge_lb is not None
        rows = each("holes", _hole_row, firing.holes)
    else:
        raise Refusal(
            "conflicting_fields" if firing.holes else "missing_field",
            "Send either `position` with `charge_kg`, or `holes`.",
        )
    table = np.array(rows)
    in_feet = first.x_ft is not None
    windows = heaviest_windows(table[:, 4], table[:, 3])
    return Pattern(table[:, :3], windows, in_feet, in_feet or in_pounds)


def coordinates(point: Point) -> tuple[float, float, float]:
    """In metres, with NaN for a height that was not given."""
    z_m = math.nan
    if isinstance(point, Position) and (point.z_m, point.z_ft) != (None, None):
        z_m = metric("z", point.z_m, point.z_ft, "ft")
    return metric("x", point.x_m, point.x_ft, "ft"), metric("y", point.y_m, point.y_ft, "ft"), z_m


def _hole_row(hole: Hole) -> tuple[float, float, float, float, float]:
    charge_kg = metric("charge", hole.charge_kg, hole.charge_lb, "lb")
    return *coordinates(hole), charge_kg, hole.time_ms
