"""One step of each variant against a transcription of its equations, one number at a time."""

import math

import numpy as np
import pytest

from service.core.optimisers.search import Search
from service.core.optimisers.ssa import Draws, Ssa, original_step, paper_step

N, D, T, LIMIT, PRODUCERS, ST = 20, 5, 50, 3.0, 4, 0.8
SHIFT = [0.4, -1.3, 2.2, -0.7, 1.1]


def loss(bird):
    return sum((float(value) - shift) ** 2 for value, shift in zip(bird, SHIFT, strict=True))


def clamped(bird):
    return [min(max(value, -LIMIT), LIMIT) for value in bird]


def algorithm_1(flock, draws):
    ranked = sorted(range(N), key=lambda i: loss(flock[i]))
    elite, moved = flock[ranked[0]], []
    for i, w in enumerate(flock):
        rank, normal, rho = ranked.index(i) + 1, draws.normal[i], draws.uniform[i]
        if i in draws.scouts and loss(w) > loss(elite):
            bird = [elite[j] + rho[j] * abs(w[j] - elite[j]) for j in range(D)]
        elif i in draws.scouts:
            bird = [elite[j] + 0.5 * normal[j] for j in range(D)]
        elif rank > PRODUCERS:
            bird = [elite[j] + abs(w[j] - elite[j]) * normal[j] for j in range(D)]
        elif draws.alarm < ST:
            bird = [w[j] * math.exp(-rank / (draws.alpha[i] * T)) for j in range(D)]
        else:
            bird = [w[j] + normal[j] for j in range(D)]
        moved.append(clamped(bird))
    return moved, moved


def xue_and_shen(flock, draws):
    order = sorted(range(N), key=lambda i: loss(flock[i]))
    flock = [flock[i] for i in order]
    worst, tried = flock[-1], []

    def attempt(i, bird):
        tried.append(clamped(bird))
        flock[i] = min(flock[i], tried[-1], key=loss)

    for i, x in enumerate(flock[:PRODUCERS]):
        if draws.alarm < ST:
            bird = [x[j] * math.exp(-(i + 1) / (draws.alpha[i] * T)) for j in range(D)]
        else:
            bird = [x[j] + draws.normal[i][0] for j in range(D)]
        attempt(i, bird)
    leader = min(tried, key=loss)
    for i in range(PRODUCERS, N):
        x, q = flock[i], draws.normal[i][0]
        if i + 1 > N / 2:
            attempt(i, [q * math.exp((worst[j] - x[j]) / (i + 1) ** 2) for j in range(D)])
        else:
            signs = [1 if u > 0 else -1 for u in draws.uniform[i]]
            offset = sum(signs[j] * abs(x[j] - leader[j]) for j in range(D)) / D
            attempt(i, [leader[j] + offset for j in range(D)])
    best = min(flock, key=loss)
    for i in draws.scouts:
        x, beta, k = flock[i], draws.normal[i], draws.uniform[i][0]
        if loss(x) > loss(best):
            attempt(i, [best[j] + beta[j] * abs(x[j] - best[j]) for j in range(D)])
        else:
            gap = loss(x) - loss(worst) + 1e-30
            attempt(i, [x[j] + k * abs(x[j] - worst[j]) / gap for j in range(D)])
    return [flock[order.index(i)] for i in range(N)], tried


@pytest.mark.parametrize(
    ("step", "transcription"), [(paper_step, algorithm_1), (original_step, xue_and_shen)]
)
@pytest.mark.parametrize("alarm", [0.3, 0.9])
@pytest.mark.parametrize("scouts", [0, 7, N])
@pytest.mark.parametrize("seed", range(4))
def test_one_step_equals_its_transcription(step, transcription, alarm, scouts, seed):
    rng, limits, batches = np.random.default_rng(seed), np.full(D, LIMIT), []

    def objective(points, ceilings):
        batches.append(points.copy())
        return np.array([loss(bird) for bird in points])

    search = Search(objective, -limits, limits, budget=1000)
    x = search.sample(N, rng)
    draws = Draws(
        alarm,
        rng.permutation(N)[:scouts],
        1 - rng.random(N),
        rng.standard_normal((N, D), np.float32),
        rng.uniform(-1, 1, (N, D)).astype(np.float32),
    )
    expected, tried = transcription(x.tolist(), draws)
    moved, losses = step(Ssa(population=N, iterations=T), search, x, search.evaluate(x), draws)
    np.testing.assert_allclose(np.concatenate(batches[1:]), tried, atol=1e-5)
    np.testing.assert_allclose(moved, expected, atol=1e-5)
    np.testing.assert_allclose(losses, [loss(bird) for bird in expected], atol=1e-4)


def test_a_starving_birds_exponential_holds_far_from_zero():
    exponents, batches = np.array([-1000, -20, -3, -1e-4, 0, 0.5, 8, 20]), []

    def objective(points, ceilings):
        batches.append(points.copy())
        return np.ones(len(points))

    limits, ones = np.full(len(exponents), 1e12), np.ones((4, len(exponents)), np.float32)
    x = 0 * ones
    x[2] = -(3**2) * exponents
    draws = Draws(0.0, np.arange(0), np.ones(4), ones, ones)
    search = Search(objective, -limits, limits, budget=100)
    original_step(Ssa(population=4), search, x, np.arange(4.0), draws)
    np.testing.assert_allclose(batches[1][1], np.exp(exponents), rtol=1e-4, atol=1e-6)


def test_role_counts_round_up_from_exact_shares():
    options = Ssa(population=100, producers=0.07, scouts=0.101)
    assert (options.producer_count, options.scout_count) == (7, 11)
