"""How far a site's bound must widen, given how its readings lay against their forecasts.

Each reading has the score u = ln(reading / median) / ln(bound / median), taken against the 95%
bound before any widening. So u is 0 at the median and 1 at the bound, whichever model gave them.
The site multiplies its margin, ln(bound / median), by 1 + w, where w is the larger of two terms.

Broken bounds. After each blast, with e the share of its readings that have u > 1 + a,

    a <- max(0, a + STEP·(e - 0.05)).

This is adaptive conformal inference (Gibbs and Candès, 2021), made one-sided. A blast that breaks
the bound everywhere raises a by 0.475, and it takes 19 sound blasts to undo that.

Bias. Where the scatter is wide, readings can treble and still lie under the bound. So if the mean
score m of the last k blasts, for any k in `RUNS`, is beyond chance, w is at least m: the bound
rises by as much as the readings did.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from service.core.arrays import Floats, Ints
from service.core.models.forecast import DEFAULT_CONFIDENCE
from service.core.readings import EXACT
from service.core.stats.censoring import expect_beyond

STEP = 0.5
RUNS = range(3, 9)
# A steady site with one reading a blast passes this after about one blast in a hundred.
_BEYOND_CHANCE = 2.75
# Five times the usual margin covers even readings that were sent in the wrong unit.
MOST_WIDENING = 4.0
_SCORE_DEVIATION = 1 / float(ndtri(DEFAULT_CONFIDENCE))


class Widening(NamedTuple):
    share: float
    """What the margin in ln PPV grows by."""
    drifted: bool
    """Whether the cause is more than one unlucky blast, which a 95% bound must expect."""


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
    by_blast = np.split(scores[np.argsort(blast, kind="stable")], sizes.cumsum()[:-1])
    broken = 0.0
    for own in by_blast:
        exceeded = np.count_nonzero(own > 1 + broken) / len(own)
        broken = min(max(broken + STEP * (exceeded - (1 - DEFAULT_CONFIDENCE)), 0), MOST_WIDENING)
    bias = _clear_bias(np.bincount(blast, scores) / sizes)
    share = round(min(max(broken, bias), MOST_WIDENING), 6)
    return Widening(share, bool(broken > STEP or bias))


def _clear_bias(blast_means: Floats) -> float:
    # One wild blast is the other term's business, and must not pass for a run.
    capped = np.minimum(blast_means, 3 * _SCORE_DEVIATION)
    runs = [k for k in RUNS if k <= len(blast_means)]
    clear = [k for k in runs if capped[-k:].mean() * k**0.5 > _BEYOND_CHANCE * _SCORE_DEVIATION]
    return max((float(capped[-k:].mean()) for k in clear), default=0.0)
