"""Change a site's log. Each change is one transaction, under the site's lock."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date as Date

import sqlalchemy as sa
from sqlalchemy.orm import Session

from service.core.base import Notice
from service.db.base import Base
from service.db.database import Database
from service.db.jobs import JobRow
from service.db.registry import SiteRow
from service.errors import NotFound
from service.ingest.records import NewRecord, read_records
from service.ingest.schemas import Hints
from service.ingest.uploads import Upload
from service.keys.access import Caller
from service.registry import changes
from service.registry.operations import ensure_site, find_site, lock_site
from service.sites import corrections, serving
from service.sites.feed import feed
from service.sites.log import Source
from service.sites.schemas import Added, Confirmation, Correction, RejectedRow, StoredReading
from service.sites.upkeep import keep_current
from service.sites.uploads import Received, as_received, receive
from service.sites.views import answer_notices, describe_entry

MOST_REJECTIONS_SHOWN = 200
_WITHDRAWN = "Withdrawn on request."


def locked_site(session: Session, caller: Caller, name: str, *, create: bool = False) -> SiteRow:
    caller.require_site(name)
    if create:
        ensure_site(session, name)
    return lock_site(session, name)


@contextmanager
def changing_log(
    database: Database, caller: Caller, name: str, *, create: bool = False
) -> Iterator[tuple[Session, SiteRow]]:
    with database.write() as session:
        site = locked_site(session, caller, name, create=create)
        before = site.last_entry
        yield session, site
        if site.last_entry != before:
            keep_current(session, site)
        changes.record(session, site)


def add_readings(
    database: Database, caller: Caller, name: str, upload: Upload, *, replace_log: bool = False
) -> Added:
    caller.require_site(name)
    received = receive(database, name, upload)
    with changing_log(database, caller, name, create=True) as (session, site):
        added = add_received(session, caller, site, received, replace_log=replace_log)
    return added.model_copy(update={"warnings": [*_notices(database, site), *added.warnings]})


def add_received(
    session: Session, caller: Caller, site: SiteRow, received: Received, *, replace_log: bool
) -> Added:
    source = Source(caller.key_id, file_name=received.part.file_name)
    if replace_log:
        clear_log(session, caller, site)
    counts, warnings = feed(session, site, received, source)
    rejected = [row for row in received.rows if row.reason]
    if rejected:
        message = f"{len(rejected):,} row(s) cannot be used. `rejections` says why."
        warnings.append(Notice(code="rows_rejected", message=message))
    return Added(
        **dict(counts),
        rejected=len(rejected),
        warnings=[*warnings, *received.warnings],
        rejections=[
            RejectedRow(line=row.line, reason=row.reason or "")
            for row in rejected[:MOST_REJECTIONS_SHOWN]
        ],
        file=received.part if received.part.file_name else None,
    )


def _notices(database: Database, site: SiteRow) -> list[Notice]:
    with database.read() as session:
        return answer_notices(session, site)


def clear_log(session: Session, caller: Caller, site: SiteRow) -> None:
    """Withdraw every reading, so that the next ones are judged against nothing."""
    corrections.retire(session, site, sa.true(), "The log was replaced.", Source(caller.key_id))
    serving.start_afresh(session, caller, site)
    site.features = []
    keep_current(session, site)


def put_reading(
    database: Database,
    caller: Caller,
    name: str,
    blast_id: str,
    station: str,
    reading: Correction,
    file_name: str | None = None,
) -> StoredReading:
    """Add or correct the reading of one blast at one station."""
    received = _receive_one(reading, blast_id=blast_id, station=station)
    values = received.rows[0].values
    with changing_log(database, caller, name, create=True) as (session, site):
        there = corrections.entries_at(
            session, site, blast_id, station, values.date, values.ppv_mm_s
        )
        source = Source(caller.key_id, file_name=file_name)
        entry = corrections.correct(session, site, received, there, reading.reason, source)
        stored = describe_entry(session, name, entry.number)
    return StoredReading(**dict(stored), warnings=[*_notices(database, site), *received.warnings])


def correct_reading(
    database: Database, caller: Caller, name: str, reading_id: int, reading: Correction
) -> StoredReading:
    received = _receive_one(reading)
    with changing_log(database, caller, name) as (session, site):
        there = [corrections.entry_of(session, site, reading_id)]
        source = Source(caller.key_id)
        entry = corrections.correct(session, site, received, there, reading.reason, source)
        stored = describe_entry(session, name, entry.number)
    return StoredReading(**dict(stored), warnings=[*_notices(database, site), *received.warnings])


def _receive_one(reading: Correction, **labels: str) -> Received:
    """The reading has been checked, and the log may supply what a new record would have to."""
    given = reading.model_dump(exclude_unset=True, exclude={"ppv_kind", "reason"})
    given.update(labels)
    record = NewRecord.model_construct(**given)
    return as_received(read_records([record], Hints(ppv_kind=reading.ppv_kind)))


def withdraw_at(
    database: Database,
    caller: Caller,
    name: str,
    blast_id: str,
    station: str,
    date: Date | None,
    reason: str | None,
) -> None:
    with changing_log(database, caller, name) as (session, site):
        if not (there := corrections.entries_at(session, site, blast_id, station, date)):
            raise NotFound("reading", f"{blast_id} at {station}")
        corrections.withdraw(session, site, there, reason or _WITHDRAWN, Source(caller.key_id))


def withdraw_reading(
    database: Database, caller: Caller, name: str, reading_id: int, reason: str | None
) -> None:
    with changing_log(database, caller, name) as (session, site):
        there = [corrections.entry_of(session, site, reading_id)]
        corrections.withdraw(session, site, there, reason or _WITHDRAWN, Source(caller.key_id))


def confirm_readings(database: Database, caller: Caller, name: str, request: Confirmation) -> int:
    with changing_log(database, caller, name) as (session, site):
        return corrections.confirm(session, site, request, Source(caller.key_id))


def confirm_law(session: Session, site: SiteRow) -> None:
    site.law_confirmed = True
    changes.record(session, site)


def delete_site(session: Session, caller: Caller, name: str) -> None:
    """A worker that holds one of its jobs loses the lease, and stores nothing."""
    find_site(session, caller, name)
    # A worker locks its job before the site, so the other order could deadlock.
    session.execute(sa.delete(JobRow).filter_by(site=name))
    changes.record(session, lock_site(session, name))
    session.flush()
    for table in reversed(Base.metadata.sorted_tables):
        if "site" in table.columns:
            session.execute(sa.delete(table).filter_by(site=name))
    session.execute(sa.delete(SiteRow).filter_by(name=name))
