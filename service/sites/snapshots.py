"""The log at one moment as a dataset, with the USBM law that is fitted on it."""

import contextlib
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.orm import Session

from service.core.base import Notice
from service.core.errors import Refusal
from service.core.profile import Profile
from service.core.readings import Readings
from service.core.training.report_builder import Trained
from service.core.training.train import train_site_law
from service.db.base import JsonList, JsonObject
from service.db.datasets import DatasetRow, PpvKind
from service.db.registry import SiteRow
from service.registry import changes
from service.registry.operations import store_site_law
from service.sites.log import load_values, readings_of
from service.sites.profile import profile_at, profile_of

# A longer log is refitted once a hundredth of it has changed, so that adding a reading stays
# quick. So few readings hardly move the law, and the scorecard acts on them at once.
ALWAYS_REFITTED = 10_000
_CHANGED_SHARE = 0.01


@dataclass(frozen=True, slots=True)
class Snapshot:
    """A snapshot that is ready to be stored."""

    position: int
    ppv_kind: PpvKind
    features: JsonList
    rows: JsonObject
    blasts: int
    law: Trained | None
    profile: Profile


def prepare_snapshot(session: Session, site: SiteRow) -> tuple[Snapshot, Readings]:
    values = load_values(session, site.name, site.log_position)
    log = readings_of(session, site.name, values, site.features)
    law = None
    with contextlib.suppress(Refusal):
        law = train_site_law(log) if log.exact.any() else None
    used = int(log.exact.sum())
    rows = {"received": len(log), "used": used, "censored": len(log) - used}
    rows |= {"rejected": 0, "excluded": 0}
    profile = profile_of(session, site, values)
    described = site.log_position, site.ppv_kind, site.features
    return Snapshot(*described, rows, log.blast_count, law, profile), log


def store_snapshot(session: Session, site: SiteRow, snapshot: Snapshot) -> DatasetRow:
    """Call with the site locked. Its law becomes the site's, unless the site has a later one."""
    newest = law_dataset(session, site)
    position = site.log_position - changes_since_law(session, site)
    if newest and position == snapshot.position:
        return newest
    same = sa.select(DatasetRow).filter_by(
        site=site.name, kind="snapshot", log_position=snapshot.position
    )
    if position > snapshot.position and (stored := session.scalar(same.limit(1))):
        return stored
    warnings: list[Notice] = snapshot.law.report.warnings if snapshot.law else []
    dataset = DatasetRow(
        site=site.name,
        kind="snapshot",
        log_position=snapshot.position,
        ppv_kind=snapshot.ppv_kind,
        simulated=site.simulated,
        rows=snapshot.rows,
        blasts=snapshot.blasts,
        features=snapshot.features,
        warnings=[warning.model_dump() for warning in warnings],
        **{name: [] for name in ("parts", "exclusions", "rejected", "suspects", "upload_warnings")},
    )
    session.add(dataset)
    session.flush()
    store_site_law(session, dataset, snapshot.law)
    if position < snapshot.position:
        adopt_law(session, site, dataset, snapshot.profile)
    return dataset


def adopt_law(
    session: Session, site: SiteRow, dataset: DatasetRow | None, profile: Profile | None = None
) -> None:
    """Serve the law of a dataset that holds just what the log does."""
    site.snapshot_id = dataset.id if dataset else None
    site.law_id = dataset.usbm["model_id"] if dataset and dataset.usbm else None
    site.profile = (profile or profile_at(session, site, site.log_position)).model_dump(mode="json")
    changes.record(session, site)


def law_dataset(session: Session, site: SiteRow) -> DatasetRow | None:
    return session.get(DatasetRow, site.snapshot_id) if site.snapshot_id else None


def changes_since_law(session: Session, site: SiteRow) -> int:
    dataset = law_dataset(session, site)
    return site.log_position - (dataset.log_position or 0 if dataset else 0)


def law_is_due(session: Session, site: SiteRow) -> bool:
    least = _CHANGED_SHARE * site.readings if site.readings > ALWAYS_REFITTED else 0
    return changes_since_law(session, site) > least
