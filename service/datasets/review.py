"""What a draft's records amount to: their blasts, the suspect rows, the site law and the counts."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import compress, count, islice
from operator import itemgetter

import numpy as np

from service.core.arrays import Floats, Ints, Mask
from service.core.base import Notice
from service.core.errors import Refusal
from service.core.readings import EXACT, Readings, number_labels
from service.core.training.report_builder import Trained
from service.core.training.train import train_site_law
from service.datasets.drafts import Draft
from service.datasets.lineage import StoredRecord, in_order_of_time, listed_by_part
from service.datasets.schemas import Rejection, RowCounts
from service.datasets.screening import FINDINGS, flag_rows
from service.db.base import JsonList
from service.ingest.headers import READINGS
from service.ingest.text import list_lines
from service.predictions.site_facts import implausible_law
from service.registry.features import design_features, usual_features
from service.sites.blast_groups import group_blasts
from service.sites.operations import MOST_REJECTIONS_SHOWN
from service.sites.values import as_readings

_PARTS_WARNED_OF = 10


@dataclass(frozen=True, slots=True)
class Review:
    blasts: dict[int, int]
    """By the record's number."""
    law: Trained | None
    rows: RowCounts
    rejected: list[Rejection]
    suspects: JsonList
    warnings: list[Notice]


def review(draft: Draft) -> Review:
    usable = [record for record in draft.records if record.reason is None]
    groups, warnings = group_blasts([r.values for r in usable], design_features(draft.features))
    blasts = _blast_numbers(usable, groups)
    by_time = in_order_of_time(usable)
    in_time = number_labels(blasts[record.number] for record in by_time)
    readings = as_readings([record.values for record in by_time], in_time)
    flags = flag_rows(readings, _repeated(draft, by_time), _factors(draft))
    suspects = [
        listed
        for flag, mask in flags.items()
        for listed in listed_by_part(compress(by_time, mask), flag=flag)
    ]
    counts = _count(draft, readings)
    try:
        law = train_site_law(readings)
        warnings += filter(None, [implausible_law(law.model), *law.report.warnings])
    except Refusal as refusal:
        law = None
        warnings.append(Notice(code="no_site_law", message=f"No site law was fitted. {refusal}"))
    rejected = (
        Rejection(part=record.part, line=record.line, reason=record.reason)
        for record in draft.records
        if record.reason
    )
    of_upload = draft.received.warnings if draft.received else []
    return Review(
        blasts=blasts,
        law=law,
        rows=counts,
        rejected=list(islice(rejected, MOST_REJECTIONS_SHOWN)),
        suspects=suspects,
        warnings=[*_row_warnings(draft, counts, suspects), *of_upload, *warnings],
    )


def _blast_numbers(records: list[StoredRecord], groups: Ints) -> dict[int, int]:
    """Stored records keep their numbers, and a new one takes that of any in its group."""
    pairs = list(zip(records, groups.tolist(), strict=True))
    numbers = {group: record.blast for record, group in pairs if record.blast is not None}
    unused = count(max((record.blast or 0 for record in records), default=0) + bool(numbers))
    for _, group in pairs:
        if group not in numbers:
            numbers[group] = next(unused)
    return {r.number: numbers[group] if r.blast is None else r.blast for r, group in pairs}


def _repeated(draft: Draft, records: list[StoredRecord]) -> Mask:
    # A serial number, which is an `other` input, differs even between copies.
    inputs = usual_features(draft.features)

    def content(record: StoredRecord) -> Hashable:
        values = record.values
        return values[:-2], *map(values.features.get, inputs), *values.details.items()

    numbers = number_labels(map(content, records))
    repeated = np.ones(len(records), dtype=bool)
    repeated[np.unique(numbers, return_index=True)[1]] = False
    # Two seismographs that both failed to trigger are no copy of each other.
    return repeated & np.equal([record.values.censoring for record in records], EXACT)


def _factors(draft: Draft) -> Floats:
    factors = {column["name"]: column["factor"] for column in draft.parts[-1]["columns"]}
    return np.array([factors.get(name, 1.0) for name in READINGS])


def _count(draft: Draft, readings: Readings) -> RowCounts:
    received, used = len(draft.records), int(readings.exact.sum())
    excluded = sum(len(exclusion["numbers"]) for exclusion in draft.exclusions)
    return RowCounts(
        received=received,
        used=used,
        censored=len(readings) - used,
        rejected=received - len(readings),
        excluded=excluded + (draft.parent.dataset.rows["excluded"] if draft.parent else 0),
    )


def _row_warnings(draft: Draft, counts: RowCounts, suspects: JsonList) -> Iterator[Notice]:
    if draft.simulated:
        message = "These records are simulated. Do not design a real blast from them."
        yield Notice(code="simulated_data", message=message)
    if unusable := counts.rejected - counts.excluded:
        message = f"{unusable:,} of {counts.received:,} rows cannot be used. `rejected` says why."
        yield Notice(code="rows_rejected", message=message)
    # Each append repeats these, so a long lineage warns only of its latest parts.
    recent = len(draft.parts) - _PARTS_WARNED_OF
    for flag, part, lines in map(itemgetter("flag", "part", "lines"), suspects):
        of_part = f" of part {part}" if len(draft.parts) > 1 else ""
        message = (
            f"Rows that {FINDINGS[flag]} were kept ({len(lines):,}, on {list_lines(lines)}"
            f'{of_part}). If they are wrong, POST {{"flags": ["{flag}"], "reason": …}} to '
            "/datasets/{dataset_id}/exclusions."
        )
        if part > recent:
            yield Notice(code=f"{flag}_rows", message=message)
