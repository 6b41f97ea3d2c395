from dataclasses import replace

import numpy as np
import pytest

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


@pytest.mark.parametrize(
    ("activation", "kind", "noise"), [("tanh", "squared", 0.015), ("relu", "absolute", 0.1)]
)
def test_polish_descends_to_the_noise(make_loss, plain_loss, activation, kind, noise):
    loss = make_loss(200, activation, kind)
    start = start_for(loss)
    assert plain_loss(loss, polish(loss, start, 100)) < noise < plain_loss(loss, start)
    np.testing.assert_array_equal(start, start_for(loss))


def test_polish_goes_on_where_the_loss_is_small(make_loss, plain_loss):
    loss = make_loss(200)
    truth = start_for(loss)
    exact = replace(loss, y=loss.layout.forward(loss.layout.unpack(truth), loss.x), decay=0)
    assert plain_loss(exact, polish(exact, truth + 1e-4, 100)) < 1e-10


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
