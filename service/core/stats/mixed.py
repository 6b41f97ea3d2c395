"""A linear mixed model with a random effect for each blast, and censored targets.

Variances follow Schall (1991), "Estimation in generalized linear models with random effects",
each drawn towards a prior value so that a few blasts give a stable answer.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from service.core.arrays import Floats, Ints
from service.core.readings import EXACT
from service.core.stats.censoring import expect_beyond

Matrix = Floats | sparse.csr_array

READING_VARIANCE = 0.3**2
BLAST_VARIANCE = 0.2**2
_ROUNDS = 15
# Huber's rule: a reading pulls no harder than one at two deviations. That loses 8% of the variance.
_HUBER_LIMIT, _HUBER_VARIANCE = 2.0, 0.92


@dataclass(frozen=True)
class Term:
    """Columns whose coefficients share a normal prior around zero."""

    columns: Matrix
    deviation: float
    adapts: bool = True
    """Whether the readings may move the deviation. The prior value weighs as one observation."""


@dataclass(frozen=True)
class MixedFit:
    spans: dict[str, slice]
    """Where each term lies in `mean` and `covariance`."""
    mean: Floats
    covariance: Floats
    variances: dict[str, float]
    blast_share: float
    """The share of the unexplained variance that the readings of a blast have in common."""
    residuals: Floats
    """Blast effects included, with censored targets at their expected values."""

    def coefficients(self, term: str) -> Floats:
        return self.mean[self.spans[term]] if term in self.spans else np.zeros(0)

    def predict(self, terms: Mapping[str, Term]) -> Floats:
        """The sum of the given terms, whose columns may be for other rows."""
        parts = [term.columns @ self.coefficients(name) for name, term in terms.items()]
        return np.asarray(np.sum(parts, axis=0), dtype=float)


def fit_mixed(terms: Mapping[str, Term], y: Floats, censoring: Ints, blast: Ints) -> MixedFit:
    x = sparse.hstack([sparse.csr_array(term.columns) for term in terms.values()], format="csr")
    widths = [term.columns.shape[1] for term in terms.values()]
    group = np.repeat(np.arange(len(terms)), widths)
    prior = np.array([term.deviation**2 for term in terms.values()])
    adapts = np.array([term.adapts for term in terms.values()])
    size = np.bincount(blast)
    transposed = x.T.tocsr()
    gram = (transposed @ x).toarray()
    sums, sum_size = _blast_sums(x, blast, size)
    censored = np.flatnonzero(censoring != EXACT)

    variances, reading, shared = prior, READING_VARIANCE, BLAST_VARIANCE
    completed, working, hidden = y.copy(), y, np.zeros(len(y))
    # The expected values of censored targets settle more slowly than the variances do.
    for _ in range(_ROUNDS * (3 if len(censored) else 1)):
        pull = shared / (reading + size * shared)  # A blast's effect over its summed residuals.
        sum_variance = reading + sum_size * shared
        precision = (gram - (sums.T * (shared / sum_variance)) @ sums) / reading
        covariance = np.linalg.inv(precision + np.diag(1 / variances[group]))
        within = working - (pull * np.bincount(blast, working))[blast]
        mean = covariance @ (transposed @ within) / reading
        fitted = x @ mean
        totals = np.bincount(blast, working - fitted)
        effects = pull * totals

        # Each censored target is expected from the model and the other readings of its blast.
        peers = shared / (reading + (size[blast[censored]] - 1) * shared)
        others = totals[blast[censored]] - (working - fitted)[censored]
        completed[censored], hidden[censored] = expect_beyond(
            y[censored],
            censoring[censored],
            fitted[censored] + peers * others,
            np.sqrt(reading * (1 + peers)),
        )
        limit = _HUBER_LIMIT * np.sqrt(reading)
        errors = np.clip(completed - fitted - effects[blast], -limit, limit)
        working = fitted + effects[blast] + errors

        used = 1 - covariance.diagonal() / variances[group]
        overlap = ((sums @ covariance) * sums).sum(axis=1) / sum_variance**2
        used_by_blasts = size @ pull - shared * overlap.sum()
        hidden_sums = np.bincount(blast, hidden)
        learned = (np.bincount(group, mean**2) + prior) / (np.bincount(group, used) + 1)
        variances = np.where(adapts, learned, prior)
        shared = (effects @ effects + hidden_sums @ pull**2 + BLAST_VARIANCE) / (used_by_blasts + 1)
        squares = errors @ errors / _HUBER_VARIANCE + hidden_sums @ (1 - 2 * pull + size * pull**2)
        reading = (squares + READING_VARIANCE) / (len(y) - used.sum() - used_by_blasts + 1)

    ends = np.cumsum(widths).tolist()
    return MixedFit(
        spans={name: slice(e - w, e) for name, w, e in zip(terms, widths, ends, strict=True)},
        mean=mean,
        covariance=covariance,
        variances=dict(zip(terms, variances.tolist(), strict=True)),
        blast_share=shared / (shared + reading),
        residuals=completed - fitted,
    )


def indicators(codes: Ints, count: int, values: Floats | float = 1.0) -> sparse.csr_array:
    """A (rows, count) matrix with each row's value in the column that its code names."""
    rows = np.arange(len(codes))
    return sparse.csr_array((values * np.ones(len(rows)), (rows, codes)), (len(rows), count))


def _blast_sums(x: sparse.csr_array, blast: Ints, size: Ints) -> tuple[Floats, Ints]:
    """The sum of each blast's rows, and the blast's size.

    Only the cross-products of equally large blasts matter, so many such sums give way to a square
    root of their cross-product. A round's cost then does not grow with the number of blasts.
    """
    sums = (indicators(blast, len(size)).T @ x).tocsr()
    sizes = np.unique(size)
    blocks = []
    for each in sizes:
        block = sums[np.flatnonzero(size == each)]
        if block.shape[0] > block.shape[1]:
            values, vectors = np.linalg.eigh((block.T @ block).toarray())
            blocks.append((vectors * np.sqrt(np.maximum(values, 0))).T)
        else:
            blocks.append(block.toarray())
    return np.vstack(blocks), np.repeat(sizes, [len(block) for block in blocks])
