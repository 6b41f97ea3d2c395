"""How much widening a site still needs once its model has been retrained.

A model that is fitted on loud readings raises its own bound, and to widen that in full would count
those readings twice. Take means over the readings of the latest blasts. Let m be the margin,
ln(bound / median), of the models that forecast them, m' the new model's, and r the rise in
ln(bound) from those models to the new one. The widening w then becomes

    w' = min(w, max(0, (w·m - r) / m')),

so that the widened bound stays where the readings put it. A model may take loud readings for one
station's own, and that says nothing of other places. So r is the smaller of the rise at the
readings' stations and the rise at a place with no readings.
"""

from collections.abc import Sequence

import numpy as np

from service.core.arrays import Floats
from service.core.models.fitted import FittedModel
from service.core.monitoring.scorecard import RUNS
from service.core.readings import Inputs

LATEST_BLASTS = max(RUNS)


def widening_left(
    widening: float, model: FittedModel, forecasts: Sequence[tuple[FittedModel, Inputs]]
) -> float:
    """`forecasts` holds the readings of the latest blasts, with the model that forecast them."""
    then = np.hstack([_log_levels(earlier, inputs) for earlier, inputs in forecasts]).mean(axis=1)
    now = np.hstack([_log_levels(model, inputs) for _, inputs in forecasts]).mean(axis=1)
    rise = min(now[1:] - then[1:])
    left = (widening * then[0] - rise) / now[0]
    # NaN, as from a `paper` model's bound of zero, must leave the widening whole.
    return round(max(float(left), 0.0), 6) if left < widening else widening


def _log_levels(model: FittedModel, inputs: Inputs) -> Floats:
    """Rows of the margin, the bound, and the bound at a place with no readings."""
    own, anywhere = model.forecast(inputs), model.forecast(inputs.at_unknown_place())
    with np.errstate(all="ignore"):
        return np.asarray(np.log([own.upper() / own.median, own.upper(), anywhere.upper()]))
