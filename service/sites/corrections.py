"""Correct, confirm and withdraw readings. Call each with the site locked."""

from collections.abc import Sequence
from datetime import date as Date

import sqlalchemy as sa
from sqlalchemy.orm import Session

from service.core.errors import Refusal
from service.db.log import FITTED, ReadingRow
from service.db.registry import SiteRow
from service.errors import Conflict, NotFound
from service.sites import log
from service.sites.completion import complete_rows
from service.sites.feed import describe_log, hold_if_quiet, repeated_entries
from service.sites.log import CURRENT, Entry, Source, find_entries
from service.sites.matching import find_repeats, labels_agree, name_key
from service.sites.schemas import Confirmation
from service.sites.upkeep import write_entries
from service.sites.uploads import Received
from service.sites.values import ReadingValues, Row, merged, order_times, row_status

_ACTIVE = CURRENT & ~ReadingRow.retired


def entries_at(
    session: Session,
    site: SiteRow,
    blast_id: str,
    station: str,
    date: Date | None,
    ppv_mm_s: float | None = None,
) -> list[Entry]:
    """The current readings of a blast at a station.

    The date tells a reused blast id apart, unless the same PPV shows that it is being corrected.
    """
    of_blast = find_entries(session, site.name, _ACTIVE, ReadingRow.blast_key == name_key(blast_id))
    there = [entry for entry in of_blast if name_key(entry.values.station) == name_key(station)]
    found = [entry for entry in there if date is None or entry.values.date in (None, date)]
    found = found or [e for e in there if e.status == "used" and e.values.ppv_mm_s == ppv_mm_s]
    if len(dates := {entry.values.date for entry in found} - {None}) > 1:
        listed = ", ".join(sorted(map(str, dates)))
        raise Conflict("several_blasts", f"That blast id was used on {listed}. Send the `date`.")
    return found


def entry_of(session: Session, site: SiteRow, reading_id: int) -> Entry:
    if not (found := find_entries(session, site.name, CURRENT, ReadingRow.reading == reading_id)):
        raise NotFound("reading", str(reading_id))
    return found[0]


def correct(
    session: Session,
    site: SiteRow,
    received: Received,
    there: Sequence[Entry],
    reason: str | None,
    source: Source,
) -> Entry:
    """Put one reading in the place of those `there`, keeping the values that it leaves out."""
    describe_log(site, received)
    (row,) = received.rows
    old = _the_one_meant(row.values, there)
    values = merged(old.values, row.values) if old else row.values
    ((_, fault, values),), _ = complete_rows(session, site.name, [row._replace(values=values)])
    if fault:
        raise Refusal("no_usable_rows", fault)
    for entry in there:
        if entry.status != "withdrawn" and _says_the_same(values, entry.values):
            return entry
    latest = old.order_time if old else log.latest_time(session, site.name)
    entry = Entry(values, row_status(values), order_times([values], latest)[0], reason=reason)
    # More detail about a reading that stands is no new claim about the ground.
    if not (old and old.status in FITTED and values[3:7] == old.values[3:7]):
        hold_if_quiet(session, site, [entry])
    waiting = tuple(other for other in there if old and other.contradicts == old.reading)
    if old and old.status in FITTED and entry.status == "held":
        entry.contradicts, entry.replaces = old.reading, waiting
    else:
        entry.replaces = (old, *waiting) if old else ()
    related = log.related_entries(session, site.name, [values])
    write_entries(session, site, [entry], source, related)
    return entry


def _the_one_meant(values: ReadingValues, there: Sequence[Entry]) -> Entry | None:
    """A station may have two readings of one blast, told apart by instrument, time or distance."""
    fitting = [entry for entry in there if not entry.contradicts] or there
    if len(fitting) > 1:
        fitting = [entry for entry in fitting if labels_agree(values, entry.values)]
    if len(fitting) > 1:
        fitting = [entry for entry in fitting if entry.status != "withdrawn"] or fitting[-1:]
    if len(fitting) > 1:
        fitting = [e for e in fitting if e.values.distance_m == values.distance_m] or fitting
    if len(fitting) > 1:
        listed = ", ".join(str(entry.reading) for entry in fitting)
        raise Conflict(
            "several_readings",
            f"That blast has the readings {listed} at that station. Correct one by its id, with "
            "PUT /sites/{site}/readings/{reading_id}.",
        )
    return fitting[0] if fitting else None


def _says_the_same(new: ReadingValues, old: ReadingValues) -> bool:
    repeats = find_repeats([new], [old], new.features) == [0]
    return repeats and new.ppv_mm_s == old.ppv_mm_s and merged(new, old) == old


def withdraw(
    session: Session, site: SiteRow, entries: Sequence[Entry], reason: str, source: Source
) -> None:
    standing = [entry for entry in entries if entry.status != "withdrawn"]
    log.append(
        session, site, [entry.followed_by("withdrawn", reason) for entry in standing], source
    )


def withdraw_rows(
    session: Session,
    site: SiteRow,
    rows: Sequence[Row],
    kept: Sequence[Row],
    reason: str,
    source: Source,
) -> None:
    """Withdraw the readings that these rows brought, unless they are copies of `kept` rows."""
    related = log.related_entries(session, site.name, [row.values for row in rows])
    found = repeated_entries(site, [*kept, *rows], related)[len(kept) :]
    withdraw(session, site, [e for e in found if e and not e.replaced_by], reason, source)


def retire(
    session: Session, site: SiteRow, chosen: sa.ColumnElement[bool], reason: str, source: Source
) -> None:
    """Withdraw readings in such a way that sending them again adds them."""
    entries = find_entries(session, site.name, _ACTIVE, chosen)
    withdraw(session, site, entries, reason, source)
    log.mark(session, site.name, entries, retired=True)


def confirm(session: Session, site: SiteRow, request: Confirmation, source: Source) -> int:
    """Use held readings, or withdraw them. Gives how many there were."""
    held = find_entries(session, site.name, CURRENT, ReadingRow.status == "held")
    if request.reading_ids is not None:
        wanted = set(request.reading_ids)
        held = [entry for entry in held if entry.reading in wanted]
    if request.decision == "withdraw":
        withdraw(session, site, held, request.reason or "Withdrawn while held.", source)
        return len(held)
    entries: dict[int, Entry] = {}
    for entry in held:
        confirmed = entry.followed_by(row_status(entry.values), request.reason or "Confirmed.")
        if not entry.contradicts or request.decision == "keep_both":
            entries[entry.reading] = confirmed
            continue
        # Of several that contradict one reading, the last takes its place and ends them all.
        if earlier := entries.get(entry.contradicts):
            rivals = earlier.replaces
        else:
            rivals = tuple(
                find_entries(session, site.name, CURRENT, ReadingRow.reading == entry.contradicts)
            )
        confirmed.replaces = (*rivals, entry)
        if rivals and not entry.values.date:
            confirmed.order_time = rivals[0].order_time
        entries[entry.contradicts] = confirmed
    log.append(session, site, list(entries.values()), source)
    return len(held)
