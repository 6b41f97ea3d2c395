"""Keeps a bound from resting on evidence that was gathered at other distances.

Let u(D) be a station's own bound, u₀(D) the bound for an unknown place, and E the nearest
distance to D that is within reach of the station's readings. Beyond E the station's bound is

    max(u(D), min(u₀(D), u(E)·(D/E)^-c))

with c steep on the near side and gentle on the far side. So a quiet station's bound joins u₀
without a jump, and a loud station keeps its excess. Each piece falls with D, so the whole does.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from service.core.arrays import Floats
from service.core.models.anchor import LEAST_FALL, STATION_REACH
from service.core.models.forecast import Floor, Forecast
from service.core.models.laws import Law
from service.core.readings import Inputs

# A station's readings speak for distances this much nearer or farther, as blasts move about.
_REACH = math.exp(STATION_REACH)
# Steep enough that a bound a tenth of u₀ has joined it at 0.6 of E.
_NEAR_FALL = 6.0


def fade_discount(
    own: Forecast, forecast: Callable[[Inputs], Forecast], inputs: Inputs, spans: Floats
) -> Forecast:
    """`spans` holds each row's nearest and farthest reading, and `own` is `forecast(inputs)`."""
    edge = np.minimum(np.maximum(inputs.distance_m, spans[:, 0] / _REACH), spans[:, 1] * _REACH)
    rows = edge != inputs.distance_m
    if not rows.any():
        return own
    asked = inputs.take(rows)
    at_edge = forecast(replace(asked, distance_m=edge[rows]))
    ratio = np.maximum(asked.distance_m / edge[rows], 1e-9)
    carried = at_edge.median * ratio ** -np.where(ratio < 1, _NEAR_FALL, LEAST_FALL)
    floor = Floor(rows, (forecast(asked.at_unknown_place()), replace(at_edge, median=carried)))
    median = floor.under(own.median, lambda each: each.median)
    return replace(own, median=median, centre=own.median, floors=(floor,))


def keep_above_law(own: Forecast, law: Law, inputs: Inputs, nearest_m: float) -> Forecast:
    """Nearer than any reading, a model's bends are guesses, so the law's bound is a floor."""
    rows = inputs.distance_m < nearest_m
    if not rows.any():
        return own
    return replace(own, floors=(*own.floors, Floor(rows, (law.forecast(inputs.take(rows)),))))
