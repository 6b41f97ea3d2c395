"""A site and its log as the API shows them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date as Date
from functools import partial

import sqlalchemy as sa
from sqlalchemy.orm import Session

from service.core.base import Notice
from service.db.datasets import DatasetRow
from service.db.jobs import JobRow
from service.db.log import ReadingRow, ReadingStatus
from service.db.paging import Page, PageRequest, paginate
from service.db.registry import ModelRow, ServingRow, SiteRow
from service.errors import NotFound
from service.keys.access import Caller
from service.predictions.serving_models import load_predictor
from service.predictions.site_facts import implausible_law
from service.registry.operations import objections_to
from service.registry.widening import bound_notices
from service.sites.log import CURRENT
from service.sites.matching import name_key
from service.sites.schemas import Reading, ReadingForecast, Serving, Site, SiteSummary
from service.sites.stations import spellings
from service.sites.values import CENSORING_NAMES


@dataclass(frozen=True, slots=True)
class ReadingFilter:
    station: str | None = None
    blast_id: str | None = None
    statuses: Sequence[ReadingStatus] | None = None
    first_day: Date | None = None
    last_day: Date | None = None


def list_sites(session: Session, caller: Caller, page: PageRequest) -> Page[SiteSummary]:
    sites = sa.select(SiteRow).where(caller.visible(SiteRow.name))
    show = partial(SiteSummary.model_validate, from_attributes=True)
    return paginate(session, sites, SiteRow.name, page, show, descending=False)


def describe_site(session: Session, site: SiteRow) -> Site:
    uploads = sa.select(DatasetRow).filter_by(site=site.name, kind="upload")
    newest = session.scalar(uploads.order_by(DatasetRow.id.desc()).limit(1))
    return Site(
        **dict(SiteSummary.model_validate(site, from_attributes=True)),
        pinned=site.pinned,
        retrains=site.training is not None and not site.pinned,
        fallback_model_id=site.law_id,
        newest_dataset_id=newest.id if newest else None,
        ppv_kind=site.ppv_kind,
        simulated=site.simulated,
        warnings=list(_site_warnings(session, site, newest)),
    )


def _site_warnings(session: Session, site: SiteRow, newest: DatasetRow | None) -> Iterator[Notice]:
    yield from answer_notices(session, site)
    if site.held:
        message = (
            f"{site.held:,} reading(s) are held out of every fit. Review them, and then POST "
            "/sites/{site}/readings/confirm."
        )
        yield Notice(code="readings_held", message=message)
    model = session.get(ModelRow, site.model_id) if site.model_id else None
    yield from objections_to(model) if model else ()
    if newest and newest.format == 1 and newest.log_position is None:
        message = f"Dataset {newest.id} is newer than the log. Upload its readings to add them."
        yield Notice(code="newer_dataset", message=message)
    elif model and site.pinned and is_behind_log(session, site, model):
        message = "The log has changed since the pinned model was fitted. Unpin it to retrain."
        yield Notice(code="newer_dataset", message=message)
    retrainings = sa.select(JobRow).filter_by(site=site.name, kind="retrain")
    latest = session.scalar(retrainings.order_by(JobRow.id.desc()).limit(1))
    if latest and latest.error and site.trained_position < site.log_position:
        message = f"The latest retraining failed. {latest.error['message']}"
        yield Notice(code="retraining_failed", message=message)


def answer_notices(session: Session, site: SiteRow) -> list[Notice]:
    """What now widens the site's bound, or stops its design answers."""
    law = None if site.law_confirmed else load_predictor(session, site.law_id)
    implausible = implausible_law(law.model) if law else None
    return [*([implausible] if implausible else []), *bound_notices(site)]


def is_behind_log(session: Session, site: SiteRow, model: ModelRow) -> bool:
    position = session.scalar(sa.select(DatasetRow.log_position).filter_by(id=model.dataset_id))
    return position is not None and position < site.log_position


def list_history(session: Session, site: SiteRow, page: PageRequest) -> Page[Serving]:
    periods = sa.select(ServingRow).filter_by(site=site.name)
    show = partial(Serving.model_validate, from_attributes=True)
    return paginate(session, periods, ServingRow.id, page, show)


def list_readings(
    session: Session,
    site: str,
    wanted: ReadingFilter,
    page: PageRequest,
    *,
    newest_first: bool = False,
) -> Page[Reading]:
    rows = sa.select(ReadingRow).filter_by(site=site).where(CURRENT)
    if wanted.station is not None:
        rows = rows.filter_by(
            station=spellings(session, site).get(name_key(wanted.station) or "", "")
        )
    if wanted.blast_id is not None:
        rows = rows.filter_by(blast_key=name_key(wanted.blast_id))
    if wanted.statuses:
        rows = rows.where(ReadingRow.status.in_(wanted.statuses))
    if wanted.first_day:
        rows = rows.where(ReadingRow.date >= wanted.first_day)
    if wanted.last_day:
        rows = rows.where(ReadingRow.date <= wanted.last_day)
    return paginate(
        session, rows, ReadingRow.reading, page, describe_reading, descending=newest_first
    )


def current_reading(session: Session, site: str, reading_id: int) -> Reading:
    latest = sa.select(ReadingRow).filter_by(site=site, reading=reading_id)
    if (row := session.scalar(latest.order_by(ReadingRow.entry.desc()).limit(1))) is None:
        raise NotFound("reading", str(reading_id))
    return describe_reading(row)


def reading_history(session: Session, site: str, reading_id: int) -> Page[Reading]:
    """Every version, and the held readings that disputed it, oldest first."""
    own = (ReadingRow.reading == reading_id) | (ReadingRow.contradicts == reading_id)
    versions = session.scalars(
        sa.select(ReadingRow).filter_by(site=site).where(own).order_by(ReadingRow.entry)
    ).all()
    if not versions:
        raise NotFound("reading", str(reading_id))
    return Page(items=list(map(describe_reading, versions)), next_cursor=None)


def describe_entry(session: Session, site: str, entry: int) -> Reading:
    return describe_reading(session.get_one(ReadingRow, (site, entry)))


def describe_reading(row: ReadingRow) -> Reading:
    forecast = row.forecast_model_id and ReadingForecast.model_validate(
        {
            "ppv_mm_s": row.forecast_mm_s,
            "upper_mm_s": row.forecast_upper_mm_s,
            "model_id": row.forecast_model_id,
            "airblast_db": row.forecast_airblast_db,
            "airblast_upper_db": row.forecast_airblast_upper_db,
        }
    )
    stored = {name: value for name, value in vars(row).items() if name in Reading.model_fields}
    shown = {
        "id": row.reading,
        "censoring": CENSORING_NAMES.get(row.censoring),
        "features": row.features or {},
        "forecast": forecast,
    }
    return Reading.model_validate(stored | (row.details or {}) | shown)
