"""Rows of minima, maxima, means, deviations or totals that nobody labelled.

Such a row holds one statistic of the readings beside it in every column of distance, charge or PPV.
A true reading does not: the nearest station, for one, does not record the lowest PPV.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from service.core.arrays import Floats
from service.ingest.cells import read_value
from service.ingest.headers import headers_called
from service.ingest.table_reader import TableReader

_LONGEST_BLOCK = 12
_FEWEST_SUMMARISED = 3
_WIDEST_ROUNDING = 0.05
_STATISTICS: tuple[Callable[[Floats], Any], ...] = (
    *(np.min, np.max, np.mean, np.median, np.sum, np.ptp, len),
    *(np.std, lambda values: np.std(values, ddof=1), lambda values: np.var(values, ddof=1)),
    *(lambda values: np.percentile(values, 25), lambda values: np.percentile(values, 75)),
)


def without_summaries(reader: TableReader) -> TableReader:
    """The same reader if the table has none."""
    table = reader.table
    values = _exact_readings(reader)
    if values.shape[1] < 2:
        return reader
    found = {row for body, run in _unlabelled_runs(reader) for row in _matching(values, body, run)}
    rest = [row for row in range(len(values)) if row not in found]
    for rows in (rest, rest[::-1]):
        found.update(_closing_block(reader, values, rows))
    if not found:
        return reader
    kept = [row for row in range(len(values)) if row not in found]
    summary = sorted([*table.skipped.get("summary", ()), *(table.lines[row] for row in found)])
    shorter = replace(
        table,
        lines=[table.lines[row] for row in kept],
        rows=[table.rows[row] for row in kept],
        skipped=table.skipped | {"summary": summary},
    )
    return TableReader(shorter, reader.hints)


def _exact_readings(reader: TableReader) -> Floats:
    """Rows by columns, with NaN for what a spreadsheet's functions would pass over."""
    headers = reader.table.headers
    names = (name for name in reader.hints.columns.values() if isinstance(name, str))
    named = {header.index for name in names for header in headers_called(headers, name)}
    columns = []
    for header in headers:
        if header.meaning.use == "reading" or (
            header.index in named and header.meaning.use != "label"
        ):
            column = reader.numbers(header)
            exact = {c: v.number for c, v in column.values.items() if not v.censoring}
            columns.append(list(map(exact.get, column.cells)))
    values = np.array(columns, dtype=float).reshape(len(columns), len(reader.table.rows)).T
    return np.where(np.abs(values) < 1e12, values, np.nan)


def _unlabelled_runs(reader: TableReader) -> Iterator[tuple[list[int], list[int]]]:
    """Rows with no blast, station or date within a table that has them, each after its section."""
    names = ("blast_id", "station", "date")
    labels = [reader.cells[h.index] for h in reader.table.headers if h.meaning.name in names]
    section: list[int] = []
    for is_labelled, run in groupby(enumerate(map(any, zip(*labels, strict=True))), lambda p: p[1]):
        rows = [row for row, _ in run]
        if is_labelled:
            section = rows
        elif len(section) >= _FEWEST_SUMMARISED and len(rows) <= _LONGEST_BLOCK:
            yield section, rows


def _closing_block(reader: TableReader, values: Floats, rows: list[int]) -> list[int]:
    """The summaries among the last of `rows`. One with a word in it counts only beside another."""
    start = max(len(rows) - _LONGEST_BLOCK, _FEWEST_SUMMARISED)
    for split in range(start, len(rows)):
        words = sum(read_value(cell).kind == "text" for cell in reader.table.rows[rows[split]])
        if words < 2 and _matching(values, rows[:split], rows[split : split + 1]):
            found = _matching(values, rows[:split], rows[split:])
            if len(found) + ("summary" in reader.table.skipped) > words:
                return found
    return []


def _matching(values: Floats, body: list[int], candidates: list[int]) -> list[int]:
    """The candidates that hold one statistic of the body throughout, and copy no row of it."""
    readings = values[body]
    columns = [column[~np.isnan(column)] for column in readings.T]
    varying = np.array([len(c) >= _FEWEST_SUMMARISED and np.ptp(c) > 0 for c in columns])

    def holds(row: Floats, statistic: Callable[[Floats], Any]) -> bool:
        pairs = zip(row.tolist(), columns, strict=True)
        return all(_rounds_to(statistic(c), v) for v, c in pairs if v == v and len(c) > 1)

    return [
        index
        for index, row in zip(candidates, values[candidates], strict=True)
        if (varying & ~np.isnan(row)).sum() >= 2
        and any(holds(row, statistic) for statistic in _STATISTICS)
        and not (readings == row).all(axis=1).any()
    ]


def _rounds_to(exact: float, shown: float) -> bool:
    decimals = len(f"{shown:.8f}".rstrip("0").partition(".")[2])
    rounding = min(0.5 * 10.0**-decimals, _WIDEST_ROUNDING * abs(shown))
    return abs(exact - shown) <= rounding + 1e-3 * abs(shown) + 1e-9
