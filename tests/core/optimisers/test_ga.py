import numpy as np
import pytest

from service.core.optimisers.ga import Ga, crossover_cuts, mate, mutation_steps, select

LOSSES = np.array([4.0, 1.0, 8.0, 2.0, 5.0])
RANKS = np.array([3, 1, 5, 2, 4])


@pytest.mark.parametrize(
    ("selection", "chances"),
    [
        ("roulette", (1 / LOSSES) / (1 / LOSSES).sum()),
        ("tournament", ((6 - RANKS) ** 3 - (5 - RANKS) ** 3) / 5**3),
        ("geometric", 0.08 * 0.92 ** (RANKS - 1) / (1 - 0.92**5)),
    ],
)
def test_parents_are_picked_with_the_published_chances(selection, chances):
    picked = select(Ga(selection=selection), LOSSES, 400_000, np.random.default_rng(0))
    np.testing.assert_allclose(np.bincount(picked) / len(picked), chances, atol=0.003)


def test_crossover_joins_two_parents_at_one_even_cut():
    children = 10_000
    cuts = crossover_cuts(Ga(population=children, crossover=0.6), 5, np.random.default_rng(0))
    x = np.array([[0] * 5, [1] * 5], np.float32)
    crossed, no_steps = np.zeros((2, children, 5), np.float32)
    no_steps.flags.writeable = False
    mate(crossed, x, np.array([[0] * children, [1] * children]), cuts, no_steps, x[1], *x)
    assert (np.diff(crossed) >= 0).all()
    shares = np.bincount(crossed.sum(axis=1).astype(int)) / children
    np.testing.assert_allclose(shares, [0.4, 0.15, 0.15, 0.15, 0.15], atol=0.015)


def test_a_child_steps_by_its_share_of_the_reach_and_stays_in_bounds():
    x, reach, upper = np.array([[1, 1, 1], [2, 4, 8], [9, 9, 4]], np.float32)
    steps, child = np.array([[[0.5, -0.25, 0.5]], [[0, 0, 0]]], np.float32)
    steps.flags.writeable = False
    mate(child, x[None], np.zeros((2, 1), int), np.array([3]), steps, reach, -upper, upper)
    assert child.tolist() == [[2, 0, 4]]


def test_mutation_moves_its_share_of_genes_either_way():
    steps = mutation_steps(0.1, 200_000, np.random.default_rng(0))
    assert [np.mean(steps < 0), np.mean(steps > 0)] == pytest.approx([0.05, 0.05], abs=0.002)
