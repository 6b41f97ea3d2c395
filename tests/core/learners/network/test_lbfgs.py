import numpy as np
from scipy.optimize import rosen, rosen_der

from service.core.learners.network.lbfgs import lbfgs


def test_it_follows_rosenbrocks_valley_to_the_end():
    found = lbfgs(lambda x: (rosen(x), rosen_der(x)), np.full(30, -1.2), 400)
    np.testing.assert_allclose(found.best, 1, atol=1e-6)
    assert (np.diff(found.history) <= 0).all()
    assert found.evaluations < 1.5 * len(found.history)


def test_a_start_at_the_minimum_stays_there():
    found = lbfgs(lambda x: (x.dot(x), 2 * x), np.zeros(3), 10)
    assert (found.loss, found.evaluations) == (0, 1)


def test_it_backs_away_from_an_undefined_loss():
    def fenced(x):
        return (x.dot(x) if x[0] > -0.01 else np.nan), 2 * x

    assert lbfgs(fenced, np.array([0.1, 0.0]), 20).loss < 1e-12
