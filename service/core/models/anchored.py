"""The `anchored` recipe: ln PPV is the anchor plus a learned correction.

PPV is positive because it is an exponential. It rises with the charge because the correction never
sees the charge. It falls with distance because the correction may rise less than the anchor falls.
"""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from service.core.arrays import Floats, StoredFloats, dot_rows
from service.core.base import Record
from service.core.learners.functions import Function
from service.core.learners.learner import LearningTask
from service.core.models.anchor import Anchor
from service.core.models.design_matrix import DesignMatrix
from service.core.models.forecast import bounded_exp
from service.core.models.scaling import Scale, Scaling
from service.core.models.site_effects import SiteEffects, fit_site_effects
from service.core.readings import Inputs, Readings
from service.core.stats.metrics import root_mean_square

# The most of the anchor's fall with distance that a correction may cancel.
_CANCELLABLE = 0.9


class Correction(Record):
    function: Function
    gains: StoredFloats
    """A factor on each column. That of distance is lowered until PPV is sure to fall."""
    size: float
    """A factor on the output."""

    def __call__(self, x: Floats) -> Floats:
        return self.size * self.function(x * self.gains)


class AnchoredCurve(Record):
    kind: Literal["anchored"] = "anchored"
    anchor: Anchor
    scaling: Scaling
    """Distance, then the further inputs."""
    linear: StoredFloats
    """A coefficient for each column. That of distance is 0."""
    correction: Correction | None = None

    def median(self, inputs: Inputs) -> Floats:
        log_median = self.anchor.log_median(inputs)
        if self.correction or len(self.linear) > 1:
            x = self.scaling.apply(inputs.columns())
            log_median += self._effect_of_inputs(x)
        return bounded_exp(log_median)

    def _effect_of_inputs(self, x: Floats) -> Floats:
        """Past its measured range an input may go on raising PPV, but never lowering it."""
        inside, correction = self.scaling.within_measured(x), self.correction
        linear = dot_rows(np.maximum(x * self.linear, inside * self.linear), np.ones(x.shape[1]))
        if not correction:
            return linear
        learned = correction(x)
        return linear + (learned if (inside == x).all() else learned.clip(correction(inside)))


def scale_inputs(inputs: Inputs, features: list[str]) -> Scaling:
    """Distance has no reach past its range: there the anchor's power law alone carries on."""
    scales = {name: Scale.standard(inputs.features[name]) for name in features}
    return Scaling.of({"distance_m": Scale.standard(inputs.distance_m, reach=0), **scales})


@dataclass(frozen=True)
class AnchoredSetup:
    """A curve that awaits its correction, and the problem of learning that correction."""

    base: AnchoredCurve
    problem: LearningTask
    gains: Floats
    size: float

    @classmethod
    def of(cls, readings: Readings) -> Self:
        """For a single learner. It knows no drift, so it suits a table in any order."""
        scaling = scale_inputs(readings.inputs, list(readings.inputs.features))
        return cls.around(fit_site_effects(DesignMatrix.of(readings, time=None)), scaling)

    @classmethod
    def around(cls, effects: SiteEffects, scaling: Scaling) -> Self:
        readings = effects.design.readings
        linear = np.zeros(len(scaling.names))
        coefficients = effects.fit.coefficients.get("inputs", np.zeros(0))
        linear[1 : 1 + len(coefficients)] = coefficients
        gains = np.ones(len(scaling.names))
        gains[0] = 0.0 if effects.design.slope_held else 1.0  # A learner would undo a held slope.
        size = max(root_mean_square(effects.residuals), 1e-6)
        companions = np.bincount(readings.blast)[readings.blast] - 1
        problem = LearningTask(
            x=scaling.apply(readings.inputs.columns()) * gains,
            y=effects.residuals / size,
            row_weights=1 / (1 + companions * effects.blast_share),
        )
        base = AnchoredCurve(anchor=effects.anchor, scaling=scaling, linear=linear)
        return cls(base, problem, gains, size)

    def curve(self, function: Function) -> AnchoredCurve:
        rise = self.size * function.steepest_rise(0) / self.base.scaling.spreads[0]
        allowed = _CANCELLABLE * self.base.anchor.gentlest_fall
        gains = self.gains.copy()
        gains[0] *= allowed / max(rise, allowed)
        correction = Correction(function=function, gains=gains, size=self.size)
        return self.base.model_copy(update={"correction": correction})
