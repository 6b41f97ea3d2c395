"""`auto`: a weighted mean of four ever richer models, each of them positive and monotone."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from service.core.arrays import Floats, Ints
from service.core.learners.functions import Function
from service.core.models.anchor import Anchor, average
from service.core.models.anchored import AnchoredCurve, AnchoredSetup, scale_inputs
from service.core.models.input_selection import useful_inputs
from service.core.models.laws import Law
from service.core.models.site_effects import SiteEffects, fit_site_effects
from service.core.models.site_law import fit_site_law
from service.core.readings import Readings

PARTS = ("site_law", "site_effects", "inputs", "networks")
INPUTS, NETWORKS = PARTS.index("inputs"), PARTS.index("networks")

_STEPS = 20
_FIRST_SHARES = product(range(_STEPS + 1), repeat=len(PARTS) - 1)
_MIXES = np.array([(*m, _STEPS - sum(m)) for m in _FIRST_SHARES if sum(m) <= _STEPS]) / _STEPS
# The exponents of a Dirichlet prior on the weights.
_PRIOR = np.array([0.3, 0.5, 1.0, 1.0])
# Networks, and then inputs, that lower the held-out error by less than this share are left out.
_LEAST_GAIN = 0.001
# With fewer blasts, the held-out error is too noisy to overrule the selection of inputs.
_ENOUGH_BLASTS = 50


@dataclass(frozen=True)
class BlendSetup:
    law: Law
    effects: Anchor
    """Fitted without the further inputs."""
    richest: AnchoredSetup

    @classmethod
    def of(cls, readings: Readings) -> Self:
        law = fit_site_law(readings)
        plain = fit_site_effects(readings, law)

        def with_inputs(names: list[str]) -> tuple[SiteEffects, Floats]:
            x = scale_inputs(readings.inputs, names).apply(readings.inputs.columns())[:, 1:]
            # An input may raise the charge's exponent but never lower it: a proxy such as total
            # charge would otherwise take over part of the effect of the charge per delay.
            floor = plain.anchor.charge_exponent
            return (fit_site_effects(readings, law, x, floor) if names else plain), x

        names = list(readings.inputs.features)
        effects, x = with_inputs(names)
        useful = useful_inputs(effects.fit, x, readings.blast) if names else []
        if len(useful) < len(names):
            names = [names[column] for column in useful]
            effects, _ = with_inputs(names)
        scaling = scale_inputs(readings.inputs, names)
        return cls(law, plain.anchor, AnchoredSetup.around(readings, law, effects, scaling))

    def mix(self, function: Function, weights: Floats) -> AnchoredCurve:
        """The parts all have the form of an anchored curve, and so has their mean."""
        full = self.richest.curve(function)
        anchors = [self.effects.with_law(self.law), self.effects, full.anchor, full.anchor]
        correction = None
        if full.correction and weights[NETWORKS]:
            size = weights[NETWORKS] * full.correction.size
            correction = full.correction.model_copy(update={"size": size})
        share = weights[INPUTS:].sum()
        columns = len(full.linear) if share else 1
        return AnchoredCurve(
            anchor=average(anchors, weights),
            scaling=full.scaling.first(columns),
            linear=share * full.linear[:columns],
            correction=correction,
        )

    def parts(self, function: Function) -> list[AnchoredCurve]:
        return [self.mix(function, weights) for weights in np.eye(len(PARTS))]


def weigh(errors: Floats, blast: Ints, has_inputs: bool) -> Floats:
    """The posterior mean of the weights, given each part's (rows, parts) held-out errors.

    The best-scoring weights would chase the noise of a few blasts; their mean does not.
    """
    products = errors.T @ errors
    squares = np.maximum(((_MIXES @ products) * _MIXES).sum(axis=1), 1e-12)
    blasts = len(np.unique(blast))
    # Between the number of blasts and of readings, as a blast's errors are partly shared.
    evidence = np.sqrt(len(blast) * blasts)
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
