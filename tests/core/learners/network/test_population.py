import tracemalloc

import numpy as np
import pytest

from service.core.learners.network.population import population_loss


def candidates(loss, count):
    return np.random.default_rng(1).uniform(-3, 3, (count, loss.layout.size)).astype(np.float32)


@pytest.mark.parametrize("activation", ["relu", "tanh", "sigmoid"])
@pytest.mark.parametrize("kind", ["squared", "absolute"])
@pytest.mark.parametrize(("rows", "count"), [(1, 1), (37, 11), (400, 130), (30_000, 3)])
def test_a_batch_equals_one_by_one(make_loss, plain_loss, activation, kind, rows, count):
    loss = make_loss(rows, activation, kind)
    batch = candidates(loss, count)
    untouched = batch.copy()
    losses = population_loss(loss)(batch, None)
    assert losses.dtype == np.float32
    expected = [plain_loss(loss, vector.astype(float)) for vector in batch]
    np.testing.assert_allclose(losses, expected, rtol=2e-5)
    np.testing.assert_array_equal(batch, untouched)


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


def test_memory_does_not_grow_with_rows_times_units(make_loss):
    loss = make_loss(200_000, hidden=50)
    tracemalloc.start()
    population_loss(loss)(candidates(loss, 4), None)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2 * loss.x.nbytes
