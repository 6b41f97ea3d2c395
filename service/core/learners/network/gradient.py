"""The loss of one weight vector with its gradient, in float64, and training that uses it."""

from collections.abc import Callable

import numpy as np

from service.core.arrays import Floats
from service.core.learners.network.layout import INPUT_SCALE, activate_scaled, slope
from service.core.learners.network.loss import Loss
from service.core.optimisers.search import SearchResult


def loss_and_gradient(loss: Loss) -> Callable[[Floats], tuple[float, Floats]]:
    layout = loss.layout
    power = 2 if loss.kind == "squared" else 1
    # A last input of 1 carries the biases.
    unscaled = np.column_stack([loss.x, np.ones(len(loss.y))])
    x = np.ascontiguousarray(unscaled.T) * INPUT_SCALE[layout.activation]
    y, share = loss.y, loss.shares()
    blocks = [
        (x[:, rows], unscaled[rows], y[rows], power * share[rows])
        for rows in layout.row_blocks(len(y))
    ]
    twice_decay = 2 * loss.decay_by_weight()

    @np.errstate(over="ignore")
    def differentiate(vector: Floats) -> tuple[float, Floats]:
        first, second = layout.layers(vector)
        gradient = twice_decay * vector
        total = gradient.dot(vector) / 2
        by_first, by_second = layout.layers(gradient)
        for x, unscaled, y, weight in blocks:
            hidden = activate_scaled(layout.activation, first @ x)
            error = second[:-1].dot(hidden)
            error += second[-1] - y
            by_error = weight * (error if power == 2 else np.sign(error))
            total += by_error.dot(error) / power
            by_second[:-1] += hidden.dot(by_error)
            by_second[-1] += by_error.sum()
            by_sum = slope(layout.activation, hidden)
            by_sum *= by_error
            by_first += second[:-1, None] * by_sum.dot(unscaled)
        return float(total), gradient

    return differentiate


def polish(loss: Loss, start: Floats, iterations: int) -> Floats:
    """Descend from `start` by L-BFGS. The result is never worse than the start."""
    # Here, because it is slow to import and the API has no use for it.
    from scipy.optimize import minimize

    found = minimize(
        loss_and_gradient(loss),
        start,
        jac=True,
        method="L-BFGS-B",
        # SciPy's default tolerances would stop early where the loss is small.
        options={"maxiter": iterations, "maxcor": 20, "ftol": 1e-12, "gtol": 0},
    )
    return found.x


def backpropagate(
    loss: Loss,
    start: Floats,
    *,
    learning_rate: float = 0.01,
    epochs: int = 1000,
    goal: float = 1e-5,
) -> SearchResult:
    """Full-batch descent by Adam (Kingma and Ba 2015), until the loss reaches `goal`."""
    differentiate = loss_and_gradient(loss)
    best = vector = start
    lowest, gradient = differentiate(vector)
    history = [lowest]
    m, v = np.zeros_like(start), np.zeros_like(start)
    for t in range(1, epochs + 1):
        if lowest <= goal:
            break
        m += 0.1 * (gradient - m)
        v += 0.001 * (gradient * gradient - v)
        vector = vector - learning_rate / (1 - 0.9**t) * m / (np.sqrt(v / (1 - 0.999**t)) + 1e-8)
        value, gradient = differentiate(vector)
        if value < lowest:
            best, lowest = vector, value
        history.append(lowest)
    return SearchResult(best, lowest, np.array(history), len(history))
