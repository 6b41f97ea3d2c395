"""A seismograph's event export as one reading."""

from service.core.base import Request
from service.core.errors import Refusal
from service.db.database import Database
from service.ingest.uploads import UploadedFile
from service.keys.access import Caller
from service.sites.schemas import Reading, Reason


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
) -> Reading:
    raise Refusal("unsupported_file", "Send the reading as JSON.")
