import numpy as np
import pytest
from scipy import stats

from service.core.optimisers.noise import normal_noise, uniform_noise


@pytest.mark.parametrize(
    ("source", "distribution"),
    [
        (normal_noise, stats.norm()),
        (lambda *rest: uniform_noise(-1, 3, *rest), stats.uniform(-1, 4)),
    ],
)
def test_entries_follow_their_distribution_across_space_and_time(source, distribution):
    window = source((30, 40), np.random.default_rng(0))
    windows = np.array([window().ravel() for _ in range(500)])
    assert stats.kstest(windows[0], distribution.cdf).pvalue > 0.01
    assert stats.kstest(windows[:, 7], distribution.cdf).pvalue > 0.01
    assert abs(np.corrcoef(windows[:-1].ravel(), windows[1:].ravel())[0, 1]) < 0.01
