"""Fits the anchor: how this site departs from a typical law, with every departure shrunk."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from service.core.arrays import Floats, Ints
from service.core.models.anchor import Anchor
from service.core.models.forecast import DEFAULT_CONFIDENCE, StudentT
from service.core.models.laws import Law
from service.core.models.mixed import Matrix, MixedFit, Term, fit_mixed, indicators
from service.core.models.site_law import TYPICAL_SLOPE
from service.core.readings import NO_STATION, Readings

MAX_STATIONS = 400
LEAST_CHARGE_EXPONENT = 0.2

# Prior deviations, in ln PPV or in exponents. See docs/methods.md.
PRIOR = {
    "level": 30.0,
    "slope": 0.5,
    "charge": 0.15,
    "bend": 0.1,
    "station": 0.25,
    "station_slope": 0.15,
    "within_stations": 0.2,
    "inputs": 0.2,
}
_FIXED_PRIORS = {"level", "slope", "charge"}
_KNOT_QUANTILES = np.linspace(0, 1, 8)
# How far in ln D past its own readings a station's slope is followed.
_STATION_REACH = 0.3


@dataclass(frozen=True)
class SiteEffects:
    anchor: Anchor
    fit: MixedFit


@dataclass(frozen=True)
class _Geometry:
    """Builds the terms that depend on distance and station, for readings and for knots alike."""

    stations: list[str]
    knots: Floats
    centre: float
    homes: Floats
    """Each row's mean ln D. Row 0 stands for unknown stations."""
    spans: Floats
    """The (low, high) ln D within which a row has a slope of its own."""
    slope_held: bool

    def terms(self, ln_d: Floats, row: Ints) -> dict[str, Term]:
        count = len(self.homes)
        columns: dict[str, Matrix] = {
            "level": np.ones((len(ln_d), 1)),
            "station": indicators(row, count)[:, 1:],
        }
        if not self.slope_held:
            from_home = (np.clip(ln_d, *self.spans[row].T) - self.homes[row]) * (row > 0)
            columns |= {
                "slope": self.centre - ln_d[:, None],
                "bend": np.abs(ln_d[:, None] - self.knots[1:-1]) / 2,
                # PPV may fall at one rate from station to station and another at a given station.
                "within_stations": from_home[:, None][:, : count - 1],
                "station_slope": indicators(row, count, from_home)[:, 1:],
            }
        return {name: _term(name, matrix) for name, matrix in columns.items() if matrix.shape[1]}


def _term(name: str, columns: Matrix) -> Term:
    return Term(columns, PRIOR[name], adapts=name not in _FIXED_PRIORS)


def fit_site_effects(
    readings: Readings,
    law: Law,
    inputs: Floats | None = None,
    least_charge_exponent: float = LEAST_CHARGE_EXPONENT,
) -> SiteEffects:
    """Fit the anchor, beside a linear term (`inputs`) in any standardised further inputs."""
    ln_d = np.log(readings.inputs.distance_m)
    geometry, row = _survey(readings, ln_d, slope_held=bool(law.held))
    terms = geometry.terms(ln_d, row)
    if inputs is not None and inputs.size:
        # The prior is on the inputs' joint effect, so that offering more does not loosen it.
        terms["inputs"] = Term(inputs, PRIOR["inputs"] / np.sqrt(inputs.shape[1]))
    ln_w = np.log(readings.inputs.charge_kg)
    charge = (ln_w - ln_w.mean())[:, None]
    y = np.log(readings.ppv_mm_s) + TYPICAL_SLOPE * ln_d

    def solve(terms: dict[str, Term], exponent: float) -> MixedFit:
        return fit_mixed(terms, y - exponent * charge[:, 0], readings.censoring, readings.blast)

    exponent = TYPICAL_SLOPE / 2
    if geometry.slope_held:
        fit = solve(terms, exponent)
    else:
        # Square-root scaling ties the charge exponent to half the slope; `charge` loosens the tie.
        tied = _term("slope", terms["slope"].columns + charge / 2)
        fit = solve(terms | {"slope": tied, "charge": _term("charge", charge)}, exponent)
        exponent += fit.coefficients("slope")[0] / 2 + fit.coefficients("charge")[0]
        if exponent < least_charge_exponent:
            exponent = least_charge_exponent
            fit = solve(terms, exponent)
    return SiteEffects(_tabulate(geometry, fit, law, exponent, ln_w.mean()), fit)


def _survey(readings: Readings, ln_d: Floats, slope_held: bool) -> tuple[_Geometry, Ints]:
    names = readings.inputs.station.tolist()
    counts = Counter(sorted(name for name in names if name != NO_STATION))
    stations = sorted(name for name, _ in counts.most_common(MAX_STATIONS))
    rows = {name: row for row, name in enumerate(stations, start=1)}
    row = np.array([rows.get(name, 0) for name in names], dtype=np.intp)
    homes = np.bincount(row, ln_d) / np.maximum(np.bincount(row), 1)
    knots = np.unique(np.quantile(ln_d, _KNOT_QUANTILES).round(6))
    nearest, farthest = np.full_like(homes, knots[-1]), np.full_like(homes, knots[0])
    np.minimum.at(nearest, row, ln_d - _STATION_REACH)
    np.maximum.at(farthest, row, ln_d + _STATION_REACH)
    spans = np.column_stack([nearest, farthest]).clip(knots[0], knots[-1])
    return _Geometry(stations, knots, ln_d.mean(), homes, spans, slope_held), row


def _tabulate(
    geometry: _Geometry, fit: MixedFit, law: Law, exponent: float, mean_ln_w: float
) -> Anchor:
    rows = len(geometry.homes)
    knots = np.sort(np.hstack([np.tile(geometry.knots, (rows, 1)), geometry.spans]))
    terms = geometry.terms(knots.ravel(), np.repeat(np.arange(rows), knots.shape[1]))
    departure = sum(term.columns @ fit.coefficients(name) for name, term in terms.items())
    levels = np.reshape(departure, knots.shape) + (law.distance_exponent - TYPICAL_SLOPE) * knots
    return Anchor(
        charge_exponent=exponent,
        distance_exponent=law.distance_exponent,
        stations=geometry.stations,
        knots=knots,
        levels=levels - exponent * mean_ln_w,
        station_variance=_new_station_variance(fit, len(geometry.stations)),
    ).falling()


def _new_station_variance(fit: MixedFit, stations: int) -> float:
    """The stations' variance, widened because a few stations fix neither it nor their mean."""
    if not stations:
        return 0.0
    few, many = (StudentT(n).quantile(DEFAULT_CONFIDENCE) for n in (stations + 1, 1e6))
    return fit.variances["station"] * (1 + 1 / stations) * (few / many) ** 2
