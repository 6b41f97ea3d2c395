"""How much widening a site still needs once its model has been retrained.

A model that is fitted on loud readings raises its own bound, and to widen that in full would count
those readings twice. Take means over the readings of the latest blasts. Let m be the margin,
ln(bound / median), of the models that forecast them, m' the new model's, and r the rise in
ln(bound) from those models to the new one. The widening w then becomes

    w' = min(w, max(0, (w·m - r) / m')),

so that the widened bound stays where the readings put it. A model may take loud readings for one
station's own, and that says nothing of other places. So w' is found both at the readings' stations
and at a place with no readings, and the larger holds.

While the latest blast has broken its bound, the site has not yet caught up with its ground, and
the widening stays whole.
"""

from collections.abc import Sequence

import numpy as np

from service.core.arrays import Floats, Mask
from service.core.models.fitted import FittedModel
from service.core.models.forecast import DEFAULT_CONFIDENCE
from service.core.monitoring.scorecard import RUNS
from service.core.readings import Inputs

LATEST_BLASTS = max(RUNS)

Forecasts = Sequence[tuple[FittedModel, Inputs]]


def has_caught_up(is_over: Mask) -> bool:
    """Given which readings of the latest blast lay over the bound that the site gave for them."""
    return bool(np.mean(~is_over) >= DEFAULT_CONFIDENCE)


def widening_left(widening: float, model: FittedModel, forecasts: Forecasts) -> float:
    """`forecasts` holds the readings of the latest blasts, with the model that forecast them."""
    anywhere = [(earlier, inputs.at_unknown_place()) for earlier, inputs in forecasts]
    left = np.max([_needed(widening, model, each) for each in (forecasts, anywhere)])
    # NaN, as from a `paper` model's median of zero, must leave the widening whole.
    return round(max(float(left), 0.0), 6) if left < widening else widening


def _needed(widening: float, model: FittedModel, forecasts: Forecasts) -> float:
    median, bound = _mean_logs(forecasts)
    new_median, new_bound = _mean_logs([(model, inputs) for _, inputs in forecasts])
    return float((widening * (bound - median) - (new_bound - bound)) / (new_bound - new_median))


def _mean_logs(forecasts: Forecasts) -> Floats:
    """Of the median and of the bound."""
    answers = [model.forecast(inputs) for model, inputs in forecasts]
    levels = np.hstack([(answer.median, answer.upper()) for answer in answers])
    return np.asarray(np.log(np.where(levels > 0, levels, np.nan)).mean(axis=1))
