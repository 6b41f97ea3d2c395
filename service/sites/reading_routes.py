"""A site's readings."""

from typing import Annotated, cast

from fastapi import APIRouter, Body, Path, Query, Request

from service.db.log import ReadingStatus
from service.db.paging import Page
from service.http.body_limits import BATCH_BODY, BLAST_BODY, LOG_BODY
from service.http.dependencies import CanTrain, Db, Paging, QueryDate
from service.http.openapi import problems
from service.http.uploads import documented_body, documented_json, handle_upload
from service.ingest.limits import MAX_LABEL_LENGTH
from service.ingest.uploads import MoreFile, MoreRecords, Upload, UploadedFile
from service.registry.operations import find_site
from service.registry.routes import SiteName
from service.sites import operations, views
from service.sites.events import EventForm, put_event
from service.sites.routes import StationName
from service.sites.schemas import (
    Added,
    Confirmation,
    Confirmed,
    Correction,
    CorrectionById,
    NewSiteName,
    Reading,
    ReadingId,
    Reason,
    StoredReading,
)
from service.sites.views import ReadingFilter

AnySiteName = Annotated[NewSiteName, Path(examples=["demo"])]
BlastId = Annotated[
    str, Path(min_length=1, max_length=MAX_LABEL_LENGTH, pattern=r"\w", examples=["simulated-61"])
]
Id = Annotated[ReadingId, Path(examples=[1], description="From GET /sites/{site}/readings.")]
Why = Annotated[Reason | None, Query(description="Kept in the reading's history.")]
ReplacesLog = Annotated[
    bool,
    Query(description="First withdraw every reading, as after a first upload in the wrong unit."),
]

UNSUPPORTED = {415: "The body is neither a form with a file nor JSON."}
_AMBIGUOUS = {409: "The blast id and the station name more than one reading."}
_EXAMPLE = {
    "distance_m": 300,
    "charge_kg": 120,
    "ppv_mm_s": 4.1,
}
_RECORDS = {"records": [{"blast_id": "simulated-61", "station": "station-1", **_EXAMPLE}]}

router = APIRouter(prefix="/sites/{site}", tags=["Site log"])


@router.post(
    "/readings.json",
    name="add_reading_records",
    description="POST /sites/{site}/readings for generated clients, which send that path a file.",
    responses=problems(UNSUPPORTED),
    openapi_extra=documented_json(MoreRecords, _RECORDS),
)
@router.post(
    "/readings",
    responses=problems(UNSUPPORTED),
    openapi_extra=documented_body(MoreFile, MoreRecords, _RECORDS),
)
@LOG_BODY
async def add_readings(
    site: AnySiteName, request: Request, caller: CanTrain, db: Db, replace_log: ReplacesLog = False
) -> Added:
    """Add readings to a site's log, from a monitoring file or JSON. It is safe to repeat.

    Readings that the log has already are left as they are. Those that contradict it, or are far
    too quiet, are held until they are confirmed. The site's law and bound follow at once, and a
    site that has been trained retrains.
    """

    def add(_fields: object, upload: Upload) -> Added:
        return operations.add_readings(db, caller, site, upload, replace_log=replace_log)

    return await handle_upload(request, MoreFile, MoreRecords, add)


@router.get("/readings")
def list_readings(
    site: SiteName,
    caller: CanTrain,
    db: Db,
    page: Paging,
    station: Annotated[str | None, Query(description="Only this station's.")] = None,
    blast_id: Annotated[str | None, Query(description="Only this blast's.")] = None,
    status: Annotated[list[ReadingStatus] | None, Query(description="Only these.")] = None,
    first: Annotated[
        QueryDate | None, Query(alias="from", description="From this date on.")
    ] = None,
    last: Annotated[
        QueryDate | None, Query(alias="to", description="Up to and on this date.")
    ] = None,
) -> Page[Reading]:
    """The readings as they stand now, each beside its forecast, in the order in which they came."""
    wanted = ReadingFilter(station, blast_id, status, first, last)
    with db.read() as session:
        return views.list_readings(session, find_site(session, caller, site).name, wanted, page)


@router.post("/readings/confirm")
@BATCH_BODY
def confirm_readings(
    site: SiteName, caller: CanTrain, db: Db, body: Annotated[Confirmation | None, Body()] = None
) -> Confirmed:
    """Use the readings that are held, or withdraw them."""
    return Confirmed(readings=operations.confirm_readings(db, caller, site, body or Confirmation()))


@router.put("/readings/{reading_id:int}")
def correct_reading(
    site: SiteName, reading_id: Id, body: CorrectionById, caller: CanTrain, db: Db
) -> StoredReading:
    """Correct a reading by its id, or restore one that was withdrawn."""
    return operations.correct_reading(db, caller, site, reading_id, body)


@router.delete("/readings/{reading_id:int}", status_code=204)
def withdraw_reading(
    site: SiteName, reading_id: Id, caller: CanTrain, db: Db, reason: Why = None
) -> None:
    """Withdraw a reading by its id. It stays in the log, and out of every fit."""
    operations.withdraw_reading(db, caller, site, reading_id, reason)


@router.get("/readings/{reading_id:int}/history")
def list_reading_history(site: SiteName, reading_id: Id, caller: CanTrain, db: Db) -> Page[Reading]:
    """Every version of a reading, oldest first, with the time, key and reason of each."""
    with db.read() as session:
        return views.reading_history(session, find_site(session, caller, site).name, reading_id)


@router.put(
    "/blasts/{blast_id:path}/readings/{station:path}",
    responses=problems(_AMBIGUOUS | UNSUPPORTED),
    openapi_extra=documented_body(EventForm, Correction, _EXAMPLE),
)
@BLAST_BODY
async def put_blast_reading(
    site: AnySiteName,
    blast_id: BlastId,
    station: StationName,
    request: Request,
    caller: CanTrain,
    db: Db,
) -> StoredReading:
    """Add or correct one reading, from JSON or a seismograph's event export. It is safe to repeat.

    A reading that is far too quiet comes back with the `status` `held`.
    """

    def put(fields: EventForm | Correction, upload: UploadedFile | Correction) -> StoredReading:
        if isinstance(upload, Correction):
            return operations.put_reading(db, caller, site, blast_id, station, upload)
        return put_event(db, caller, site, blast_id, station, upload, cast(EventForm, fields))

    return await handle_upload(request, EventForm, Correction, put)


@router.delete(
    "/blasts/{blast_id:path}/readings/{station:path}",
    status_code=204,
    responses=problems(_AMBIGUOUS),
)
def withdraw_blast_reading(
    site: SiteName,
    blast_id: BlastId,
    station: StationName,
    caller: CanTrain,
    db: Db,
    date: Annotated[
        QueryDate | None, Query(description="Needed if the blast id was reused.")
    ] = None,
    reason: Why = None,
) -> None:
    """Withdraw a blast's reading at a station. It stays in the log, and out of every fit."""
    operations.withdraw_at(db, caller, site, blast_id, station, date, reason)
