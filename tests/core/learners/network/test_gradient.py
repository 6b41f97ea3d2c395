import numpy as np
import pytest
from scipy.optimize import minimize

from service.core.learners.network.gradient import backpropagate, loss_and_gradient, polish


def start_for(loss):
    return loss.layout.random_weights(np.random.default_rng(3))


@pytest.mark.parametrize("activation", ["relu", "tanh", "sigmoid"])
@pytest.mark.parametrize("kind", ["squared", "absolute"])
@pytest.mark.parametrize("rows", [1, 40, 6000])
def test_the_gradient_matches_central_differences(make_loss, plain_loss, activation, kind, rows):
    loss = make_loss(rows, activation, kind)
    vector = start_for(loss)
    value, gradient = loss_and_gradient(loss)(vector)
    rises = [
        plain_loss(loss, vector + step) - plain_loss(loss, vector - step)
        for step in 1e-7 * np.eye(len(vector))
    ]
    assert value == pytest.approx(plain_loss(loss, vector), rel=1e-12)
    np.testing.assert_allclose(gradient, np.array(rises) / 2e-7, atol=1e-7)


@pytest.mark.parametrize(("activation", "kind"), [("tanh", "squared"), ("relu", "absolute")])
def test_polish_descends_as_far_as_scipy(make_loss, plain_loss, activation, kind):
    loss = make_loss(200, activation, kind)
    start = start_for(loss)
    found = polish(loss, start, 200)
    reference = minimize(
        loss_and_gradient(loss), start, jac=True, method="L-BFGS-B", options={"maxiter": 200}
    )
    assert found.loss == pytest.approx(plain_loss(loss, found.best))
    assert found.loss < 1.03 * reference.fun
    np.testing.assert_array_equal(start, start_for(loss))


def test_backpropagation_learns_down_to_the_noise(make_loss, plain_loss):
    loss = make_loss(200)
    found = backpropagate(loss, start_for(loss))
    assert found.loss == pytest.approx(plain_loss(loss, found.best))
    assert found.loss < 0.015
    assert len(found.history) == 1001


def test_backpropagation_stops_at_its_goal(make_loss):
    loss = make_loss(200)
    history = backpropagate(loss, start_for(loss), goal=0.1).history
    assert history[-1] <= 0.1 < history[-2]
