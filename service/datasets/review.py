"""What a draft's records amount to: their blasts, the suspect rows, the site law and the counts."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Any

import numpy as np

from service.core.arrays import Floats, Mask
from service.core.base import Notice
from service.core.errors import Refusal
from service.core.readings import EXACT, NO_STATION, Inputs, Readings, number_labels
from service.core.training.report_builder import Trained
from service.core.training.train import train_site_law
from service.datasets.blasts import group_blasts
from service.datasets.drafts import ENTRY_COLUMNS, Draft
from service.datasets.schemas import Rejection, RowCounts, Suspects
from service.datasets.screening import FINDINGS, flag_rows
from service.db.datasets import Flag
from service.ingest.headers import READINGS
from service.ingest.schemas import Entries, Part
from service.ingest.text import list_lines

_MOST_REJECTIONS_SHOWN = 200
_MOST_SUSPECTS_SHOWN = 1000


@dataclass(frozen=True, slots=True)
class Review:
    blasts: dict[int, int]
    flags: dict[int, Flag]
    """Both by row of the entries."""
    law: Trained | None
    rows: RowCounts
    rejected: list[Rejection]
    suspects: list[Suspects]
    warnings: list[Notice]


def review(draft: Draft) -> Review:
    entries = draft.entries
    rows = [row for row, reason in enumerate(entries.reason) if reason is None]
    design = [feature.name for feature in draft.features if feature.use == "design"]
    blasts, warnings = group_blasts(entries, rows, design)

    def column(values: list[Any], dtype: type = np.float64) -> Any:
        return np.array([values[row] for row in rows], dtype=dtype)

    stations = np.full(len(rows), NO_STATION, dtype=object)
    inputs = Inputs(column(entries.distance_m), column(entries.charge_kg), stations)
    readings = Readings(
        inputs, column(entries.ppv_mm_s), column(entries.censoring, np.intp), blasts
    )
    found = flag_rows(readings, _repeated(draft, rows), _factors(draft.parts[-1]))
    flags = {row: flag for row, flag in zip(rows, found, strict=True) if flag}
    suspects = list(_suspects(entries, flags))
    rejected = _rejections(entries)
    counts = _count(draft, readings)
    try:
        law = train_site_law(readings)
        warnings += law.report.warnings
    except Refusal as refusal:
        law = None
        warnings.append(Notice(code="no_site_law", message=f"No site law was fitted. {refusal}"))
    return Review(
        blasts=dict(zip(rows, blasts.tolist(), strict=True)),
        flags=flags,
        law=law,
        rows=counts,
        rejected=rejected,
        suspects=[s.model_copy(update={"lines": s.lines[:_MOST_SUSPECTS_SHOWN]}) for s in suspects],
        warnings=[*_row_warnings(draft, counts, suspects), *draft.upload_warnings, *warnings],
    )


def record_columns(draft: Draft, found: Review) -> dict[str, Iterable[Any]]:
    """The draft's rows as the records table holds them, each column to be read once."""
    entries, rows = draft.entries, range(len(draft.entries.line))
    features = entries.features.values()
    return {name: getattr(entries, name) for name in ENTRY_COLUMNS} | {
        "number": rows,
        "status": (
            "rejected" if reason else "used" if censoring == EXACT else "censored"
            for reason, censoring in zip(entries.reason, entries.censoring, strict=True)
        ),
        "blast": map(found.blasts.get, rows),
        "flag": map(found.flags.get, rows),
        "features": zip(*features, strict=True) if features else [()] * len(rows),
    }


def _repeated(draft: Draft, rows: list[int]) -> Mask:
    entries = draft.entries
    compared = [getattr(entries, name) for name in ENTRY_COLUMNS if name not in ("part", "line")]
    # A serial number, which is an `other` input, differs even between copies.
    compared += [entries.features[f.name] for f in draft.features if f.use != "other"]
    records = list(zip(*compared, strict=True))
    numbers = number_labels(records[row] for row in rows)
    repeated = np.ones(len(rows), dtype=bool)
    repeated[np.unique(numbers, return_index=True)[1]] = False
    # Two seismographs that both failed to trigger are no copy of each other.
    return repeated & np.equal([entries.censoring[row] for row in rows], EXACT)


def _factors(part: Part) -> Floats:
    factors = {column.name: column.factor for column in part.columns}
    return np.array([factors[name] for name in READINGS])


def _suspects(entries: Entries, flags: dict[int, Flag]) -> Iterator[Suspects]:
    for flag in FINDINGS:
        rows = (row for row, found in flags.items() if found == flag)
        for part, group in groupby(rows, entries.part.__getitem__):
            yield Suspects(flag=flag, part=part, lines=[entries.line[row] for row in group])


def _rejections(entries: Entries) -> list[Rejection]:
    rows = zip(entries.part, entries.line, entries.reason, strict=True)
    found = (
        Rejection(part=part, line=line, reason=reason) for part, line, reason in rows if reason
    )
    return list(islice(found, _MOST_REJECTIONS_SHOWN))


def _count(draft: Draft, readings: Readings) -> RowCounts:
    received, used = len(draft.entries.line), int(readings.exact.sum())
    return RowCounts(
        received=received,
        used=used,
        censored=len(readings) - used,
        rejected=received - len(readings),
        excluded=sum(len(exclusion.lines) for exclusion in draft.exclusions),
    )


def _row_warnings(draft: Draft, counts: RowCounts, suspects: list[Suspects]) -> Iterator[Notice]:
    if draft.simulated:
        message = "These records are simulated. Do not design a real blast from them."
        yield Notice(code="simulated_data", message=message)
    if unusable := counts.rejected - counts.excluded:
        message = f"{unusable:,} of {counts.received:,} rows cannot be used. `rejected` says why."
        yield Notice(code="rows_rejected", message=message)
    for suspect in suspects:
        part = f" of part {suspect.part}" if len(draft.parts) > 1 else ""
        message = (
            f"Rows that {FINDINGS[suspect.flag]} were kept ({len(suspect.lines):,}, on "
            f'{list_lines(suspect.lines)}{part}). If they are wrong, POST {{"flags": '
            f'["{suspect.flag}"], "reason": …}} to /datasets/{{dataset_id}}/exclusions.'
        )
        yield Notice(code=f"{suspect.flag}_rows", message=message)
