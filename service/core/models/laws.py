"""Empirical laws, fitted by least squares on the logarithms of physical values."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from service.core.arrays import Floats, Ints, StoredFloats, dot_rows
from service.core.base import Record
from service.core.errors import Refusal
from service.core.models.forecast import Forecast, StudentT, bounded_exp
from service.core.readings import Inputs, Readings
from service.core.stats.censoring import Regression, regress
from service.core.stats.clustering import cluster

# Every law's ln PPV is a weighted sum of these terms.
ONE, LN_D, LN_W, D_KM = np.eye(4)


def terms(inputs: Inputs) -> Floats:
    """The (4, rows) values of the terms."""
    distance = inputs.distance_m
    return np.array([distance**0, np.log(distance), np.log(inputs.charge_kg), distance / 1000])


@dataclass(frozen=True)
class Form:
    formula: str
    exponents: dict[str, Floats]
    """What each constant besides k multiplies."""


FORMS = {
    "usbm": Form("PPV = k·(D/√W)^-b", {"b": LN_W / 2 - LN_D}),
    "ambraseys-hendron": Form("PPV = k·(D/W^(1/3))^-b", {"b": LN_W / 3 - LN_D}),
    "indian-standard": Form("PPV = k·(W/D^(2/3))^b", {"b": LN_W - LN_D * 2 / 3}),
    "langefors-kihlstrom": Form("PPV = k·(W/D^(3/2))^b", {"b": LN_W - LN_D * 3 / 2}),
    "general": Form("PPV = k·W^a·D^-b", {"a": LN_W, "b": -LN_D}),
    "ghosh-daemen": Form(
        "PPV = k·(D/√W)^-b·e^(-alpha·D/1000)", {"b": LN_W / 2 - LN_D, "alpha": -D_KM}
    ),
}


class Law(Record):
    """A fitted law. Its bound is the one-sided t prediction bound of the regression."""

    kind: Literal["law"] = "law"
    form: str
    constants: dict[str, float]
    """Those of the formula, for mm/s, m and kg."""
    held: list[str]
    """The constants that were set rather than fitted."""
    weights: StoredFloats
    """Of the terms 1, ln D, ln W and D in km."""
    covariance: StoredFloats
    scatter: float
    freedom: float

    @property
    def distance_exponent(self) -> float:
        return -float(self.weights[1])

    @property
    def charge_exponent(self) -> float:
        return float(self.weights[2])

    def log_median(self, inputs: Inputs) -> Floats:
        return dot_rows(terms(inputs).T, self.weights)

    def median(self, inputs: Inputs) -> Floats:
        return bounded_exp(self.log_median(inputs))

    def forecast(self, inputs: Inputs) -> Forecast:
        x = terms(inputs)
        line_variance = np.abs((dot_rows(x.T, self.covariance).T * x).sum(axis=0))
        return Forecast(
            median=bounded_exp(dot_rows(x.T, self.weights)),
            scale=np.sqrt(self.scatter**2 + line_variance),
            distribution=StudentT(self.freedom),
            method="one-sided t prediction bound of the regression",
            law_scatter=self.scatter,
        )

    def is_monotone(self, confidence: float) -> bool:
        """Whether the bound falls with distance and rises with charge, however far from the data.

        Along any term, the bound's slope differs from the line's by at most t standard errors.
        """
        margin = StudentT(self.freedom).quantile(confidence) * np.sqrt(self.covariance.diagonal())
        falls = self.distance_exponent > margin[1] and -self.weights[3] >= margin[3]
        return bool(falls and self.charge_exponent > margin[2])


def fit_law(
    readings: Readings,
    form: str,
    held: dict[str, float] | None = None,
    least_scatter: float = 0.0,
    *,
    clustered: bool = False,
) -> Law:
    """Fit the constants of `form`, except those that are `held`.

    `clustered` keeps the line, and lets the bound allow for what a blast's readings share.
    """
    held = held or {}
    exponents = FORMS[form].exponents
    free = {name: term for name, term in exponents.items() if name not in held}
    basis = np.array([ONE, *free.values()])
    given = sum((value * exponents[name] for name, value in held.items()), start=0 * ONE)
    values = terms(readings.inputs)
    x = (basis @ values).T
    _require_identified(form, x[readings.exact])

    fit = regress(x, np.log(readings.ppv_mm_s) - given @ values, readings.censoring, least_scatter)
    log_k, *fitted = fit.coefficients.tolist()
    constants = dict(zip(free, fitted, strict=True)) | held
    if constants.get("alpha", 0) < 0:  # The ground cannot add energy.
        return fit_law(readings, form, held | {"alpha": 0.0}, least_scatter, clustered=clustered)
    covariance, freedom = fit.covariance, float(max(int(readings.exact.sum()) - len(basis), 1))
    if clustered and readings.blast_count < len(readings):
        covariance, freedom = _clustered(x, fit, readings.blast, freedom, least_scatter)
    return Law(
        form=form,
        constants={"k": float(bounded_exp(np.array(log_k))), **constants},
        held=list(held),
        weights=given + fit.coefficients @ basis,
        covariance=basis.T @ covariance @ basis,
        scatter=fit.scatter,
        freedom=freedom,
    )


def _clustered(
    x: Floats, fit: Regression, blast: Ints, freedom: float, least_scatter: float
) -> tuple[Floats, float]:
    """The covariance and degrees of freedom of a bound that is never below the ordinary one."""
    residuals = fit.completed - x @ fit.coefficients
    found = cluster(x, residuals, blast)
    seen = fit.scatter**2 if fit.scatter > least_scatter else float(np.mean(residuals**2))
    values, vectors = np.linalg.eigh(seen * found.covariance - fit.covariance)
    covariance = fit.covariance + (vectors * np.maximum(values, 0)) @ vectors.T
    # The scatter stays the spreadsheet's, so what that misses goes to the intercept.
    covariance[0, 0] += max(seen * found.variance - fit.scatter**2, 0)
    return covariance, min(found.freedom, freedom)


def _require_identified(form: str, x: Floats) -> None:
    rows, constants = x.shape
    needed = constants + 1 if constants > 1 else 1
    if rows < needed:
        raise Refusal(
            "too_few_readings",
            f"The {form} law needs at least {needed} uncensored reading(s), and there are {rows}.",
        )
    if np.linalg.matrix_rank(x, rtol=1e-9) < constants:
        raise Refusal(
            "no_variation",
            f"Distance and charge do not vary enough to fix the constants of {FORMS[form].formula}."
            " Add readings at other distances and charges, or use `auto`.",
        )
