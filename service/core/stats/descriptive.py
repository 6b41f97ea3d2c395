"""Descriptive statistics of a site's readings, as the two papers tabulate them."""

import numpy as np

from service.core.arrays import Floats
from service.core.base import Record
from service.core.readings import Readings

_FEWEST_PAIRS = 3
_ROUNDING = 1e-9


class Histogram(Record):
    edges: list[float]
    """One more than there are counts. Only the last bin includes its upper edge."""
    counts: list[int]


class ColumnStatistics(Record):
    """In the unit that the column's name gives."""

    count: int
    missing: int
    minimum: float
    maximum: float
    mean: float
    median: float
    standard_deviation: float | None
    """Of the sample. Null for a single value."""
    histogram: Histogram


class Correlations(Record):
    """Pearson's r over the readings that have both values."""

    names: list[str]
    matrix: list[list[float | None]]
    """Null where a column does not vary or fewer than three readings have both."""


class CosineAmplitude(Record):
    """Σxy / √(Σx²·Σy²) between an input and PPV."""

    value: float
    if_unrelated: float
    """What the same numbers give on average when paired at random. It is high for any positive
    input, so only the difference says anything. A model's `importance` is the better guide."""


class Statistics(Record):
    readings: int
    censored: int
    """Their inputs are counted. Their PPV is not, as it was not measured."""
    columns: dict[str, ColumnStatistics]
    correlations: Correlations
    cosine_amplitude: dict[str, CosineAmplitude]


def describe_readings(readings: Readings) -> Statistics:
    inputs = readings.inputs.columns()
    ppv_mm_s = np.where(readings.exact, readings.ppv_mm_s, np.nan)
    every = inputs | {"ppv_mm_s": ppv_mm_s}
    columns = {name: values for name, values in every.items() if not np.isnan(values).all()}
    amplitudes = {name: _cosine_amplitude(values, ppv_mm_s) for name, values in inputs.items()}
    matrix = _correlations(np.column_stack(list(columns.values())))
    return Statistics(
        readings=len(readings),
        censored=int((~readings.exact).sum()),
        columns={name: _describe(values) for name, values in columns.items()},
        correlations=Correlations(
            names=list(columns),
            matrix=[[None if np.isnan(r) else r for r in row] for row in matrix.tolist()],
        ),
        cosine_amplitude={name: found for name, found in amplitudes.items() if found},
    )


def _describe(column: Floats) -> ColumnStatistics:
    values = column[~np.isnan(column)]
    low, high = values.min(), values.max()
    # Sturges' rule. Values that differ only by rounding share one bin.
    bins = int(np.ceil(np.log2(len(values)))) + 1 if high - low > _ROUNDING * abs(high) else 1
    counts, edges = np.histogram(values, np.linspace(low, high, bins + 1))
    return ColumnStatistics(
        count=len(values),
        missing=len(column) - len(values),
        minimum=low,
        maximum=high,
        mean=values.mean(),
        median=np.median(values),
        standard_deviation=values.std(ddof=1) if len(values) > 1 else None,
        histogram=Histogram(edges=edges.tolist(), counts=counts.tolist()),
    )


def _correlations(table: Floats) -> Floats:
    """All pairs at once: entry (i, j) of each product sums over the rows that have both."""
    present = (~np.isnan(table)).astype(np.float64)
    centred = np.nan_to_num(table - np.nanmedian(table, axis=0))
    pairs, sums, squares = (values.T @ present for values in (present, centred, centred**2))
    with np.errstate(divide="ignore", invalid="ignore"):
        variation = squares - sums**2 / pairs
        r = (centred.T @ centred - sums * sums.T / pairs) / np.sqrt(variation * variation.T)
    varies = variation > _ROUNDING * squares
    return np.where(varies & varies.T & (pairs >= _FEWEST_PAIRS), np.clip(r, -1, 1), np.nan)


def _cosine_amplitude(values: Floats, ppv_mm_s: Floats) -> CosineAmplitude | None:
    both = ~np.isnan(values + ppv_mm_s)
    x, y = values[both], ppv_mm_s[both]
    if not (norm := np.sqrt((x @ x) * (y @ y))):
        return None
    return CosineAmplitude(value=x @ y / norm, if_unrelated=x.sum() * y.mean() / norm)
