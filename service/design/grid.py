"""A map of PPV around a blast, with contours."""

from dataclasses import replace

import numpy as np
from contourpy import contour_generator

from service.core.arrays import Floats
from service.core.blasting import inversion
from service.core.blasting.geometry import LEAST_DISTANCE_M
from service.core.blasting.units import M_PER_FT, MM_PER_IN
from service.core.errors import Refusal
from service.design.blast_schemas import Contour, Contours, Grid, GridRequest, Level, Lines
from service.design.charges import answered
from service.design.checks import Designer
from service.design.pattern import Pattern, pattern_of
from service.predictions.cases import Case, make_case
from service.predictions.serving_models import ServingModels
from service.predictions.units import coordinates, each, metric_list

MOST_PAIRS = 100_000_000
_USUAL_LEVELS_MM_S = [2.0, 5.0, 10.0, 25.0]
_LEAST_SIDE_M, _MOST_SIDE_M = 1.0, 3e5


def grid(serving: ServingModels, request: GridRequest) -> Grid:
    pattern = pattern_of(request)
    if len(pattern.holes) * request.rows * request.columns > MOST_PAIRS:
        raise Refusal(
            "grid_too_large",
            f"Holes × `rows` × `columns` is over {MOST_PAIRS:,}. Lower `rows` or `columns`.",
        )
    levels = metric_list("levels", request.levels_mm_s, request.levels_in_s, "in_s")
    levels = sorted(set(levels or _USUAL_LEVELS_MM_S))
    imperial = pattern.imperial or request.levels_in_s is not None
    heaviest_kg = float(pattern.windows.charge_kg.max())
    case = make_case(serving.facts, request)
    case.features = pattern.features(serving.facts, case.features)
    case.charge_kg, case.imperial = heaviest_kg, imperial
    designer = Designer.chosen(serving, request, [case])

    low, high = _corners(designer, request, pattern, case, levels[0])
    x, y = np.linspace(low[0], high[0], request.columns), np.linspace(low[1], high[1], request.rows)
    points = np.stack(np.broadcast_arrays(x, y[:, None], np.nan), axis=-1).reshape(-1, 3)
    parts = [_fired(designer, pattern, case, points[part]) for part in pattern.parts(len(points))]
    distance_m, charge_kg, *both = np.hstack(parts)
    median, upper = (values.reshape(len(y), len(x)) for values in both)

    # The map's warnings are those of its extreme points.
    ends = [distance_m.argmin(), distance_m.argmax(), charge_kg.argmin(), charge_kg.argmax()]
    extremes = [replace(case, distance_m=distance_m[at], charge_kg=charge_kg[at]) for at in ends]
    origin = answered(designer.predict(extremes))
    if pattern.in_feet:
        x, y = x / M_PER_FT, y / M_PER_FT
    drawn = upper if request.contours_of == "upper" else median
    return Grid(
        coordinate_unit="ft" if pattern.in_feet else "m",
        x=x.tolist(),
        y=y.tolist(),
        ppv_mm_s=median.tolist(),
        upper_mm_s=upper.tolist(),
        ppv_in_s=(median / MM_PER_IN).tolist() if imperial else None,
        upper_in_s=(upper / MM_PER_IN).tolist() if imperial else None,
        contours=_contours(request, x, y, drawn, levels, imperial),
        **origin,
    )


def _fired(designer: Designer, pattern: Pattern, case: Case, points: Floats) -> Floats:
    """Rows of the distance, charge, median and bound of the window that governs at each point."""
    from scipy.spatial.distance import cdist  # Only maps need it, so the API starts without it.

    distance_m = np.asarray(cdist(points[:, :2], pattern.holes[:, :2]), dtype=np.float64)
    np.maximum(distance_m, LEAST_DISTANCE_M, out=distance_m)
    inputs = designer.predictor.inputs([case]).take(np.zeros(len(points), dtype=np.intp))
    nearest = pattern.holes[distance_m.argmin(axis=1)]
    inputs = replace(inputs, positions=np.hstack([nearest, points]))
    _, fired = pattern.governing(designer.upper, inputs, distance_m)
    median, upper, _ = designer.predictor.levels(designer.selector, fired)
    return np.array([fired.distance_m, fired.charge_kg, median, upper])


def _corners(
    designer: Designer, request: GridRequest, pattern: Pattern, case: Case, lowest_mm_s: float
) -> tuple[Floats, Floats]:
    holes = pattern.holes[:, :2]
    if request.corners:
        corners = np.array(each("corners", coordinates, request.corners))[:, :2]
    else:
        inputs = designer.predictor.inputs([case])
        (reach_m,) = inversion.min_distance(designer.upper, inputs, np.array([lowest_mm_s]))
        margin_m = np.fmin(1.1 * reach_m + _LEAST_SIDE_M, inversion.MOST_DISTANCE_M)
        corners = np.array([holes.min(axis=0) - margin_m, holes.max(axis=0) + margin_m])
    if np.ptp(corners, axis=0).min() < _LEAST_SIDE_M:
        raise Refusal("empty_area", "The `corners` must be at least 1 m apart in x and in y.")
    if np.ptp(np.vstack([corners, holes]), axis=0).max() > _MOST_SIDE_M:
        raise Refusal("too_far", "The blast and the map span over 300 km. Check the coordinates.")
    return corners.min(axis=0), corners.max(axis=0)


def _contours(
    request: GridRequest, x: Floats, y: Floats, values: Floats, levels: list[float], imperial: bool
) -> Contours:
    tracer = contour_generator(x, y, values, line_type="Separate", z_interp="Log")
    traced = {
        level: [np.asarray(line).tolist() for line in tracer.lines(level)] for level in levels
    }
    features = [
        Contour(
            properties=Level(
                of=request.contours_of,
                level_mm_s=level,
                level_in_s=round(level / MM_PER_IN, 9) if imperial else None,
            ),
            geometry=Lines(coordinates=lines),
        )
        for level, lines in traced.items()
        if lines
    ]
    return Contours(features=features)
