import numpy as np
import pytest

from service.core.optimisers.pso import Pso
from service.core.optimisers.search import minimise

LOWER, UPPER = np.array([0.0, -50.0]), np.array([1.0, 50.0])


def flight(**settings):
    """Positions by iteration, particle and coordinate, where the first particle is always best."""
    positions = []

    def objective(points, ceilings):
        positions.append(points.copy())
        return np.arange(len(points), dtype=float)

    options = Pso(population=2000, iterations=2, **settings)
    minimise(options, objective, LOWER, UPPER, np.random.default_rng(0))
    return np.array(positions)


def test_steps_are_clamped_to_a_share_of_each_range():
    longest = np.abs(np.diff(flight(max_velocity=0.1), axis=0)).max(axis=(0, 1))
    np.testing.assert_allclose(longest, [0.1, 10], rtol=1e-4)


def test_each_coordinate_is_pulled_to_the_swarms_best_by_its_own_draw():
    x = flight(c2=0.6, max_velocity=1.0)
    pull = (x[1, 1:] - x[0, 1:]) / (x[0, 0] - x[0, 1:])
    assert np.quantile(pull, [0, 0.5, 1]) == pytest.approx([0, 0.3, 0.6], abs=0.02)
    assert abs(np.corrcoef(pull.T)[0, 1]) < 0.1


def test_inertia_and_the_pull_back_to_a_particles_own_best_add_up():
    # The social pull is slight, so the second step is (inertia - c1·r1 + 1) times the first.
    x = flight(c1=0.4, c2=0.01, inertia=0.7, max_velocity=1.0)
    first, second = np.abs(np.diff(x, axis=0)).sum(axis=(1, 2))
    assert second / first == pytest.approx(0.7 - 0.2 + 1, abs=0.03)
