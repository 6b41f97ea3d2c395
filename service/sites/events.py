"""A seismograph's event export as one reading."""

from typing import Literal

from pydantic import ValidationError

from service.core.base import Request
from service.core.errors import Refusal
from service.db.database import Database
from service.db.registry import SiteRow
from service.ingest.events import read_event
from service.ingest.uploads import UploadedFile
from service.keys.access import Caller
from service.sites.operations import put_reading
from service.sites.schemas import Correction, Reason, StoredReading


class EventForm(Request):
    """The form fields beside an event export, which has no distance or charge to be trusted."""

    distance_m: float | None = None
    """Needed unless the reading exists, or a stored blast and the station's position give it."""
    distance_ft: float | None = None
    """In place of `distance_m`."""
    charge_kg: float | None = None
    """The maximum charge per delay. Needed unless the blast has a plan or other readings."""
    charge_lb: float | None = None
    """In place of `charge_kg`."""
    date_order: Literal["day_first", "month_first"] | None = None
    """For dates such as 03/04/2024 that can be read both ways."""
    reason: Reason | None = None
    """Kept in the reading's history."""


def put_event(
    database: Database,
    caller: Caller,
    name: str,
    blast_id: str,
    station: str,
    file: UploadedFile,
    form: EventForm,
) -> StoredReading:
    """Its PPV is of the kind that the site's log holds."""
    caller.require_site(name)
    with database.read() as session:
        site = session.get(SiteRow, name)
    ppv_kind = site.ppv_kind if site else "component"
    event = read_event(file.content, file.hints.model_copy(update={"ppv_kind": ppv_kind}))
    fields = event.measurement.model_dump(exclude_none=True) | form.model_dump(
        exclude_none=True, exclude={"date_order"}
    )
    try:
        reading = Correction.model_validate(fields | {"ppv_kind": ppv_kind})
    except ValidationError as error:
        fault = error.errors()[0]
        raise Refusal(
            "invalid_request", f"{''.join(map(str, fault['loc']))} {fault['msg']}".strip()
        ) from None
    stored = put_reading(database, caller, name, blast_id, station, reading, file.stored_name)
    return stored.model_copy(update={"warnings": stored.warnings + event.warnings})
