"""A linear mixed model with many crossed terms, censored targets and a guard against outliers.

    y = Σ_k Z_k·u_k + e,    u_k ~ N(0, λ_k·I),    e ~ N(0, λ_0·I)

With K_k = Z_k·Z_k' and K_0 = I, the targets have covariance V = Σ_k λ_k·K_k. Given the variances,

    a = V⁻¹·y,    u_k = λ_k·Z_k'·a.                                                          (1)

The variances maximise the likelihood times a normal prior on θ_k = ln λ_k. Newton's method finds
them, with the gradient and the average information (Gilmour, Thompson and Cullis, 1995)

    g_k = λ_k·(a'·K_k·a - tr(V⁻¹·K_k)) / 2,    H_kl = λ_k·λ_l·(K_k·a)'·V⁻¹·(K_l·a) / 2.        (2)

A censored or wild target is replaced by a normal one that pulls the fit as it should, given what
the other rows predict for it. That is expectation propagation (Rasmussen and Williams, 2006,
"Gaussian Processes for Machine Learning", sections 3.6 and 5.4.2); see `_Targets.revised`.

Equation (2) needs V⁻¹, so on many rows it is summed over a few patches of them, as if those were
independent. Equation (1) is then solved for all rows by conjugate gradients. The cost grows with
the rows, and not with the number of stations or blasts.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.linalg import lapack
from scipy.sparse.linalg import LinearOperator, cg

from service.core.arrays import Floats, Ints, Mask
from service.core.readings import EXACT
from service.core.stats.censoring import expect_beyond
from service.core.stats.terms import Term, side_by_side

READING = "reading"
# The prior deviation of a reading, in ln PPV: what real sites show once all else is fitted.
READING_DEVIATION = 0.27
# Of ln λ. It leaves a deviation free to be half or twice its prior value on slight evidence.
_PRIOR_SPREAD = 1.2
# No real reading is foreseen to within 10%. Repeated rows suggest so, and make V singular.
_LEAST_READING_VARIANCE = 0.1**2
# A reading pulls no harder than one this many deviations out, which loses 2% of a normal variance.
_HUBER_LIMIT, _HUBER_VARIANCE = 2.5, 0.978
# A round that moves no ln λ and no prediction of ln PPV by more than these is the last.
_VARIANCE_TOLERANCE, _TOLERANCE = 0.1, 0.005
_MOST_ROUNDS, _LONGEST_STEP = 100, 1.5

_Operator: Any = LinearOperator  # Its stubs lack the constructor that takes a function.


@dataclass(frozen=True)
class MixedFit:
    coefficients: dict[str, Floats]
    effects: dict[str, Floats]
    """What each term adds to each row."""
    variances: dict[str, float]
    """Of each term's coefficients, and of a `READING`."""
    completed: Floats
    """The targets, with each censored one at its expected value."""
    dual: Floats
    """The a of equation (1)."""
    patches: list[tuple[Ints, Floats]]
    """The rows of each patch, and its V⁻¹."""

    def predict(self, terms: Mapping[str, Term]) -> Floats:
        """The sum of the given terms, whose columns may be for other rows."""
        parts = [term.times(self.coefficients[name]) for name, term in terms.items()]
        return np.asarray(np.sum(parts, axis=0), dtype=float)

    def covariance(self, name: str, term: Term) -> Floats:
        """Of a dense term's coefficients. On many rows, the patches' information is scaled up."""
        prior = np.eye(term.values.shape[1]) / self.variances[name]
        information = np.zeros_like(prior)
        for rows, inverse in self.patches:
            z = term.values[rows] * self.variances[name]
            information += np.linalg.inv(np.linalg.inv(prior) - z.T @ inverse @ z) - prior
        share = sum(len(rows) for rows, _ in self.patches) / len(self.dual)
        return np.asarray(np.linalg.inv(prior + information / share), dtype=float)


