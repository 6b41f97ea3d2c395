"""Read models for the API."""

from functools import partial

import sqlalchemy as sa
from sqlalchemy.orm import Session

from service.core.models.forecast import DEFAULT_CONFIDENCE
from service.db.datasets import DatasetRow
from service.db.paging import Page, PageRequest, paginate
from service.db.registry import ModelRow, SiteRow
from service.keys.access import Caller
from service.registry.operations import load_fitted
from service.registry.schemas import Model, ModelSummary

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
