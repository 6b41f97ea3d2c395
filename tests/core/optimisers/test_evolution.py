import numpy as np
import pytest

from service.core.optimisers.evolution import survive


@pytest.mark.parametrize("elite", [0, 1, 6, 20])
def test_the_best_of_the_children_and_the_elite_survive(elite):
    f, losses = np.random.default_rng(elite).integers(1000, size=(2, 20)).astype(float)
    expected = sorted([*sorted(f)[:elite], *losses])[:20]
    x = f[:, None].astype(np.float32)
    survive(x, f, losses[:, None].astype(np.float32), losses, elite)
    assert sorted(f) == expected
    np.testing.assert_array_equal(x[:, 0], f)
