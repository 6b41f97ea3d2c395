"""What every optimiser in the registry must do, with each choice of its named settings."""

from functools import partial
from typing import Literal, get_args, get_origin

import numpy as np
import pytest
from pydantic import ValidationError

from service.core.errors import Refusal
from service.core.optimisers import OPTIMISERS
from service.core.optimisers.search import minimise

# Different in every coordinate, as some optimisers are drawn to the origin or to the diagonal.
LOWER = np.array([-5, -3, -4, -1, -6, 2.0])
UPPER = np.array([5, 4, 1, 7, 3, 9.0])
SHIFT = np.array([1.7, -2.1, -0.6, 3.3, -4.2, 6.1])


def sphere(points, ceilings=None, shift=SHIFT):
    return ((points - shift) ** 2).sum(axis=1)


def rastrigin(points, ceilings=None, shift=SHIFT):
    return sphere(points, shift=shift) + 10 * (1 - np.cos(2 * np.pi * (points - shift))).sum(axis=1)


def cases():
    for name, optimiser in OPTIMISERS.items():
        choices = [
            {key: choice}
            for key, field in optimiser.model_fields.items()
            if get_origin(field.annotation) is Literal
            for choice in get_args(field.annotation)
        ]
        for choice in choices or [{}]:
            yield pytest.param((optimiser, choice), id="-".join([name, *choice.values()]))


@pytest.fixture(params=cases())
def sized(request):
    optimiser, choice = request.param

    def options(population=20, iterations=30):
        size = {"population": population, "iterations": iterations}
        size["budget"] = max(10, population * iterations)
        return optimiser(**{k: v for k, v in size.items() if k in optimiser.model_fields} | choice)

    return options


def run(options, objective=sphere, seed=0, **more):
    return minimise(options, objective, LOWER, UPPER, np.random.default_rng(seed), **more)


def test_the_result_is_a_true_account_of_the_run(sized):
    options, batches, shares = sized(), [], []

    def recorded(points, ceilings):
        batches.append(points.copy())
        return sphere(points)

    found = run(options, recorded, progress=shares.append)
    points = np.concatenate(batches)
    assert points.dtype == np.float32
    assert ((points >= LOWER) & (points <= UPPER)).all()
    assert found.evaluations == len(points) == options.evaluations
    assert max(map(len, batches)) <= options.largest_batch(len(LOWER))
    assert found.loss == sphere(points).min() == sphere(found.best[None])[0] == found.history[-1]
    assert (np.diff(found.history) <= 0).all()
    assert len(shares) == len(found.history) <= options.iterations + 1
    assert shares == sorted(shares)
    assert shares[-1] == 1


def test_a_seed_repeats_exactly(sized):
    np.testing.assert_array_equal(run(sized()).best, run(sized()).best)


@pytest.mark.parametrize(("function", "margin"), [(sphere, 10), (rastrigin, 1.5)])
def test_it_clearly_beats_random_search_at_equal_evaluations(sized, function, margin):
    ours, random = [], []
    for seed in range(7):
        rng = np.random.default_rng(100 + seed)
        shifted = partial(function, shift=rng.uniform(LOWER + 1, UPPER - 1))
        found = run(sized(40, 150), shifted, seed)
        ours.append(found.loss)
        random.append(shifted(rng.uniform(LOWER, UPPER, (found.evaluations, len(LOWER)))).min())
    assert margin * np.median(ours) < np.median(random)


def test_giving_up_above_a_ceiling_changes_nothing(sized):
    def lazy(points, ceilings):
        losses = sphere(points)
        if ceilings is None:
            return losses
        return np.minimum(losses, np.nextafter(ceilings, np.inf))

    np.testing.assert_array_equal(run(sized(), lazy).history, run(sized()).history)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("undefined", [np.nan, np.inf])
def test_undefined_losses_rank_last(sized, undefined):
    def holed(points, ceilings):
        assert np.isfinite(points).all()
        return np.where(points[:, 0] < 1, undefined, sphere(points))

    found = run(sized(), holed)
    assert found.best[0] >= 1
    assert found.loss < 10


def test_a_run_without_a_finite_loss_is_refused(sized):
    with pytest.raises(Refusal, match="finite loss"):
        run(sized(), lambda points, ceilings: np.full(len(points), np.nan))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("level", [0.0, -2.0])
def test_patience_ends_a_stalled_run(sized, level):
    found = run(sized(), lambda points, ceilings: np.full(len(points), level), patience=3)
    assert found.history.tolist() == [level] * 4


def test_the_smallest_run_works_in_one_dimension(sized):
    lower, upper = np.array([0.1]), np.array([0.3])
    found = minimise(sized(4, 1), lambda x, _: -x[:, 0], lower, upper, np.random.default_rng(0))
    assert lower <= found.best <= upper


@pytest.mark.parametrize("optimiser", OPTIMISERS.values())
def test_every_setting_is_described_and_range_checked(optimiser):
    for key, field in optimiser.model_fields.items():
        assert field.description
        for bad in -1, 10**9, float("nan"), True, "3":
            with pytest.raises(ValidationError, match=key):
                optimiser(**{key: bad})
