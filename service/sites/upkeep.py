"""What follows from every change to a site's log, in the same transaction."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from service.core.errors import Refusal
from service.db.datasets import DatasetRow
from service.db.registry import SiteRow
from service.registry import changes
from service.sites import log, snapshots
from service.sites.log import Entry, Source
from service.sites.pruning import prune
from service.sites.scorecard import add_forecasts, score_site
from service.sites.serving import check_pinned, retrain_if_due, stop_serving
from service.sites.stations import note_stations


def write_entries(
    session: Session,
    site: SiteRow,
    entries: Sequence[Entry],
    source: Source,
    related: Sequence[Entry] = (),
) -> None:
    """Call with the site locked, and then call `keep_current`."""
    add_forecasts(session, site, entries, related)
    note_stations(session, site.name, [entry.values for entry in entries])
    # A stored plan brings inputs that no upload has declared.
    new = set().union(*(entry.values.features for entry in entries))
    new -= {feature["name"] for feature in site.features}
    site.features = [
        *site.features,
        *({"name": n, "use": "design", "headers": {}} for n in sorted(new)),
    ]
    log.append(session, site, entries, source)


def keep_current(session: Session, site: SiteRow) -> None:
    """Bring the scorecard and the law up to date with the log, and have the model retrained."""
    score_site(session, site)
    if snapshots.law_is_due(session, site):
        _refit_law(session, site)
    retrain_if_due(session, site)
    changes.record(session, site)


def current_snapshot(session: Session, site: SiteRow) -> DatasetRow:
    """Call with the site locked."""
    if snapshots.changes_since_law(session, site):
        _refit_law(session, site)
    dataset = snapshots.law_dataset(session, site)
    if dataset is None or not site.readings:
        raise Refusal("no_readings", f"The log of {site.name!r} has no readings in use.")
    return dataset


def _refit_law(session: Session, site: SiteRow) -> None:
    if not site.readings:
        stop_serving(session, site)
        return snapshots.adopt_law(session, site, None)
    snapshot, readings = snapshots.prepare_snapshot(session, site)
    snapshots.store_snapshot(session, site, snapshot)
    check_pinned(session, site, readings)
    return prune(session, site)
