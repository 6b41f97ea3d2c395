"""HTTP endpoints for datasets."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from service.core.stats.descriptive import Statistics, describe_readings
from service.datasets import operations
from service.datasets.export import export_csv
from service.datasets.lineage import RecordFilter, load_readings
from service.datasets.operations import find_dataset, find_lineage
from service.datasets.schemas import (
    BlastRecord,
    Dataset,
    DatasetSummary,
    DryRun,
    ExclusionRequest,
    NewFile,
    NewRecords,
)
from service.datasets.storage import Placement
from service.datasets.views import describe
from service.db.datasets import DatasetKind, Flag, RowStatus
from service.db.paging import Page
from service.http.body_limits import LOG_BODY
from service.http.dependencies import CanAdmin, CanTrain, Db, Paging
from service.http.downloads import attachment, csv_download
from service.http.openapi import download, problems
from service.http.uploads import documented_body, handle_upload, in_turn
from service.ingest.uploads import MoreFile, MoreRecords, Upload
from service.sites.reading_routes import ReplacesLog

router = APIRouter(prefix="/datasets", tags=["Datasets"])

IsDryRun = Annotated[bool, Query(description="Show how the upload would be read; store nothing.")]
AddsToLog = Annotated[
    bool | None,
    Query(
        description="False keeps the readings out of the site's log, as for an independent test."
    ),
]
Statuses = Annotated[list[RowStatus] | None, Query(description="Only records of these statuses.")]
Flagged = Annotated[Flag | None, Query(description="Only records with this flag.")]

_UPLOAD_REPLIES: dict[int | str, dict[str, Any]] = {
    201: {"model": Dataset, "description": "The new dataset."},
    # Generated clients take the lowest status that is spelt out for the type of every reply.
    "2XX": {"model": DryRun, "description": "A dry run, with status 200."},
    **problems({415: "The body is neither a form with a file nor JSON."}),
}
_IS_SNAPSHOT = problems({409: "The dataset is a snapshot of a site's log."})
_EXAMPLE_RECORDS = [
    {"blast_id": blast, "distance_m": distance_m, "charge_kg": charge_kg, "ppv_mm_s": ppv_mm_s}
    for blast, distance_m, charge_kg, ppv_mm_s in (
        ("example-1", 300, 120, 4.1),
        ("example-1", 640, 120, 1.1),
        ("example-2", 210, 85, 5.6),
        ("example-2", 480, 85, 1.5),
        ("example-3", 160, 150, 12.4),
        ("example-3", 820, 150, 0.9),
    )
]


def _created(reply: Dataset | DryRun) -> Response:
    if isinstance(reply, DryRun):
        return Response(reply.model_dump_json(), 200, None, "application/json")
    location = {"Location": f"/datasets/{reply.id}"}
    return Response(reply.model_dump_json(), 201, location, "application/json")


@router.post(
    "",
    status_code=201,
    responses=_UPLOAD_REPLIES,
    openapi_extra=documented_body(
        NewFile, NewRecords, {"site": "example-pit", "records": _EXAMPLE_RECORDS}
    ),
)
@LOG_BODY
async def create_dataset(
    request: Request,
    caller: CanTrain,
    database: Db,
    dry_run: IsDryRun = False,
    add_to_log: AddsToLog = None,
    replace_log: ReplacesLog = False,
) -> Response:
    """Store a site's blast records, from a monitoring file or JSON, and fit its USBM law.

    Send the log as it is kept. Where it leaves the units, a column, the sheet or the decimal mark
    open, the 422 names the field to send. Each row is used, censored, or rejected with a reason.
    The readings also join the site's log, as with POST /sites/{site}/readings.
    """

    def create(fields: NewFile | NewRecords, upload: Upload) -> Dataset | DryRun:
        return operations.create_dataset(
            database,
            caller,
            fields.site,
            upload,
            Placement(add_to_log, replace_log),
            dry_run=dry_run,
        )

    return _created(await handle_upload(request, NewFile, NewRecords, create))


@router.get("")
def list_datasets(
    caller: CanTrain,
    database: Db,
    page: Paging,
    site: Annotated[str | None, Query(description="Only this site's datasets.")] = None,
    kind: Annotated[DatasetKind, Query(description="Uploads, or snapshots of logs.")] = "upload",
) -> Page[DatasetSummary]:
    """List datasets, newest first."""
    with database.read() as session:
        return operations.list_datasets(session, caller, site, page, kind)


@router.get("/{dataset_id}")
def get_dataset(dataset_id: str, caller: CanTrain, database: Db) -> Dataset:
    """Show a dataset's counts, site law and warnings, and how its columns were read."""
    with database.read() as session:
        return describe(find_lineage(session, caller, dataset_id))