class _Targets(NamedTuple):
    y: Floats
    censoring: Ints
    working: Floats
    """The normal observations that stand in for y."""
    extra: Floats
    """What each has of variance beyond λ_0."""
    completed: Floats

    @classmethod
    def of(cls, y: Floats, censoring: Ints) -> Self:
        return cls(y, censoring, y, np.zeros(len(y)), y)

    def revised(self, dual: Floats, variance: Floats) -> tuple[Self, float]:
        """The new stand-ins, and the most that one of them moved the fit.

        The other rows predict N(m, s²) for a row, where s² is `variance`. If a censored target
        has mean E and variance h there, its likelihood has slope (E - m)/s² and curvature
        (1 - h/s²)/s² in m, and the stand-in matches both. A target beyond m ± 2.5·s gets as much
        further variance as makes it pull like one at that limit (Huber, 1964).
        """
        mean, deviation = self.working - dual * (variance + self.extra), np.sqrt(variance)
        information = np.ones(len(mean))
        completed, rows = self.y.copy(), np.flatnonzero(self.censoring != EXACT)
        if len(rows):
            completed[rows], hidden = expect_beyond(
                self.y[rows], self.censoring[rows], mean[rows], deviation[rows]
            )
            information[rows] = np.maximum(1 - hidden / variance[rows], 1e-3)
        errors = completed - mean
        trust = 1 / np.maximum(np.abs(errors) / (_HUBER_LIMIT * deviation), 1)
        working, extra = mean + errors / information, variance * (1 / (information * trust) - 1)
        change = float(np.abs(trust * errors - dual * variance).max())
        return self._replace(working=working, extra=extra, completed=completed), change


class _Patch:
    """Rows that are few enough for V to be inverted."""

    def __init__(self, rows: Ints, terms: list[Term], targets: _Targets) -> None:
        self.rows, self.targets = rows, targets
        self.kernels = np.array([np.eye(len(rows)), *(term.kernel(rows) for term in terms)])

    def solve(self, variances: Floats) -> float:
        """Equation (1), and then new stand-ins. Returns how much those changed."""
        size = len(self.rows)
        v = (variances @ self.kernels.reshape(-1, size**2)).reshape(size, size)
        v.flat[:: size + 1] += self.targets.extra
        root, _ = lapack.dtrtri(np.linalg.cholesky(v).T, overwrite_c=True)
        self.inverse = root @ root.T
        self.dual = self.inverse @ self.targets.working
        left_out = np.maximum(1 / self.inverse.diagonal() - self.targets.extra, variances[0])
        self.targets, change = self.targets.revised(self.dual, left_out)
        return change

    def slope_and_curvature(self, variances: Floats) -> tuple[Floats, Floats]:
        """Equation (2)."""
        effects = variances[:, None] * (self.kernels @ self.dual)
        traces = self.kernels.reshape(len(variances), -1) @ self.inverse.ravel()
        slope = effects @ self.dual / _HUBER_VARIANCE - variances * traces
        return slope / 2, effects @ self.inverse @ effects.T / 2


def fit_mixed(
    terms: Mapping[str, Term],
    y: Floats,
    censoring: Ints,
    patches: Sequence[Ints],
    start: MixedFit | None = None,
) -> MixedFit:
    """`patches` are the rows that fix the variances. `start` is a like fit of the same rows."""
    deviations = {READING: READING_DEVIATION} | {name: t.deviation for name, t in terms.items()}
    prior = {name: deviation**2 for name, deviation in deviations.items()}
    known = prior | (start.variances if start else {})
    listed = list(terms.values())
    parts = [_Patch(rows, listed, _Targets.of(y[rows], censoring[rows])) for rows in patches]
    variances = _find_variances(
        parts,
        np.array([known[name] for name in prior]),
        np.array([*prior.values()]),
        np.array([True, *(term.adapts for term in listed)]),
    )
    if np.array_equal(patches[0], np.arange(len(y))):
        dual, targets = parts[0].dual, parts[0].targets
    else:
        first = start.dual if start else np.zeros(len(y))
        dual, targets = _solve_all(listed, variances, _Targets.of(y, censoring), first)

    found = dict(zip(prior, variances.tolist(), strict=True))
    coefficients = {name: found[name] * t.transposed_times(dual) for name, t in terms.items()}
    return MixedFit(
        coefficients=coefficients,
        effects={name: term.times(coefficients[name]) for name, term in terms.items()},
        variances=found,
        completed=targets.completed,
        dual=dual,
        patches=[(part.rows, part.inverse) for part in parts],
    )


