"""Add rows to a site's log. Each is new, a repeat, or held until a person confirms it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlalchemy.orm import Session

from service.core.base import Notice
from service.core.errors import Refusal
from service.core.monitoring.quiet import too_quiet
from service.db.datasets import PpvKind
from service.db.log import FITTED
from service.db.registry import SiteRow
from service.ingest.text import list_lines
from service.predictions.serving_models import load_predictor
from service.registry.features import design_features, merge_features
from service.sites import log
from service.sites.completion import respell
from service.sites.log import Entry, Source
from service.sites.matching import find_repeats, find_rivals, first_copies
from service.sites.schemas import LogCounts
from service.sites.scorecard import forecast_of
from service.sites.stations import spellings
from service.sites.upkeep import write_entries
from service.sites.uploads import Received, remember_layout
from service.sites.values import Row, merged, order_times, row_status

TOO_QUIET = "It is far quieter than the site's other readings. Check its units."
_CONTRADICTS = "It contradicts reading {}, which has the same blast and place."


def feed(
    session: Session, site: SiteRow, received: Received, source: Source
) -> tuple[LogCounts, list[Notice]]:
    """Call with the site locked, and then call `keep_current`."""
    describe_log(site, received)
    usable = [row for row in received.rows if row.reason is None]
    # Another feed may have added a station since these rows were read.
    usable, _ = respell(usable, "station", spellings(session, site.name).values())
    rows = [usable[index] for index in first_copies([row.values for row in usable])]
    related = log.related_entries(session, site.name, [row.values for row in rows])
    repeats = repeated_entries(site, rows, related)
    fresh = [row for row, entry in zip(rows, repeats, strict=True) if entry is None]
    repeated = [entry for entry in repeats if entry]

    resent = len(repeated) >= len(fresh)
    entries = _new_entries(session, site, fresh, _unrepeated(related, repeated), resent)
    hold_if_quiet(session, site, entries)
    completed = list(_completions(rows, repeats))
    write_entries(session, site, entries + completed, source, related)
    log.mark(session, site.name, repeated, sent_again=True)
    held = [entry for entry in entries if entry.status == "held"]
    counts = LogCounts(
        added=len(entries) - len(held),
        unchanged=len(usable) - len(entries) - len(completed),
        held=len(held),
        corrected=len(completed),
    )
    return counts, list(_explain(held))


def fits_the_log(site: SiteRow, ppv_kind: PpvKind | None) -> bool:
    return not (site.readings or site.held) or ppv_kind in (None, site.ppv_kind)


def other_kind(site: SiteRow, ppv_kind: PpvKind | None) -> Refusal:
    return Refusal(
        "mixed_ppv_kinds",
        f"The site's log holds PPV of kind `{site.ppv_kind}` and these readings are of kind "
        f"`{ppv_kind}`. Name the matching column in `columns`, or send `replace_log=true`.",
    )


def describe_log(site: SiteRow, received: Received) -> None:
    """Note what the site's log holds from now on."""
    if not fits_the_log(site, received.ppv_kind):
        raise other_kind(site, received.ppv_kind)
    if not (site.readings or site.held):
        # A component taken for a vector sum would understate; the reverse errs on the safe side.
        site.ppv_kind, site.simulated = received.ppv_kind or "component", False
    site.simulated |= received.simulated
    site.features = merge_features(site.features, received.features)
    remember_layout(site, received.layout)


def repeated_entries(
    site: SiteRow, rows: Sequence[Row], related: Sequence[Entry]
) -> list[Entry | None]:
    """Past entries count too, so that a resent file undoes no correction and no withdrawal."""
    stored = sorted(related, key=lambda entry: entry.replaced_by is not None)
    found = find_repeats(
        [row.values for row in rows],
        [entry.values for entry in stored],
        design_features(site.features),
        [entry.reading for entry in stored],
    )
    return [None if index is None else stored[index] for index in found]


def _unrepeated(related: Sequence[Entry], repeated: Sequence[Entry]) -> list[Entry]:
    """The current readings that the upload does not have."""
    sent = {entry.reading for entry in repeated}
    standing = (entry for entry in related if not entry.replaced_by and not entry.contradicts)
    return [entry for entry in standing if entry.reading not in sent]


def _new_entries(
    session: Session, site: SiteRow, rows: Sequence[Row], others: Sequence[Entry], resent: bool
) -> list[Entry]:
    values = [row.values for row in rows]
    rivals = find_rivals(values, [entry.values for entry in others], resent=resent)
    times = order_times(values, log.latest_time(session, site.name))
    entries = []
    for row, index, time in zip(rows, rivals, times, strict=True):
        entry = Entry(row.values, row_status(row.values), time, row.line)
        if index is not None and others[index].status in FITTED:
            entry.status, entry.contradicts = "held", others[index].reading
            entry.reason = _CONTRADICTS.format(entry.contradicts)
        elif index is not None:
            entry.replaces = (others[index],)
        entries.append(entry)
    return entries


def hold_if_quiet(session: Session, site: SiteRow, entries: Sequence[Entry]) -> None:
    judged = [entry for entry in entries if entry.status in FITTED]
    if judged and (law := load_predictor(session, site.law_id)):
        quiet = too_quiet(*forecast_of(session, site, law, [entry.values for entry in judged]))
        for index in quiet.nonzero()[0].tolist():
            judged[index].status, judged[index].reason = "held", TOO_QUIET


def _completions(rows: Sequence[Row], repeats: Sequence[Entry | None]) -> Iterator[Entry]:
    """New versions of the readings to which a repeat adds something, such as a blast id."""
    for row, entry in zip(rows, repeats, strict=True):
        if not entry or entry.replaced_by or entry.status not in FITTED:
            continue
        values = merged(row.values, entry.values)
        if values != entry.values:
            (time,) = order_times([values], entry.order_time)
            completed = entry.followed_by(entry.status, "Completed by a later upload.")
            yield replace(completed, values=values, order_time=time, line=row.line)


def _explain(held: Sequence[Entry]) -> Iterator[Notice]:
    for quiet, cause in (
        (True, "are far quieter than the site's log, as if in the wrong unit"),
        (False, "contradict stored readings of the same blast and place"),
    ):
        if not (
            lines := [entry.line or 0 for entry in held if (entry.reason == TOO_QUIET) == quiet]
        ):
            continue
        message = (
            f"{len(lines):,} reading(s) {cause} ({list_lines(lines, 20)}). They are kept, but held "
            "out of every fit until confirmed. POST /sites/{site}/readings/confirm does so."
        )
        yield Notice(code="readings_held", message=message)
