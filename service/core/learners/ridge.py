"""Penalised least squares on a fixed set of basis functions."""

from collections.abc import Callable

import numpy as np

from service.core.arrays import Floats
from service.core.learners.functions import BLOCK_ROWS
from service.core.learners.learner import Cost, LearningTask
from service.core.learners.network.layout import Reals


def fit_heights(
    basis: Callable[[Floats], Reals], problem: LearningTask, decay: float
) -> tuple[Floats, float]:
    """The weight of each column of `basis(x)`, and an unpenalised bias."""
    count = basis(problem.x[:1]).shape[1]
    # Folding each block into a triangular factor bounds the memory and, unlike the normal
    # equations, keeps the precision that nearly parallel columns need.
    factor = np.sqrt(decay) * np.eye(count, count + 2)
    for start in range(0, len(problem.y), BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        y = problem.y[rows]
        block = np.column_stack([basis(problem.x[rows]), np.ones(len(y)), y])
        block *= np.sqrt(problem.row_weights[rows, None])
        factor = np.linalg.qr(np.vstack([factor, block]), mode="r")
    solution = np.linalg.lstsq(factor[:, :-1], factor[:, -1], rcond=1e-10)[0]
    return solution[:-1], float(solution[-1])


def ridge_cost(rows: int, inputs: int, count: int) -> Cost:
    return Cost(2 * rows * count * (count + inputs), 40 * count * (count + BLOCK_ROWS))
