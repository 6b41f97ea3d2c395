"""Fits the anchor: how this site departs from a typical law, with every departure shrunk.

    ln PPV = level - (1.6 + slope)·ln D + (0.8 + slope/2 + charge)·ln W + bends(ln D)
             + station + (within + station's slope)·(ln D - its mean at the station)
             + drift + ground + inputs + blast + error

The terms and their prior deviations are in `design_matrix`, `drift` and `ground`, and
`stats.mixed` fits them. The result is tabulated by station and distance for the next blast.
"""

from dataclasses import dataclass, replace

import numpy as np

from service.core.arrays import Floats
from service.core.models.anchor import Anchor
from service.core.models.design_matrix import DEVIATIONS, DesignMatrix
from service.core.models.forecast import DEFAULT_CONFIDENCE, StudentT
from service.core.models.site_law import TYPICAL_SLOPE
from service.core.readings import Readings
from service.core.stats.mixed import READING, MixedFit, fit_mixed
from service.core.stats.terms import Term

LEAST_CHARGE_EXPONENT = 0.2
# Prior deviations: of the charge exponent around b/2, and of all further inputs' joint effect.
_CHARGE_DEVIATION = 0.15
_INPUTS_DEVIATION = 0.2


@dataclass(frozen=True)
class SiteEffects:
    anchor: Anchor
    design: DesignMatrix
    fit: MixedFit
    inputs: Term | None

    @property
    def residuals(self) -> Floats:
        """What is left for a learner: all that the model does not carry over to another blast."""
        fit = self.fit
        return fit.completed - sum(fit.effects.values()) + fit.effects["blast"]

    @property
    def blast_share(self) -> float:
        """The share of the residuals' variance that the readings of a blast have in common."""
        shared = self.fit.variances["blast"]
        return shared / (shared + self.fit.variances[READING])

    def hindsight(self, readings: Readings) -> Floats:
        """What to add to the anchor's ln PPV, which is for the next blast, for each earlier one."""
        row, drift = self.anchor.station_rows(readings.inputs.station), self.design.drift
        now = drift.level(self.fit, np.arange(len(self.anchor.stations) + 1))
        return drift.level(self.fit, row, readings.blast) - now[row]


def fit_site_effects(
    design: DesignMatrix,
    x: Floats | None = None,
    start: MixedFit | None = None,
    least_charge_exponent: float = LEAST_CHARGE_EXPONENT,
) -> SiteEffects:
    """Fit the anchor, beside a linear term in any standardised further inputs `x`."""
    readings, terms, inputs = design.readings, dict(design.terms), None
    if x is not None:
        terms["inputs"] = inputs = Term(x, _INPUTS_DEVIATION / np.sqrt(x.shape[1]))
    ln_w = np.log(readings.inputs.charge_kg)
    charge = (ln_w - ln_w.mean())[:, None]
    y = np.log(readings.ppv_mm_s) + TYPICAL_SLOPE * design.ln_d
    middle = float(np.median(y))

    def solve(terms: dict[str, Term], exponent: float, start: MixedFit | None) -> MixedFit:
        target = y - middle - exponent * charge[:, 0]
        return fit_mixed(terms, target, readings.censoring, design.patches, start)

    exponent = TYPICAL_SLOPE / 2
    if design.slope_held:
        fit = solve(terms, exponent, start)
    else:
        # Square-root scaling ties the charge exponent to half the slope; `charge` loosens the tie.
        tied = replace(terms["slope"], values=terms["slope"].values + charge / 2)
        loose = Term(charge, _CHARGE_DEVIATION, adapts=False)
        fit = solve(terms | {"slope": tied, "charge": loose}, exponent, start)
        exponent += fit.coefficients["slope"][0] / 2 + fit.coefficients["charge"][0]
        if exponent < least_charge_exponent:
            exponent = least_charge_exponent
            fit = solve(terms, exponent, fit)

    anchor = _tabulate(design, fit, exponent, middle - exponent * ln_w.mean())
    return SiteEffects(anchor.falling(), design, fit, inputs)


def _tabulate(design: DesignMatrix, fit: MixedFit, exponent: float, offset: float) -> Anchor:
    """The fit as a table for the next blast. `offset` is what its targets had taken off them.

    Station terms can carry whole bands of distance, so what is left without them would mislead
    about an unknown place. Its curve is fitted apart, and a station follows that curve too once
    it leaves its own readings.
    """
    rows = np.arange(len(design.stations) + 1)
    knots = np.sort(np.hstack([np.tile(design.knots, (len(rows), 1)), design.spans]))
    ln_d, row = knots.ravel(), rows.repeat(knots.shape[1])
    near = np.clip(ln_d, *design.spans[row].T)
    of_ground = design.ground.effect(fit) if design.ground else np.zeros(len(design.row))
    usual = design.mean_by_row(of_ground) * (rows > 0)
    own = fit.predict(design.curve_terms(near, row)) + usual[row]

    lasting = fit.predict(design.curve_terms(design.ln_d, design.row))
    anywhere = _common_curve(design, fit, lasting + of_ground)
    levels = np.interp(ln_d, design.knots, anywhere)
    levels += (row > 0) * (own - np.interp(near, design.knots, anywhere))
    levels = levels.reshape(knots.shape) + design.drift.level(fit, rows)[:, None]

    variance, ground = 0.0, None
    if count := len(design.stations):
        apart = lasting + of_ground - np.interp(design.ln_d, design.knots, anywhere)
        spread = max(float(np.mean(apart**2)), fit.variances["station"])
        variance = _allow_for_few(spread + design.drift.station_variance(fit), count)
    if design.ground:
        placed = np.interp(knots[0], design.knots, _common_curve(design, fit, lasting) - anywhere)
        knots, levels = np.vstack([knots, knots[0]]), np.vstack([levels, levels[0] + placed])
        ground = design.ground.map(fit, design.row, np.exp(design.ln_d))
    slope = design.law.distance_exponent
    return Anchor(
        charge_exponent=exponent,
        distance_exponent=slope,
        stations=design.stations,
        knots=knots,
        levels=levels + offset + (slope - TYPICAL_SLOPE) * knots,
        station_variance=variance,
        measured=design.measured[1:],
        ground=ground,
    )


def _common_curve(design: DesignMatrix, fit: MixedFit, effects: Floats) -> Floats:
    """At the knots, the common terms' curve after it has taken up what it can of `effects`."""
    terms, at_knots = design.common_terms(design.ln_d), design.common_terms(design.knots)
    x, knots = (
        np.hstack([term.deviation * term.values for term in each.values()])
        for each in (terms, at_knots)
    )
    left = effects - fit.predict(terms)
    noise = left.var() + fit.variances[READING]
    taken = np.linalg.solve(x.T @ x + noise * np.eye(x.shape[1]), left @ x)
    return np.asarray(fit.predict(at_knots) + knots @ taken)


def _allow_for_few(variance: float, stations: int) -> float:
    """A few stations fix neither their variance nor the line through them.

    If they happen to agree, the prior variance still counts as two stations more.
    """
    variance = max(
        variance, (stations * variance + 2 * DEVIATIONS["station"] ** 2) / (stations + 2)
    )
    few, many = (StudentT(n).quantile(DEFAULT_CONFIDENCE) for n in (max(stations - 1, 3), 1e6))
    return variance * (1 + 2 / (stations + 1)) * (few / many) ** 2
