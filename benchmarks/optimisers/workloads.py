"""The networks and simulated rows that every contestant trains on.

The peers' environments import this too, so it needs only NumPy.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

WEIGHT_LIMIT = 3.0


class Workload(NamedTuple):
    inputs: int
    hidden: int
    activation: str
    error: str
    rows: int
    population: int
    iterations: int

    @property
    def weights(self) -> int:
        return self.hidden * (self.inputs + 2) + 1

    def readings(self) -> tuple[np.ndarray, np.ndarray]:
        """Simulated inputs (distance in m, charge in kg, then others) and PPV in mm/s."""
        rng = np.random.default_rng(0)
        x = rng.uniform(1, 3, (self.rows, self.inputs))
        x[:, :2] *= 150, 110
        law = 700 * (x[:, 0] / np.sqrt(x[:, 1])) ** -1.6
        return x, law * (x[:, 2] / x[:, 3]) ** 0.3 * np.exp(rng.normal(0, 0.1, self.rows))

    def scaled(self) -> tuple[np.ndarray, np.ndarray]:
        """The readings in float32, min-max scaled as in the papers."""
        x, y = ((a - a.min(axis=0)) / np.ptp(a, axis=0) for a in self.readings())
        return x.astype(np.float32), y.astype(np.float32)

    def loss_of_one(self, xp=np) -> Callable:
        """The float32 loss of one weight vector, for the peers. `xp` is NumPy or `jax.numpy`."""
        x, y = self.scaled()
        x = np.vstack([x.T, np.ones_like(y)])
        split = self.hidden * len(x)
        activate = {
            "relu": lambda z: xp.maximum(z, 0),
            "tanh": xp.tanh,
            "sigmoid": lambda z: 1 / (1 + xp.exp(-z)),
        }[self.activation]
        magnitude = {"absolute": xp.abs, "squared": xp.square}[self.error]

        def loss(weights):
            w = weights.astype(np.float32)
            hidden = activate(w[:split].reshape(self.hidden, -1) @ x)
            return magnitude(w[split:-1] @ hidden + w[-1] - y).sum() / len(y)

        return loss


WORKLOADS = {
    "A": Workload(8, 48, "relu", "absolute", rows=36, population=200, iterations=1000),
    "B": Workload(7, 5, "sigmoid", "squared", rows=56, population=350, iterations=400),
    "C": Workload(8, 20, "tanh", "squared", rows=5000, population=100, iterations=100),
    "D": Workload(4, 12, "tanh", "squared", rows=400, population=150, iterations=30_000),
    "E": Workload(12, 30, "relu", "absolute", rows=140, population=250, iterations=8000),
    "F": Workload(6, 9, "sigmoid", "squared", rows=2000, population=80, iterations=12_000),
}
SEARCHES, WHOLE_JOBS = "ABC", "DEF"
"""The workloads that are timed as bare searches, and as jobs sent to a running service."""
