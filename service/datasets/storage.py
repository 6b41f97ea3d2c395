"""Store a dataset, and carry what it adds or excludes into its site's log."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from service.core.base import Notice, Record
from service.datasets.drafts import Draft
from service.datasets.lineage import StoredRecord, load_lineage
from service.datasets.review import Review, review
from service.datasets.schemas import Dataset
from service.datasets.views import describe
from service.db.base import JsonList, new_id
from service.db.bulk import insert_rows, json_text
from service.db.database import Database
from service.db.datasets import DatasetRow, FileRow, RecordRow
from service.db.registry import SiteRow
from service.errors import NotFound
from service.ingest.schemas import Part
from service.keys.access import Caller
from service.registry.operations import law_constants, store_site_law
from service.sites import corrections
from service.sites.feed import feed, fits_the_log, other_kind
from service.sites.log import Source
from service.sites.operations import changing_log, clear_log
from service.sites.snapshots import adopt_law
from service.sites.uploads import Received, remember_layout
from service.sites.values import ReadingValues, Row


@dataclass(frozen=True, slots=True)
class Placement:
    """How a dataset's readings join its site's log."""

    add_to_log: bool | None = None
    """By default they do, unless its parent's were kept out on purpose."""
    replace_log: bool = False


def dataset_row(draft: Draft, found: Review) -> DatasetRow:
    received = draft.received
    return DatasetRow(
        id=new_id(),
        site=draft.site,
        parent_id=draft.parent and draft.parent.dataset.id,
        ppv_kind=draft.ppv_kind,
        simulated=draft.simulated,
        rows=found.rows.model_dump(),
        blasts=len(set(found.blasts.values())),
        usbm=found.law and law_constants(found.law) | {"model_id": None},
        features=draft.features,
        parts=_dump([received.part] if received else []),
        exclusions=draft.exclusions,
        rejected=_dump(found.rejected),
        suspects=found.suspects,
        warnings=_dump(found.warnings),
        upload_warnings=_dump(received.warnings if received else []),
    )


def _dump(records: Sequence[Record]) -> JsonList:
    return [record.model_dump() for record in records]


def store(
    database: Database,
    caller: Caller,
    draft: Draft,
    placement: Placement,
    file: bytes | None = None,
) -> Dataset:
    """The dataset, its records, its file, its site law and its entries in the log, all or none."""
    found = review(draft)
    dataset = dataset_row(draft, found)
    with changing_log(database, caller, draft.site, create=True) as (session, site):
        if dataset.parent_id:
            _hold_parent(session, dataset.parent_id)
        session.add(dataset)
        session.flush()
        _insert_records(session, dataset, draft.own_records, found.blasts)
        if file:
            session.add(FileRow(dataset_id=dataset.id, content=file))
        store_site_law(session, dataset, found.law)
        remember_layout(site, draft.received.layout if draft.received else None)
        if placement.replace_log:
            clear_log(session, caller, site)
        if _joins_log(draft, placement):
            warnings = _join_log(session, caller, site, dataset, draft)
            dataset.warnings = _dump(warnings) + dataset.warnings
        return describe(load_lineage(session, dataset))


def _joins_log(draft: Draft, placement: Placement) -> bool:
    if placement.replace_log or placement.add_to_log is not None:
        return placement.replace_log or bool(placement.add_to_log)
    parent = draft.parent.dataset if draft.parent else None
    return parent is None or parent.log_position is not None or parent.format == 1


def _join_log(
    session: Session, caller: Caller, site: SiteRow, dataset: DatasetRow, draft: Draft
) -> list[Notice]:
    if not fits_the_log(site, draft.ppv_kind):
        refusal = other_kind(site, draft.ppv_kind)
        return [Notice(code=refusal.code, message=f"The log was left as it is. {refusal}")]
    was_empty = not (site.readings or site.held)
    parent_is_in_log = draft.parent is not None and draft.parent.dataset.log_position is not None
    records = draft.own_records if parent_is_in_log and not was_empty else draft.records
    part = Part.model_validate(draft.parts[-1])
    source = Source(caller.key_id, dataset.id, part.file_name)
    received = Received(_rows(records), part, draft.features, draft.ppv_kind, [])
    counts, warnings = feed(session, site, replace(received, simulated=draft.simulated), source)
    if draft.exclusions:
        excluded = [
            draft.records[number] for each in draft.exclusions for number in each["numbers"]
        ]
        kept = [record for record in draft.records if record.reason is None]
        reason = excluded[0].reason or ""
        corrections.withdraw_rows(session, site, _rows(excluded), _rows(kept), reason, source)
    dataset.log, dataset.log_position = counts.model_dump(), site.log_position
    if was_empty and site.readings == dataset.rows["used"] + dataset.rows["censored"]:
        adopt_law(session, site, dataset)
    return warnings


def _rows(records: Sequence[StoredRecord]) -> list[Row]:
    return [Row(record.line, record.reason, record.values) for record in records]


def _insert_records(
    session: Session, dataset: DatasetRow, records: Sequence[StoredRecord], blasts: dict[int, int]
) -> None:
    features = [feature["name"] for feature in dataset.features]

    def cells(record: StoredRecord) -> tuple[Any, ...]:
        blast_id, station, date, *numbers, inputs, details = record.values
        return (
            *(dataset.id, *record[:4], record.status, blasts.get(record.number)),
            *(blast_id, station, date and date.isoformat(), *numbers),
            json_text([inputs.get(name) for name in features]),
            json_text(details) if details else None,
        )

    names = ["dataset_id", *StoredRecord._fields[:4], "status", "blast", *ReadingValues._fields]
    insert_rows(session, RecordRow, names, map(cells, records))


def _hold_parent(session: Session, parent_id: str) -> None:
    """It may have been deleted while its child was being prepared."""
    parent = sa.select(DatasetRow.id).filter_by(id=parent_id).with_for_update(read=True)
    if session.scalar(parent) is None:
        raise NotFound("dataset", parent_id)
