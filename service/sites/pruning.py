"""Delete the older of the versions that a site made by itself."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from service.db.datasets import DatasetRow
from service.db.jobs import UNFINISHED, JobRow
from service.db.log import ReadingRow
from service.db.registry import ModelRow, SiteRow

KEPT_VERSIONS = 20
# More readings of the latest blasts may come, and they need the versions that forecast the first.
_KEPT_FORECASTERS = 5


def prune(session: Session, site: SiteRow) -> None:
    """Call with the site locked. The log stays whole, so any version's readings can be found."""
    needed = [site.model_id or "", site.law_id or "", *_latest_forecasters(session, site)]
    unneeded = ModelRow.automatic & ModelRow.id.not_in(needed)

    retrained = sa.select(ModelRow.id).filter_by(site=site.name).where(ModelRow.job_id.is_not(None))
    old = retrained.where(unneeded).order_by(ModelRow.id.desc()).offset(KEPT_VERSIONS)
    _delete(session, ModelRow, old)
    ended = sa.select(JobRow.id).filter_by(site=site.name, kind="retrain")
    ended = ended.where(JobRow.status.not_in(UNFINISHED)).order_by(JobRow.id.desc())
    has_model = sa.exists().where(ModelRow.job_id == JobRow.id)
    _delete(
        session,
        JobRow,
        sa.select(JobRow.id).where(JobRow.id.in_(ended.offset(KEPT_VERSIONS)), ~has_model),
    )

    snapshots = sa.select(DatasetRow.id).filter_by(site=site.name, kind="snapshot")
    older = snapshots.order_by(DatasetRow.id.desc()).offset(KEPT_VERSIONS)
    in_use = sa.exists().where(JobRow.dataset_id == DatasetRow.id) | sa.exists().where(
        ModelRow.dataset_id == DatasetRow.id, ModelRow.job_id.is_not(None) | ~unneeded
    )
    if idle := session.scalars(
        sa.select(DatasetRow.id).where(DatasetRow.id.in_(older), ~in_use)
    ).all():
        session.execute(sa.delete(ModelRow).where(ModelRow.dataset_id.in_(idle)))
        session.execute(sa.delete(DatasetRow).where(DatasetRow.id.in_(idle)))


def _delete(session: Session, table: type[ModelRow] | type[JobRow], ids: sa.Select[str]) -> None:
    if found := session.scalars(ids).all():
        session.execute(sa.delete(table).where(table.id.in_(found)))


def _latest_forecasters(session: Session, site: SiteRow) -> list[str]:
    latest = sa.select(ReadingRow.forecast_model_id).filter_by(site=site.name)
    ids = session.scalars(latest.order_by(ReadingRow.entry.desc()).limit(1000))
    return list(dict.fromkeys(filter(None, ids)))[:_KEPT_FORECASTERS]
