"""Create, read and delete datasets."""

from itertools import islice

import sqlalchemy as sa
from sqlalchemy.orm import Session, load_only

from service.datasets import drafts
from service.datasets.review import record_columns, review
from service.datasets.schemas import (
    BlastRecord,
    Dataset,
    DatasetSummary,
    DryRun,
    ExclusionRequest,
)
from service.datasets.storage import (
    dataset_row,
    load_child_draft,
    store,
)
from service.datasets.views import describe, describe_dry_run, describe_record, summarise
from service.db.database import Database
from service.db.datasets import DatasetRow, FileRow, Flag, RecordRow, RowStatus
from service.db.jobs import UNFINISHED, JobRow
from service.db.paging import Page, PageRequest, paginate
from service.errors import Conflict, NotFound
from service.ingest.uploads import Upload, UploadedFile, read_upload
from service.keys.access import Caller
from service.registry.operations import release_dataset

_PREVIEW_ROWS = 20


def find_dataset(session: Session, caller: Caller, dataset_id: str) -> DatasetRow:
    dataset = session.get(DatasetRow, dataset_id)
    if dataset is None or not caller.sees(dataset.site):
        raise NotFound("dataset", dataset_id)
    return dataset


def create_dataset(
    database: Database, caller: Caller, site: str, upload: Upload, *, dry_run: bool = False
) -> Dataset | DryRun:
    caller.require_site(site)
    return _finish(database, drafts.start(site, read_upload(upload)), upload, dry_run)


def add_records(
    database: Database, caller: Caller, dataset_id: str, upload: Upload, *, dry_run: bool = False
) -> Dataset | DryRun:
    with database.read() as session:
        draft, _ = load_child_draft(session, find_dataset(session, caller, dataset_id))
    return _finish(database, drafts.add(draft, read_upload(upload)), upload, dry_run)


def exclude_records(
    database: Database, caller: Caller, dataset_id: str, request: ExclusionRequest
) -> Dataset:
    with database.read() as session:
        draft, flags = load_child_draft(session, find_dataset(session, caller, dataset_id))
    draft = drafts.exclude(draft, flags, request)
    return describe(store(database, draft, review(draft)))


def _finish(
    database: Database, draft: drafts.Draft, upload: Upload, dry_run: bool
) -> Dataset | DryRun:
    found = review(draft)
    if dry_run:
        columns = record_columns(draft, found)
        first = draft.entries.part.index(len(draft.parts))
        rows = islice(zip(*columns.values(), strict=True), first, first + _PREVIEW_ROWS)
        records = [dict(zip(columns, row, strict=True)) for row in rows]
        return describe_dry_run(dataset_row(draft, found), records)
    file = upload.content if isinstance(upload, UploadedFile) else None
    return describe(store(database, draft, found, file))


def list_datasets(
    session: Session, caller: Caller, site: str | None, page: PageRequest
) -> Page[DatasetSummary]:
    shown = load_only(*(getattr(DatasetRow, name) for name in DatasetSummary.model_fields))
    statement = sa.select(DatasetRow).options(shown).where(caller.visible(DatasetRow.site))
    if site is not None:
        statement = statement.filter_by(site=site)
    return paginate(session, statement, DatasetRow.id, page, summarise)


def chosen_records(
    dataset: DatasetRow, statuses: list[RowStatus] | None, flag: Flag | None
) -> sa.ColumnElement[bool]:
    return sa.and_(
        RecordRow.dataset_id == dataset.id,
        RecordRow.status.in_(statuses) if statuses else sa.true(),
        RecordRow.flag == flag if flag else sa.true(),
    )


def list_records(
    session: Session, dataset: DatasetRow, chosen: sa.ColumnElement[bool], page: PageRequest
) -> Page[BlastRecord]:
    def show(record: RecordRow) -> BlastRecord:
        return describe_record(dataset, vars(record))

    statement = sa.select(RecordRow).where(chosen)
    return paginate(session, statement, RecordRow.number, page, show, descending=False)


def original_file(session: Session, dataset: DatasetRow, part: int) -> tuple[str, bytes]:
    """The name and content of an upload. It is kept by the ancestor that added that part."""
    name = dataset.parts[part - 1]["file_name"] if part <= len(dataset.parts) else None
    if name is None:
        raise NotFound("file", f"part {part}")
    while dataset.parent_id:
        parent = session.get_one(DatasetRow, dataset.parent_id)
        if len(parent.parts) < part:
            break
        dataset = parent
    return name, session.get_one(FileRow, dataset.id).content


def delete_dataset(session: Session, caller: Caller, dataset_id: str) -> None:
    # The lock makes a new job or child either wait and find no dataset, or show up below.
    session.execute(sa.select(DatasetRow.id).filter_by(id=dataset_id).with_for_update())
    dataset = find_dataset(session, caller, dataset_id)
    if child := session.scalar(sa.select(DatasetRow.id).filter_by(parent_id=dataset.id).limit(1)):
        raise Conflict("dataset_in_use", f"Dataset {child} was made from it. Delete that first.")
    jobs = sa.select(JobRow.id).filter_by(dataset_id=dataset.id).limit(1)
    if job := session.scalar(jobs.where(JobRow.status.in_(UNFINISHED))):
        raise Conflict("dataset_in_use", f"Job {job} is using it. Cancel that first.")
    release_dataset(session, dataset.site, dataset.id)
    session.delete(dataset)
