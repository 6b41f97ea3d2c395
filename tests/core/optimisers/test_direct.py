import numpy as np
import pytest
from scipy.optimize import direct

from service.core.learners.network.layout import Layout
from service.core.learners.network.loss import Loss
from service.core.learners.network.population import population_loss
from service.core.optimisers.direct import Direct, potentially_optimal
from service.core.optimisers.partition import Partition
from service.core.optimisers.search import minimise


def search(options, objective, dimensions, seed=0):
    limits = np.full(dimensions, 3.0)
    return minimise(options, objective, -limits, limits, np.random.default_rng(seed))


def bumpy(x):
    dimensions = x.shape[-1]
    bowl = (x - np.linspace(-1.3, 2.1, dimensions)) ** 2 * np.arange(1, dimensions + 1)
    return 10 + (bowl + np.sin(3 * x)).sum(axis=-1)


@pytest.mark.parametrize("dimensions", [2, 3, 4, 6])
def test_it_samples_the_same_points_as_scipy_and_finds_the_same_minimum(dimensions):
    ours, theirs = [], []

    def our_objective(points, ceilings):
        ours.extend(points.copy())
        return bumpy(points)

    def their_objective(point):
        theirs.append(point.copy())
        return bumpy(point)

    found = search(Direct(budget=3000, off_centre=0.0), our_objective, dimensions)
    stops = {"maxfun": 3000, "vol_tol": 0, "len_tol": 0}
    reference = direct(their_objective, [(-3, 3)] * dimensions, locally_biased=False, **stops)
    # The first rounds are the same. Then SciPy divides more boxes in a round, and they drift apart.
    distances = np.abs(np.array(ours)[:200, None] - np.array(theirs)).max(axis=2)
    assert distances[:25, :40].min(axis=1).max() < 1e-5
    assert distances.min(axis=1).max() < 1e-5
    assert found.loss == pytest.approx(reference.fun, rel=2e-4)
    np.testing.assert_allclose(found.best, reference.x, atol=0.02)


@pytest.mark.parametrize("epsilon", [0, 1e-4, 0.3])
@pytest.mark.parametrize("seed", range(5))
def test_the_boxes_chosen_meet_joness_definition(epsilon, seed):
    partition = Partition(2, 0.0)
    d = partition.radii
    f = partition.lowest[:-1] = 1 + d**1.5 + d * np.random.default_rng(seed).random(len(d)) / 3
    expected = []
    for j in range(len(d)):
        steepest = min(((f[i] - f[j]) / (d[i] - d[j]) for i in range(j)), default=np.inf)
        gentlest = max(((f[j] - f[i]) / (d[j] - d[i]) for i in range(j + 1, len(d))), default=0)
        promising = f[j] - steepest * d[j] <= f.min() * (1 - epsilon)
        if steepest >= gentlest and steepest > 0 and promising:
            expected.append(j)
    assert potentially_optimal(partition, f.min(), epsilon) == expected


def test_it_trains_the_46_weight_network():
    x = np.random.default_rng(0).random((56, 7))
    y = (1 + x[:, 0]) ** 0.8 * (1 + x[:, 1]) ** -1.6 * (1 + x[:, 2]) ** 0.3
    y = (y - y.min()) / np.ptp(y)
    layout = Layout(7, 5, "sigmoid")
    found = search(Direct(), population_loss(Loss(layout, x, y)), layout.size)
    assert 1 - np.mean((layout.forward(layout.unpack(found.best), x) - y) ** 2) / y.var() > 0.85


def test_the_seed_does_not_matter():
    one, other = (search(Direct(budget=300), lambda x, _: bumpy(x), 3, seed) for seed in (0, 1))
    np.testing.assert_array_equal(one.best, other.best)


def test_it_goes_on_past_the_resolution_of_float32():
    options = Direct(budget=5000, epsilon=0.0)
    found = search(options, lambda x, _: np.abs(x[:, 0] - 0.123), 1)
    assert found.evaluations == 5000
    assert found.loss < 1e-6
