"""Limited-memory BFGS, in the compact form of Byrd, Nocedal and Schnabel (1994).

On a small network SciPy's spends longer on each step than the gradient takes, and importing it
takes longer than a whole fit.
"""

import math
from collections.abc import Callable

import numpy as np

from service.core.arrays import Floats
from service.core.optimisers.search import SearchResult

Differentiable = Callable[[Floats], tuple[float, Floats]]
"""A function from a point to the loss and the gradient there."""

_MEMORY = 20
_MOST_TRIALS = 30
_SMALLEST_RELATIVE_GAIN = 1e-9
_NO_LOSS = 1e-20


class _Curvature:
    """The last few steps s and changes of gradient y, in a ring, as an inverse Hessian."""

    def __init__(self, size: int, gamma: float) -> None:
        self._s, self._y = np.zeros((2, _MEMORY, size))
        self._sy = np.zeros(_MEMORY)
        # R[i, j] = s[i]·y[j] where pair i is no newer than pair j, and 0 elsewhere.
        self._r_inverse = np.zeros((_MEMORY, _MEMORY))
        self._gamma = gamma
        self._oldest = 0

    def remember(self, s: Floats, y: Floats) -> None:
        slot, sy = self._oldest, s.dot(y)
        self._oldest = (slot + 1) % _MEMORY
        self._s[slot], self._y[slot], self._sy[slot] = s, y, sy
        self._gamma = sy / y.dot(y)
        self._r_inverse[slot] = 0
        self._r_inverse[:, slot] = self._r_inverse.dot(self._s.dot(y)) / -sy
        self._r_inverse[slot, slot] = 1 / sy

    def direction(self, gradient: Floats) -> Floats:
        """The two-loop recursion, with each loop as a product with R's inverse."""
        alpha = self._r_inverse.dot(self._s.dot(gradient))
        r = self._gamma * (alpha.dot(self._y) - gradient)
        direction: Floats = r - (self._sy * alpha + self._y.dot(r)).dot(self._r_inverse).dot(
            self._s
        )
        return direction


def lbfgs(function: Differentiable, start: Floats, iterations: int) -> SearchResult:
    """Descend from `start`. The result is never worse than the start."""
    x, (loss, gradient) = start, function(start)
    history, evaluations = [loss], 1
    curvature = _Curvature(len(x), gamma=1 / max(1, math.sqrt(gradient.dot(gradient))))
    for _ in range(iterations):
        direction = curvature.direction(gradient)
        slope = direction.dot(gradient)
        if not slope < 0:
            break
        # Bisection for the weak Wolfe conditions, which copes with the kinks of ReLU and of the
        # absolute error (Lewis and Overton 2013).
        too_short, length, too_long = 0.0, 1.0, math.inf
        for _ in range(_MOST_TRIALS):
            step = length * direction
            new_loss, new_gradient = function(new_x := x + step)
            evaluations += 1
            if not new_loss <= loss + 1e-4 * length * slope:
                too_long = length
            elif direction.dot(new_gradient) < 0.9 * slope:
                too_short = length
            else:
                break
            length = min(2 * length, (too_short + too_long) / 2)
        else:
            break
        curvature.remember(step, new_gradient - gradient)
        x, loss, gradient = new_x, new_loss, new_gradient
        history.append(loss)
        if history[-2] - loss <= _SMALLEST_RELATIVE_GAIN * max(abs(loss), _NO_LOSS):
            break
    return SearchResult(x, loss, np.array(history), evaluations)
