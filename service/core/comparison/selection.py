"""Choose among a candidate's settings without letting the choice flatter its score.

The best of many held-out scores is partly luck. So the held-out blasts are dealt into groups,
and each group is predicted by the setting that did best on all the other groups.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from service.core.arrays import Floats, Ints
from service.core.comparison.leaderboard import ErrorName
from service.core.readings import EXACT
from service.core.stats.metrics import Metrics, log_errors, score
from service.core.training.report import HeldOut

GROUPS = 10


@dataclass(frozen=True, slots=True)
class Predictions:
    """The uncensored held-out readings of every seed, end to end."""

    repeat: Ints
    blast: Ints
    """Numbered from 0 without gaps. A blast keeps its number under every seed."""
    measured: Floats
    median: Floats
    upper: Floats

    def metrics(self) -> Metrics:
        return score(self.measured, self.median, self.upper)

    def squared_errors(self, name: ErrorName) -> Floats:
        subtract = log_errors if name == "rmse_ln" else np.subtract
        return np.square(subtract(self.measured, self.median))

    def by_blast(self, values: Floats) -> Floats:
        return np.bincount(self.blast, values).astype(np.float64)


def pool(repeats: Sequence[HeldOut]) -> Predictions:
    exact = np.concatenate([part.censoring for part in repeats]) == EXACT
    blast = np.concatenate([part.blast for part in repeats])[exact]
    return Predictions(
        repeat=np.repeat(np.arange(len(repeats)), [len(part.blast) for part in repeats])[exact],
        blast=np.unique(blast, return_inverse=True)[1],
        measured=np.concatenate([part.measured for part in repeats])[exact],
        median=np.concatenate([part.median for part in repeats])[exact],
        upper=np.concatenate([part.upper for part in repeats])[exact],
    )


def select_on_other_blasts(
    settings: Sequence[Predictions], error: ErrorName
) -> tuple[Predictions, Ints]:
    """The selected predictions, and the setting that made each. All must cover the same rows."""
    group = settings[0].blast % GROUPS
    losses = np.array([np.bincount(group, each.squared_errors(error), GROUPS) for each in settings])
    selected = np.argmin(losses @ (1 - np.eye(GROUPS)), axis=0)[group]
    rows = np.arange(len(group))
    median = np.stack([each.median for each in settings])[selected, rows]
    upper = np.stack([each.upper for each in settings])[selected, rows]
    return replace(settings[0], median=median, upper=upper), selected
