"""Fits the anchor: how this site departs from a typical law, with every departure shrunk."""

from dataclasses import dataclass, replace

import numpy as np

from service.core.arrays import Floats
from service.core.models.anchor import Anchor
from service.core.models.design_matrix import DesignMatrix
from service.core.models.forecast import DEFAULT_CONFIDENCE, StudentT
from service.core.models.laws import Law
from service.core.models.site_law import TYPICAL_SLOPE
from service.core.readings import EXACT, Readings
from service.core.stats.mixed import MixedFit, Term, fit_mixed

LEAST_CHARGE_EXPONENT = 0.2
# Prior deviations: of the charge exponent around b/2, and of all further inputs' joint effect.
_CHARGE_DEVIATION = 0.15
_INPUTS_DEVIATION = 0.2


@dataclass(frozen=True)
class SiteEffects:
    anchor: Anchor
    fit: MixedFit


def fit_site_effects(
    readings: Readings,
    law: Law,
    inputs: Floats | None = None,
    least_charge_exponent: float = LEAST_CHARGE_EXPONENT,
) -> SiteEffects:
    """Fit the anchor, beside a linear term (`inputs`) in any standardised further inputs."""
    design = DesignMatrix.of(readings.inputs, slope_held=bool(law.held))
    terms = design.terms(design.ln_d, design.row)
    if inputs is not None:
        terms["inputs"] = Term(inputs, _INPUTS_DEVIATION / np.sqrt(inputs.shape[1]))
    ln_w = np.log(readings.inputs.charge_kg)
    charge = (ln_w - ln_w.mean())[:, None]
    y = np.log(readings.ppv_mm_s) + TYPICAL_SLOPE * design.ln_d

    def solve(terms: dict[str, Term], exponent: float) -> MixedFit:
        return fit_mixed(terms, y - exponent * charge[:, 0], readings.censoring, readings.blast)

    exponent = TYPICAL_SLOPE / 2
    if design.slope_held:
        fit = solve(terms, exponent)
    else:
        # Square-root scaling ties the charge exponent to half the slope; `charge` loosens the tie.
        tied = replace(terms["slope"], columns=terms["slope"].columns + charge / 2)
        loose = Term(charge, _CHARGE_DEVIATION, adapts=False)
        fit = solve(terms | {"slope": tied, "charge": loose}, exponent)
        exponent += fit.coefficients("slope")[0] / 2 + fit.coefficients("charge")[0]
        if exponent < least_charge_exponent:
            exponent = least_charge_exponent
            fit = solve(terms, exponent)

    knots, levels, station_variance = _tabulate(design, fit, readings)
    anchor = Anchor(
        charge_exponent=exponent,
        distance_exponent=law.distance_exponent,
        stations=design.stations,
        knots=knots,
        levels=levels + (law.distance_exponent - TYPICAL_SLOPE) * knots - exponent * ln_w.mean(),
        station_variance=station_variance,
        measured=design.measured[1:],
    )
    return SiteEffects(anchor.falling(), fit)


def _tabulate(
    design: DesignMatrix, fit: MixedFit, readings: Readings
) -> tuple[Floats, Floats, float]:
    """Each row's knots, its departure from the typical slope there, and the stations' variance.

    Station terms can carry whole bands of distance, so what is left without them would mislead
    about an unknown place. Its curve is fitted apart, and a station follows that curve too once
    it leaves its own readings.
    """
    fitted = fit.predict(design.terms(design.ln_d, design.row))
    pooled = fit
    if design.stations:
        exact = np.full(len(readings), EXACT)
        common = design.common_terms(design.ln_d)
        pooled = fit_mixed(common, fitted + fit.residuals, exact, readings.blast)

    def anywhere(ln_d: Floats) -> Floats:
        return pooled.predict(design.common_terms(ln_d))

    rows = len(design.homes)
    knots = np.sort(np.hstack([np.tile(design.knots, (rows, 1)), design.spans]))
    ln_d, row = knots.ravel(), np.repeat(np.arange(rows), knots.shape[1])
    near = np.clip(ln_d, *design.spans[row].T)
    levels = anywhere(ln_d) + (row > 0) * (fit.predict(design.terms(near, row)) - anywhere(near))

    variance = 0.0
    if count := len(design.stations):
        spread = float(np.mean(np.square(fitted - anywhere(design.ln_d))))
        variance = max(spread, fit.variances["station"]) * _allowance_for_few(count)
    return knots, levels.reshape(knots.shape), variance


def _allowance_for_few(stations: int) -> float:
    """A few stations fix neither their variance nor the line through them."""
    few, many = (StudentT(n).quantile(DEFAULT_CONFIDENCE) for n in (max(stations - 1, 3), 1e6))
    return (1 + 2 / (stations + 1)) * (few / many) ** 2
