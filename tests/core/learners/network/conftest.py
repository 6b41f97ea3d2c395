import numpy as np
import pytest

from service.core.learners.network.layout import Layout
from service.core.learners.network.loss import Loss


@pytest.fixture
def make_loss():
    """A loss on simulated rows, with weight decay and uneven row weights."""

    def make(rows, activation="tanh", kind="squared", hidden=6):
        rng = np.random.default_rng(rows)
        x = rng.normal(size=(rows, 3))
        y = np.tanh(x[:, 0] - x[:, 1]) + rng.normal(0, 0.1, rows)
        return Loss(Layout(3, hidden, activation), x, y, kind, 0.001, rng.uniform(0, 2, rows))

    return make


@pytest.fixture
def plain_loss():
    """The loss of one vector, straight from its definition."""

    def value(loss, vector):
        error = np.abs(loss.layout.forward(loss.layout.unpack(vector), loss.x) - loss.y)
        mean = np.average(error ** (2 if loss.kind == "squared" else 1), weights=loss.row_weights)
        weights = loss.layout.unpack(vector)
        return mean + loss.decay * (np.sum(weights.hidden**2) + np.sum(weights.output**2))

    return value
