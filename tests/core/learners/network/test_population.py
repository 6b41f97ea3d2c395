import tracemalloc

import numpy as np
import pytest

from service.core.learners.network.layout import Layout, Weights, activate
from service.core.learners.network.loss import Loss
from service.core.learners.network.population import population_loss


def candidates(loss, count):
    return np.random.default_rng(1).uniform(-3, 3, (count, loss.layout.size)).astype(np.float32)


@pytest.mark.parametrize("activation", ["relu", "tanh", "sigmoid"])
@pytest.mark.parametrize("kind", ["squared", "absolute"])
@pytest.mark.parametrize(
    ("rows", "count"), [(1, 1), (37, 11), (64, 5), (65, 5), (400, 130), (30_000, 3)]
)
def test_a_batch_equals_one_by_one(make_loss, plain_loss, activation, kind, rows, count):
    loss = make_loss(rows, activation, kind)
    batch = candidates(loss, count)
    untouched = batch.copy()
    losses = population_loss(loss)(batch, None)
    expected = [plain_loss(loss, vector.astype(float)) for vector in batch]
    np.testing.assert_allclose(losses, expected, rtol=2e-5)
    np.testing.assert_array_equal(batch, untouched)


@pytest.mark.parametrize("hidden", [1, 5])
def test_an_odd_last_neuron_counts_once(make_loss, plain_loss, hidden):
    loss = make_loss(37, hidden=hidden)
    batch = candidates(loss, 4)
    expected = [plain_loss(loss, vector.astype(float)) for vector in batch]
    np.testing.assert_allclose(population_loss(loss)(batch, None), expected, rtol=2e-5)


@pytest.mark.parametrize("rows", [100, 3000])
def test_only_candidates_above_their_ceilings_are_dropped(make_loss, rows):
    loss = make_loss(rows)
    score, batch = population_loss(loss), candidates(loss, 300)
    full = score(batch, None)
    ceilings = full * np.random.default_rng(2).choice([0.05, 0.9, 1.001, 5], len(batch))
    staged, under = score(batch, ceilings), full <= ceilings
    np.testing.assert_allclose(staged[under], full[under], rtol=1e-5)
    assert (staged[~under] > ceilings[~under]).all()
    assert (staged < 0.9 * full).any()


def test_every_candidate_may_be_dropped(make_loss):
    loss = make_loss(3000)
    assert (population_loss(loss)(candidates(loss, 50), np.zeros(50)) > 0).all()


@pytest.mark.parametrize("activation", ["relu", "tanh", "sigmoid"])
def test_activations_are_right_out_to_overflow(activation):
    """With one input of 1, a target of -2 and one unit, the loss is the activation plus 2."""
    layout = Layout(1, 1, activation)
    sums = np.array([-1e38, -1e5, *np.linspace(-20, 20, 4001), 1e5, 1e38], np.float32)
    batch = np.array([layout.pack(Weights(z, 0, 1, 0)) for z in sums], np.float32)
    losses = population_loss(Loss(layout, np.ones((1, 1)), np.array([-2.0]), "absolute"))(batch)
    expected = activate(activation, sums.astype(float)) + 2
    np.testing.assert_allclose(losses, expected, rtol=2e-7, atol=6e-7)


@pytest.mark.parametrize("kind", ["squared", "absolute"])
@pytest.mark.parametrize("signs", [(1, 1), (1, -1), (-1, -1)])
def test_an_overflow_never_passes_for_a_good_loss(kind, signs):
    layout = Layout(1, 2, "relu")
    batch = layout.pack(Weights(100, 0, np.array(signs), 0))[None].astype(np.float32)
    loss = Loss(layout, np.full((70, 1), 1e38), np.zeros(70), kind)
    for ceilings in None, np.ones(1):
        assert not np.isfinite(population_loss(loss)(batch, ceilings)).any()


def test_a_batch_of_the_wrong_width_is_not_read(make_loss):
    loss = make_loss(10)
    with pytest.raises(ValueError, match="reshape"):
        population_loss(loss)(candidates(loss, 3)[:, 1:])


def test_memory_does_not_grow_with_rows_times_units(make_loss):
    loss = make_loss(200_000, hidden=50)
    population_loss(make_loss(1))(candidates(make_loss(1), 1))  # Compiles.
    tracemalloc.start()
    population_loss(loss)(candidates(loss, 4), None)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2 * loss.x.nbytes
