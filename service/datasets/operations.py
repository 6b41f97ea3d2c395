"""Create, read and delete datasets."""

from itertools import islice

import sqlalchemy as sa
from sqlalchemy.orm import Session, load_only

from service.datasets import drafts
from service.datasets.lineage import Lineage, RecordFilter, StoredRecord, load_lineage, load_records
from service.datasets.review import review
from service.datasets.schemas import BlastRecord, Dataset, DatasetSummary, DryRun, ExclusionRequest
from service.datasets.storage import Placement, dataset_row, store
from service.datasets.views import describe_dry_run, describe_record, summarise
from service.db.database import Database
from service.db.datasets import DatasetKind, DatasetRow, FileRow, RecordRow
from service.db.jobs import UNFINISHED, JobRow
from service.db.log import ReadingRow
from service.db.paging import Page, PageRequest, decode_cursor, encode_cursor, paginate
from service.db.registry import SiteRow
from service.errors import Conflict, NotFound
from service.ingest.uploads import Upload, UploadedFile
from service.keys.access import Caller
from service.registry.operations import lock_site, release_dataset
from service.sites import corrections
from service.sites.log import Source
from service.sites.snapshots import adopt_law
from service.sites.upkeep import keep_current
from service.sites.uploads import receive

_PREVIEW_ROWS = 20
_RECORDS_AT_ONCE = 2000
_AS_USUAL = Placement()


def find_dataset(session: Session, caller: Caller, dataset_id: str) -> DatasetRow:
    dataset = session.get(DatasetRow, dataset_id)
    if dataset is None or not caller.sees(dataset.site):
        raise NotFound("dataset", dataset_id)
    return dataset


def find_lineage(session: Session, caller: Caller, dataset_id: str) -> Lineage:
    return load_lineage(session, find_dataset(session, caller, dataset_id))


def create_dataset(
    database: Database,
    caller: Caller,
    site: str,
    upload: Upload,
    placement: Placement = _AS_USUAL,
    *,
    dry_run: bool = False,
) -> Dataset | DryRun:
    caller.require_site(site)
    with database.read() as session:
        known = None if placement.replace_log else session.get(SiteRow, site)
    usual_kind = known.ppv_kind if known and known.readings else "component"
    draft = drafts.start(site, receive(database, site, upload), usual_kind)
    return _preview(draft) if dry_run else store(database, caller, draft, placement, _file(upload))


def add_records(
    database: Database,
    caller: Caller,
    dataset_id: str,
    upload: Upload,
    placement: Placement = _AS_USUAL,
    *,
    dry_run: bool = False,
) -> Dataset | DryRun:
    draft = _child_draft(database, caller, dataset_id)
    draft = drafts.add(draft, receive(database, draft.site, upload))
    return _preview(draft) if dry_run else store(database, caller, draft, placement, _file(upload))


def exclude_records(
    database: Database, caller: Caller, dataset_id: str, request: ExclusionRequest
) -> Dataset:
    draft = drafts.exclude(_child_draft(database, caller, dataset_id), request)
    return store(database, caller, draft, _AS_USUAL)


def _child_draft(database: Database, caller: Caller, dataset_id: str) -> drafts.Draft:
    with database.read() as session:
        parent = find_lineage(session, caller, dataset_id)
        if parent.dataset.kind == "snapshot":
            raise Conflict(
                "is_snapshot",
                "That dataset is a snapshot of the log. Change the log at /sites/{site}/readings.",
            )
        return drafts.child_of(parent, load_records(session, parent))


def _file(upload: Upload) -> bytes | None:
    return upload.content if isinstance(upload, UploadedFile) else None


def _preview(draft: drafts.Draft) -> DryRun:
    found, parent = review(draft), draft.parent
    exclusions = parent.exclusions if parent else []
    warnings = parent.inherited_warnings + parent.dataset.upload_warnings if parent else []
    lineage = Lineage(dataset_row(draft, found), [], draft.parts, exclusions, warnings)
    first = draft.own_records[:_PREVIEW_ROWS]
    return describe_dry_run(lineage, [r._replace(blast=found.blasts.get(r.number)) for r in first])


def list_datasets(
    session: Session,
    caller: Caller,
    site: str | None,
    page: PageRequest,
    kind: DatasetKind = "upload",
) -> Page[DatasetSummary]:
    shown = load_only(*(getattr(DatasetRow, name) for name in DatasetSummary.model_fields))
    statement = sa.select(DatasetRow).options(shown).where(caller.visible(DatasetRow.site))
    if site is not None:
        statement = statement.filter_by(site=site)
    return paginate(session, statement.filter_by(kind=kind), DatasetRow.id, page, summarise)


def list_records(
    session: Session, lineage: Lineage, wanted: RecordFilter, page: PageRequest
) -> Page[BlastRecord]:
    last = int(decode_cursor(page.cursor, RecordRow.number)) if page.cursor else -1
    found: list[StoredRecord] = []
    while len(found) <= page.limit and (
        chunk := load_records(session, lineage, last, _RECORDS_AT_ONCE)
    ):
        found += islice(filter(wanted.takes, chunk), page.limit + 1 - len(found))
        last = chunk[-1].number
    shown = found[: page.limit]
    return Page(
        items=[describe_record(lineage.dataset, record) for record in shown],
        next_cursor=encode_cursor(shown[-1].number) if len(found) > len(shown) else None,
    )


def original_file(session: Session, lineage: Lineage, part: int) -> tuple[str, bytes]:
    """The name and content of an upload. It is kept by the ancestor that added that part."""
    name = lineage.parts[part - 1]["file_name"] if part <= len(lineage.parts) else None
    if name is None:
        raise NotFound("file", f"part {part}")
    holder = sa.select(RecordRow.dataset_id).where(RecordRow.dataset_id.in_(lineage.ids))
    dataset = session.get_one(DatasetRow, session.scalar(holder.filter_by(part=part).limit(1)))
    while dataset.format == 1 and dataset.parent_id:
        parent = session.get_one(DatasetRow, dataset.parent_id)
        if len(parent.parts) < part:
            break
        dataset = parent
    return name, session.get_one(FileRow, dataset.id).content


def delete_dataset(session: Session, caller: Caller, dataset_id: str) -> None:
    """The readings that no other upload has sent are withdrawn from the log with it."""
    site = lock_site(session, find_dataset(session, caller, dataset_id).site)
    # The lock makes a new job either wait and find no dataset, or show up below.
    locked = sa.select(DatasetRow).filter_by(id=dataset_id).with_for_update()
    if (dataset := session.scalar(locked)) is None:
        raise NotFound("dataset", dataset_id)
    if child := session.scalar(sa.select(DatasetRow.id).filter_by(parent_id=dataset.id).limit(1)):
        raise Conflict("dataset_in_use", f"Dataset {child} was made from it. Delete that first.")
    jobs = sa.select(JobRow.id).filter_by(dataset_id=dataset.id).limit(1)
    if job := session.scalar(jobs.where(JobRow.status.in_(UNFINISHED))):
        raise Conflict("dataset_in_use", f"Job {job} is using it. Cancel that first.")
    release_dataset(session, dataset.site, dataset.id)
    brought = sa.and_(
        ReadingRow.dataset_id == dataset.id,
        ReadingRow.entry == ReadingRow.reading,
        ~ReadingRow.sent_again,
    )
    corrections.retire(session, site, brought, "Its dataset was deleted.", Source(caller.key_id))
    if site.snapshot_id == dataset.id:
        adopt_law(session, site, None)
    session.delete(dataset)
    session.flush()
    keep_current(session, site)
