"""Read models and sites for the API."""

from functools import partial

import sqlalchemy as sa
from sqlalchemy.orm import Session

from service.core.base import Notice
from service.core.models.forecast import DEFAULT_CONFIDENCE
from service.db.datasets import DatasetRow
from service.db.paging import Page, PageRequest, paginate
from service.db.registry import ModelRow, ServingRow, SiteRow
from service.keys.access import Caller
from service.registry.operations import find_fallback, load_fitted, objections_to
from service.registry.schemas import Model, ModelSummary, Serving, Site, SiteSummary

_summarise = partial(ModelSummary.model_validate, from_attributes=True)


def list_models(
    session: Session, caller: Caller, site: str | None, dataset_id: str | None, page: PageRequest
) -> Page[ModelSummary]:
    models = sa.select(ModelRow).where(caller.visible(ModelRow.site))
    if site is not None:
        models = models.filter_by(site=site)
    if dataset_id is not None:
        models = models.filter_by(dataset_id=dataset_id)
    return paginate(session, models, ModelRow.id, page, _summarise)


def describe_model(session: Session, row: ModelRow) -> Model:
    fitted = load_fitted(row)
    dataset = session.get_one(DatasetRow, row.dataset_id)
    details = {
        "chosen": session.get_one(SiteRow, row.site).model_id == row.id,
        "libraries": row.libraries,
        "simulated": dataset.simulated,
        "ppv_kind": dataset.ppv_kind,
        "features": fitted.features,
        "stations": sorted(fitted.stations),
        "ranges": {name: {"low": low, "high": high} for name, (low, high) in fitted.ranges.items()},
        "monotone": fitted.is_monotone(DEFAULT_CONFIDENCE),
    }
    return Model.model_validate(row.report | dict(_summarise(row)) | details)


def list_sites(session: Session, caller: Caller, page: PageRequest) -> Page[SiteSummary]:
    sites = sa.select(SiteRow).where(caller.visible(SiteRow.name))
    show = partial(SiteSummary.model_validate, from_attributes=True)
    return paginate(session, sites, SiteRow.name, page, show, descending=False)


def describe_site(session: Session, site: SiteRow) -> Site:
    model = session.get(ModelRow, site.model_id) if site.model_id else None
    fallback = find_fallback(session, site.name, model)
    newest = session.scalar(sa.select(sa.func.max(DatasetRow.id)).filter_by(site=site.name))
    warnings = objections_to(model) if model else []
    if model and model.dataset_id != newest:
        message = f"Dataset {newest} is newer than the model's. Check the model on it, or retrain."
        warnings.append(Notice(code="newer_dataset", message=message))
    return Site(
        name=site.name,
        model_id=site.model_id,
        created_at=site.created_at,
        fallback_model_id=fallback.id if fallback else None,
        newest_dataset_id=newest,
        warnings=warnings,
    )


def list_history(session: Session, site: SiteRow, page: PageRequest) -> Page[Serving]:
    periods = sa.select(ServingRow).filter_by(site=site.name)
    show = partial(Serving.model_validate, from_attributes=True)
    return paginate(session, periods, ServingRow.id, page, show)
