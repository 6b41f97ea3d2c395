"""The loss of one weight vector with its gradient, in float64, and training that uses it."""

from collections.abc import Callable

import numpy as np

from service.core.arrays import Floats
from service.core.network.layout import activate, slope
from service.core.network.loss import Loss
from service.core.optimisers.search import SearchResult


def loss_and_gradient(loss: Loss) -> Callable[[Floats], tuple[float, Floats]]:
    """A function from a weight vector to its loss and gradient."""
    layout = loss.layout
    blocks = list(loss.blocks(np.float64))
    decay = loss.decay_by_weight(np.float64)

    def differentiate(vector: Floats) -> tuple[float, Floats]:
        first, second = layout.layers(vector)
        output = second[:-1]
        gradient = decay * vector
        total = gradient.dot(vector)
        gradient *= 2
        by_first, by_second = layout.layers(gradient)
        for x, y, share in blocks:
            hidden = activate(layout.activation, first.dot(x))
            error = output.dot(hidden) + second[-1] - y
            if loss.kind == "squared":
                by_error = share * error
                total += by_error.dot(error)
                by_error *= 2
            else:
                by_error = share * np.sign(error)
                total += by_error.dot(error)
            by_second[:-1] += hidden.dot(by_error)
            by_second[-1] += by_error.sum()
            by_first += output[:, None] * (slope(layout.activation, hidden) * by_error).dot(x.T)
        return float(total), gradient

    return differentiate


def polish(loss: Loss, start: Floats, iterations: int = 200) -> SearchResult:
    """Descend from `start` by L-BFGS. The result is never worse than the start."""
    from scipy.optimize import minimize

    differentiate = loss_and_gradient(loss)
    history = [differentiate(start)[0]]
    found = minimize(
        differentiate,
        start,
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": iterations},
        callback=lambda intermediate_result: history.append(intermediate_result.fun),
    )
    return SearchResult(found.x, history[-1], np.array(history), found.nfev)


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
