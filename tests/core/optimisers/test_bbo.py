import numpy as np
import pytest

from service.core.optimisers.bbo import Bbo, migration, mutate
from service.core.optimisers.search import Search


def test_genes_migrate_at_linear_rates_and_keep_their_place():
    n, genes = 4, 50_000
    losses = np.array([3.0, 0.0, 2.0, 1.0])
    x = (losses[:, None] + n * np.arange(genes)).astype(np.float32)
    migrate = migration(Bbo(population=n, immigration=0.8), genes, np.random.default_rng(0))
    place, source_rank = np.divmod(migrate(x, losses).astype(int), n)

    immigration, emigration = 0.8 * np.array([1, 2, 3, 4]) / 5, np.array([4, 3, 2, 1]) / 10
    expected = np.outer(immigration, emigration) + np.diag(1 - immigration)
    assert (place == np.arange(genes)).all()
    shares = [np.bincount(row) / genes for row in source_rank]
    np.testing.assert_allclose(shares, expected, atol=0.01)


def test_mutation_redraws_its_share_of_genes_between_both_bounds():
    lower, upper = np.array([-3.0, 10.0]), np.array([1.0, 12.0])
    x = np.full((100_000, 2), np.nan, np.float32)
    mutate(x, 0.3, Search(None, lower, upper, budget=0), np.random.default_rng(0))
    assert np.isfinite(x).mean() == pytest.approx(0.3, abs=0.005)
    quartiles = np.nanquantile(x, [0, 0.5, 1], axis=0)
    np.testing.assert_allclose(quartiles, np.linspace(lower, upper, 3), atol=0.05)
