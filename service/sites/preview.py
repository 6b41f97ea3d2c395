"""What an upload would do to a site's log. Nothing is stored."""

from dataclasses import dataclass

from service.db.database import Database
from service.ingest.uploads import Upload
from service.keys.access import Caller
from service.sites.operations import add_received, locked_site
from service.sites.schemas import Added
from service.sites.uploads import receive
from service.sites.values import Row

_ROWS_SHOWN = 8


@dataclass(frozen=True, slots=True)
class Preview:
    outcome: Added
    first_rows: list[Row]


def preview_readings(
    database: Database, caller: Caller, name: str, upload: Upload, *, replace_log: bool = False
) -> Preview:
    """The readings are really added and then rolled back, so the preview cannot differ."""
    caller.require_site(name)
    received = receive(database, name, upload)
    with database.write() as session:
        site = locked_site(session, caller, name, create=True)
        outcome = add_received(session, caller, site, received, replace_log=replace_log)
        session.rollback()
    return Preview(outcome, [row for row in received.rows if not row.reason][:_ROWS_SHOWN])
