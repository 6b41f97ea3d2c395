import numpy as np
import pytest
from scipy.special import expit

from service.core.learners.network.layout import Layout, Weights, activate

REFERENCES = {"relu": lambda z: np.maximum(z, 0), "tanh": np.tanh, "sigmoid": expit}


@pytest.mark.parametrize("activation", REFERENCES)
def test_activations_match_their_references_out_to_overflow(activation):
    sums = np.array([-1e300, -800, -20, -1, -1e-9, 0, 0.3, 20, 800, 1e300])
    with np.errstate(over="raise"):
        activated = activate(activation, sums)
    np.testing.assert_allclose(activated, REFERENCES[activation](sums), atol=1e-15)


@pytest.mark.parametrize("activation", REFERENCES)
@pytest.mark.parametrize("rows", [0, 1, 20_000])
def test_forward_is_the_textbook_formula(activation, rows):
    rng = np.random.default_rng(0)
    layout = Layout(3, 4, activation)
    w, b, v, c = (rng.normal(size=shape) for shape in [(4, 3), 4, 4, ()])
    x = rng.normal(size=(rows, 3))
    output = layout.forward(layout.unpack(layout.pack(Weights(w, b, v, c))), x)
    np.testing.assert_allclose(output, REFERENCES[activation](x @ w.T + b) @ v + c, atol=1e-12)


def test_every_weight_has_one_place():
    layout = Layout(7, 5, "sigmoid")
    vector = np.arange(46.0)
    assert layout.size == 46
    np.testing.assert_array_equal(layout.pack(layout.unpack(vector)), vector)
