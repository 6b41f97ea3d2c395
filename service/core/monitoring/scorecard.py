"""How far a site's bound must widen, given how its readings lay against their forecasts.

Each reading has the score u = ln(reading / median) / ln(bound / median), taken against the 95%
bound before any widening. So u is 0 at the median and 1 at the bound, whichever model gave them.
The site multiplies its margin, ln(bound / median), by 1 + w, where w is the larger of two terms.

Broken bounds. After each blast, with e the share of its n readings that have u > 1 + a,

    a <- max(0, a + STEP·n/(n + 1)·(e - 0.05)).

This is adaptive conformal inference (Gibbs and Candès, 2021), made one-sided. A blast that breaks
the bound everywhere raises a by up to 0.475, and it takes 19 sound blasts to undo that. A lone
reading moves it half as far, because a sound bound is broken by one in twenty.

Bias. Where the scatter is wide, readings can treble and still lie under the bound. So if the mean
score m of the last k blasts, for any k in `RUNS`, is beyond chance, w is at least m: the bound
rises by as much as the readings did.
"""

from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from service.core.arrays import Floats, Ints
from service.core.base import Record
from service.core.models.forecast import DEFAULT_CONFIDENCE
from service.core.readings import EXACT
from service.core.stats.censoring import expect_beyond

STEP = 0.5
RUNS = range(3, 9)
# A steady site with one reading a blast passes this after about one blast in a hundred.
_BEYOND_CHANCE = 2.75
# The mean of a blast is as uncertain as one reading, until it has many. Then only the share of the
# variance that they have in common is left, which is taken at the high end.
_MANY, _MOST_SHARED = 10, 0.7
# Five times the usual margin covers even readings that were sent in the wrong unit.
MOST_WIDENING = 4.0
_SCORE_DEVIATION = 1 / float(ndtri(DEFAULT_CONFIDENCE))


class Widening(NamedTuple):
    share: float
    """What the margin in ln PPV grows by."""
    drifted: bool
    """Whether the cause is more than one unlucky blast, which a 95% bound must expect."""


class ForecastScores(Record):
    """How readings of one quantity lay against their forecasts."""

    readings: int
    blasts: int
    coverage: float
    """The share of them at or under the 95% bound."""
    bias_ratio: float
    """Measured over forecast level for the typical blast. Above 1, the site forecast too little."""
    widening: float
    """The share by which they have widened the bound's margin in the logarithm."""
    drifted: bool
    """Whether they ran above the forecasts by more than one unlucky blast explains."""


class Scorecard(ForecastScores):
    """How a site's latest readings of PPV, up to 3,000, lay against its earlier forecasts."""

    learned: float = 0.0
    """Further widening that a retrained model has made needless. Its fallback still has it."""
    airblast: ForecastScores | None = None
    """The same for their airblast, as pressure. Null if none has had a forecast."""


def score_forecasts(
    level: Floats, censoring: Ints, median: Floats, upper: Floats, widening: Floats, blast: Ints
) -> ForecastScores:
    """`upper` is each reading's bound as it was given, with its `widening` in it."""
    margin = np.log(upper / median) / (1 + widening)
    scores = scores_of(level, censoring, median, median * np.exp(margin))
    found = widening_after(scores, blast)
    return ForecastScores(
        readings=len(scores),
        blasts=int(blast.max()) + 1,
        coverage=float(np.mean(scores <= 1 + widening)),
        bias_ratio=float(np.exp(np.mean(np.bincount(blast, scores * margin) / np.bincount(blast)))),
        widening=found.share,
        drifted=found.drifted,
    )


def scores_of(level: Floats, censoring: Ints, median: Floats, upper: Floats) -> Floats:
    """A censored reading gets the score that is expected beyond its level."""
    # Where a `paper` model gives zero or less, it counts as far too low.
    median = np.maximum(median, 1e-6)
    scores: Floats = np.log(level / median) / np.log(np.maximum(upper / median, 1 + 1e-6))
    censored = censoring != EXACT
    scores[censored], _ = expect_beyond(scores[censored], censoring[censored], 0, _SCORE_DEVIATION)
    return scores


def widening_after(scores: Floats, blast: Ints) -> Widening:
    """`blast` numbers the blasts from 0 in order of time."""
    if not len(scores):
        return Widening(0.0, False)
    sizes = np.bincount(blast)
    in_order = iter(scores[np.argsort(blast, kind="stable")].tolist())
    broken = 0.0
    for size in sizes.tolist():
        exceeded = sum(score > 1 + broken for score in islice(in_order, size)) / size
        step = STEP * size / (size + 1)
        broken = min(max(broken + step * (exceeded - (1 - DEFAULT_CONFIDENCE)), 0), MOST_WIDENING)
    bias = _clear_bias(np.bincount(blast, scores) / sizes, sizes)
    one_blast = STEP * sizes.max() / (sizes.max() + 1)
    share = round(min(max(broken, bias), MOST_WIDENING), 6)
    return Widening(share, bool(broken > one_blast or bias))


def _clear_bias(blast_means: Floats, sizes: Ints) -> float:
    # One wild blast is the other term's business, and must not pass for a run.
    capped = np.minimum(blast_means, 3 * _SCORE_DEVIATION)
    runs = [k for k in RUNS if k <= len(blast_means)]
    variance = _SCORE_DEVIATION**2 * np.minimum(
        1, _MOST_SHARED + (1 - _MOST_SHARED) * _MANY / sizes
    )
    clear = [k for k in runs if capped[-k:].sum() > _BEYOND_CHANCE * variance[-k:].sum() ** 0.5]
    return max((float(capped[-k:].mean()) for k in clear), default=0.0)