def _find_variances(patches: list[_Patch], start: Floats, prior: Floats, adapts: Mask) -> Floats:
    variances, damping, last = start.copy(), np.ones(adapts.sum()), 0.0
    for _ in range(_MOST_ROUNDS):
        change = max(patch.solve(variances) for patch in patches)
        slopes, curvatures = zip(*(p.slope_and_curvature(variances) for p in patches), strict=True)
        slope = (sum(slopes) - np.log(variances / prior) / _PRIOR_SPREAD**2)[adapts]
        curvature = (sum(curvatures) + np.eye(len(prior)) / _PRIOR_SPREAD**2)[adapts][:, adapts]
        step = np.linalg.solve(curvature, slope).clip(-_LONGEST_STEP, _LONGEST_STEP)
        least = np.log(_LEAST_READING_VARIANCE / variances[0])
        if step[0] < least:
            rest = np.linalg.solve(curvature[1:, 1:], slope[1:] - least * curvature[1:, 0])
            step = np.append(least, rest.clip(-_LONGEST_STEP, _LONGEST_STEP))
        # The average information can be too low, and then the steps swing to and fro.
        damping[step * last < -0.5 * last**2] *= 0.6
        last = step = step * damping
        if np.abs(step).max() < _VARIANCE_TOLERANCE:
            if change < _TOLERANCE * len(patches):  # Several patches only fix the variances.
                break
        else:
            variances[adapts] *= np.exp(step)
    else:
        patches[0].solve(variances)
    return variances


def _solve_all(
    terms: list[Term], variances: Floats, targets: _Targets, dual: Floats
) -> tuple[Floats, _Targets]:
    """Equation (1) by conjugate gradients."""
    scaled = [
        (t.values * root, t.columns) for t, root in zip(terms, variances[1:] ** 0.5, strict=True)
    ]
    x = np.hstack([values for values, columns in scaled if columns is None])
    z = side_by_side([(values, columns) for values, columns in scaled if columns is not None])
    transposed, size = z.T, len(dual)
    # Each coefficient's variance given the other rows, as if it had those rows to itself.
    squares = z.data**2
    others = np.bincount(z.indices, squares)[z.indices] - squares
    left_out = variances[0] + (squares / (1 + others / variances[0])).reshape(size, -1).sum(axis=1)

    def solve(targets: _Targets, start: Floats) -> Floats:
        noise = variances[0] + targets.extra
        # The dense terms have the largest eigenvalues, so the preconditioner inverts them exactly.
        weighted = x / noise[:, None]
        core = np.linalg.inv(np.eye(x.shape[1]) + x.T @ weighted)

        def times_v(a: Floats) -> Floats:
            return np.asarray(noise * a + x @ (a @ x) + z @ (transposed @ a))

        def precondition(r: Floats) -> Floats:
            return np.asarray(r / noise - weighted @ (core @ (r @ weighted)))

        v, m = (_Operator((size, size), f, dtype=float) for f in (times_v, precondition))
        return cg(v, targets.working, start, rtol=0, atol=_TOLERANCE / 5 * size**0.5, M=m)[0]

    for _ in range(_MOST_ROUNDS):
        dual = solve(targets, dual)
        targets, change = targets.revised(dual, left_out)
        if change < 2 * _TOLERANCE:
            break
    return dual, targets
