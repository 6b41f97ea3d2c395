"""`auto`: a weighted mean of four ever richer models, each of them positive and monotone.

Let E hold each part's held-out errors in ln PPV, for n readings of B blasts. The weights w are the
mean of the posterior

    p(w) ∝ |E·w|^-√(n·B) · Π_k (w_k + 0.025)^(c_k - 1)

over the weights that sum to 1 in steps of 0.05. The first factor is a normal likelihood with its
variance integrated out, and the second a Dirichlet prior with the exponents c.
"""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from service.core.arrays import Floats, Mask
from service.core.learners.functions import Function
from service.core.models.anchor import Anchor, average
from service.core.models.anchored import AnchoredCurve, AnchoredSetup, scale_inputs
from service.core.models.design_matrix import DesignMatrix
from service.core.models.input_selection import useful_inputs
from service.core.models.laws import Law
from service.core.models.site_effects import fit_site_effects
from service.core.readings import Readings

PARTS = ("site_law", "site_effects", "inputs", "networks")
INPUTS, NETWORKS = PARTS.index("inputs"), PARTS.index("networks")

_STEPS = 20
_FIRST_SHARES = product(range(_STEPS + 1), repeat=len(PARTS) - 1)
_MIXES = np.array([(*m, _STEPS - sum(m)) for m in _FIRST_SHARES if sum(m) <= _STEPS]) / _STEPS
# The exponents c. They lean towards the richer parts, which are already shrunk towards the law.
_PRIOR = np.array([0.3, 0.5, 1.0, 1.0])
# Networks, and then inputs, that lower the held-out error by less than this share are left out.
_LEAST_GAIN = 0.001
# With fewer blasts, the held-out error is too noisy to overrule the selection of inputs.
_ENOUGH_BLASTS = 50


@dataclass(frozen=True)
class BlendSetup:
    law: Law
    plain: Anchor
    """Fitted without the further inputs."""
    richest: AnchoredSetup
    hindsight: Floats
    """By part and for each of the whole readings, what drift adds to ln PPV at its blast's time."""

    @classmethod
    def of(cls, whole: Readings, subset: Mask) -> Self:
        readings = whole.take(subset)
        design = DesignMatrix.of(readings, whole.blast[subset])
        effects = plain = fit_site_effects(design)
        scaling = scale_inputs(readings.inputs, list(readings.inputs.features))
        x = scaling.apply(readings.inputs.columns())[:, 1:]
        # An input may raise the charge's exponent but never lower it: a proxy such as total
        # charge would otherwise take over part of the effect of the charge per delay.
        floor = plain.anchor.charge_exponent
        if x.size:
            effects = fit_site_effects(design, x, plain.fit, floor)
            useful = useful_inputs(effects)
            scaling = scaling.take([0, *(column + 1 for column in useful)])
            if not useful:
                effects = plain
            elif len(useful) < x.shape[1]:
                effects = fit_site_effects(design, x[:, useful], effects.fit, floor)
        own = plain.hindsight(whole)
        rich = own if effects is plain else effects.hindsight(whole)
        richest = AnchoredSetup.around(effects, scaling)
        return cls(design.law, plain.anchor, richest, np.array([0 * own, own, rich, rich]))

    def mix(self, function: Function, weights: Floats) -> AnchoredCurve:
        """The parts all have the form of an anchored curve, and so has their mean."""
        full = self.richest.curve(function)
        anchors = [self.plain.with_law(self.law), self.plain, full.anchor, full.anchor]
        correction = None
        if full.correction and weights[NETWORKS]:
            size = weights[NETWORKS] * full.correction.size
            correction = full.correction.model_copy(update={"size": size})
        share = weights[INPUTS:].sum()
        columns = len(full.linear) if share else 1
        return AnchoredCurve(
            anchor=average(anchors, weights),
            scaling=full.scaling.take(list(range(columns))),
            linear=share * full.linear[:columns],
            correction=correction,
        )

    def parts(self, function: Function) -> list[AnchoredCurve]:
        return [self.mix(function, weights) for weights in np.eye(len(PARTS))]


def weigh(errors: Floats, readings: int, blasts: int, has_inputs: bool) -> Floats:
    """The posterior mean of the weights, given each part's (rows, parts) held-out errors.

    The best-scoring weights would chase the noise of a few blasts; their mean does not.
    """
    products = errors.T @ errors
    squares = np.maximum(((_MIXES @ products) * _MIXES).sum(axis=1), 1e-12)
    # Between the number of blasts and of readings, as a blast's errors are partly shared.
    evidence = np.sqrt(readings * blasts)
    log_prior = np.log(_MIXES + 0.5 / _STEPS) @ (_PRIOR - 1)
    log_posterior = log_prior - evidence / 2 * np.log(squares)
    weights: Floats = np.average(
        _MIXES, axis=0, weights=np.exp(log_posterior - log_posterior.max())
    )

    if _gain(weights, NETWORKS, products) < _LEAST_GAIN:
        weights = _without(weights, NETWORKS)
    idle = blasts >= _ENOUGH_BLASTS and _gain(weights, INPUTS, products) < _LEAST_GAIN
    if not has_inputs or (idle and not weights[NETWORKS]):
        weights = _without(weights, INPUTS)
    return weights


def _without(weights: Floats, part: int) -> Floats:
    """With one part's weight handed to the part before it."""
    moved = weights.copy()
    moved[part - 1 : part + 1] = weights[part - 1] + weights[part], 0
    return moved


def _gain(weights: Floats, part: int, products: Floats) -> float:
    """The share of the held-out error that a part takes away."""
    squares = [max(float(w @ products @ w), 1e-12) for w in (weights, _without(weights, part))]
    return 1 - float(np.sqrt(squares[0] / squares[1]))
