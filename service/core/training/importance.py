"""Permutation importance on held-out blasts."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from service.core.arrays import Ints
from service.core.readings import Inputs
from service.core.training.report import Importance

# Small tables are shuffled more often, until about this many rows have been predicted.
_PREDICTIONS = 2000
_MOST_SHUFFLES = 10


def permutation_importance(
    error_of: Callable[[Inputs], float], inputs: Inputs, names: list[str], seed: int
) -> list[Importance]:
    rng = np.random.default_rng(seed)
    shuffles = min(_MOST_SHUFFLES, 1 + _PREDICTIONS // len(inputs))
    orders = [rng.permutation(len(inputs)) for _ in range(shuffles)]
    intact = error_of(inputs)
    increases = {
        name: float(np.mean([error_of(_shuffle(inputs, name, order)) for order in orders])) - intact
        for name in names
    }
    ranked = sorted(increases.items(), key=lambda item: -item[1])
    return [Importance(input=name, rmse_ln_increase=increase) for name, increase in ranked]


def _shuffle(inputs: Inputs, name: str, order: Ints) -> Inputs:
    if name in inputs.features:
        return replace(inputs, features={**inputs.features, name: inputs.features[name][order]})
    return replace(inputs, **{name: getattr(inputs, name)[order]})