@router.delete(
    "/{dataset_id}",
    status_code=204,
    responses=problems({409: "A model, a running job or a later dataset depends on it."}),
)
def delete_dataset(dataset_id: str, caller: CanAdmin, database: Db) -> None:
    """Delete a dataset that no trained or chosen model uses, with its file and its site law.

    The readings that it brought to the site's log are withdrawn, unless they were sent again.
    """
    with database.write() as session:
        operations.delete_dataset(session, caller, dataset_id)


@router.get("/{dataset_id}/records")
def list_records(
    dataset_id: str,
    caller: CanTrain,
    database: Db,
    page: Paging,
    status: Statuses = None,
    flag: Flagged = None,
) -> Page[BlastRecord]:
    """List a dataset's records in the order in which they came, rejected ones included."""
    with database.read() as session:
        lineage = find_lineage(session, caller, dataset_id)
        return operations.list_records(session, lineage, RecordFilter(status, flag), page)


@router.post(
    "/{dataset_id}/records",
    status_code=201,
    responses=_UPLOAD_REPLIES | _IS_SNAPSHOT,
    openapi_extra=documented_body(MoreFile, MoreRecords, {"records": _EXAMPLE_RECORDS[:2]}),
)
@LOG_BODY
async def add_records(
    dataset_id: str,
    request: Request,
    caller: CanTrain,
    database: Db,
    dry_run: IsDryRun = False,
    add_to_log: AddsToLog = None,
    replace_log: ReplacesLog = False,
) -> Response:
    """Make a new dataset from this one's records and further ones. This one does not change."""

    def add(_fields: MoreFile | MoreRecords, upload: Upload) -> Dataset | DryRun:
        return operations.add_records(
            database,
            caller,
            dataset_id,
            upload,
            Placement(add_to_log, replace_log),
            dry_run=dry_run,
        )

    return _created(await handle_upload(request, MoreFile, MoreRecords, add))


@router.post(
    "/{dataset_id}/exclusions", status_code=201, response_model=Dataset, responses=_IS_SNAPSHOT
)
@LOG_BODY
async def exclude_records(
    dataset_id: str, exclusion: ExclusionRequest, caller: CanTrain, database: Db
) -> Response:
    """Make a new dataset in which some rows are rejected, with your reason. This one stays.

    Their readings are also withdrawn from the site's log.
    """
    return _created(
        await in_turn(lambda: operations.exclude_records(database, caller, dataset_id, exclusion))
    )


@router.get("/{dataset_id}/records.csv", response_class=Response, responses=download("text/csv"))
def export_records(
    dataset_id: str, caller: CanTrain, database: Db, status: Statuses = None, flag: Flagged = None
) -> Response:
    """Download the records in metric units. Text that looks like a formula gets an apostrophe."""
    with database.read() as session:
        lineage = find_lineage(session, caller, dataset_id)
        chunks = export_csv(session, lineage, RecordFilter(status, flag))
        return csv_download(f"{lineage.dataset.id}.csv", chunks)


@router.get(
    "/{dataset_id}/file", response_class=Response, responses=download("application/octet-stream")
)
def download_file(
    dataset_id: str,
    caller: CanTrain,
    database: Db,
    part: Annotated[int, Query(ge=1, description="Which upload, if records were added.")] = 1,
) -> Response:
    """Download the file exactly as it was uploaded. Records sent as JSON have none."""
    with database.read() as session:
        lineage = find_lineage(session, caller, dataset_id)
        name, content = operations.original_file(session, lineage, part)
    return Response(content, 200, attachment(name), "application/octet-stream")


@router.get("/{dataset_id}/statistics")
async def get_statistics(dataset_id: str, caller: CanTrain, database: Db) -> Statistics:
    """Show each column's range and histogram, the correlations, and cosine amplitudes with PPV."""

    def compute() -> Statistics:
        with database.read() as session:
            readings = load_readings(session, find_dataset(session, caller, dataset_id).id)
        return describe_readings(readings)

    return await in_turn(compute)
