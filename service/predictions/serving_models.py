"""Who answers for a site or a pinned version, and who stands in. Read from the database."""

import logging
from collections.abc import Set
from dataclasses import dataclass, replace

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from service.core.base import Notice
from service.core.readings import NO_STATION
from service.db.database import OUTAGES
from service.db.datasets import DatasetRow, RecordRow
from service.db.registry import ModelRow
from service.keys.access import Caller
from service.predictions.cases import Aliases, Case
from service.predictions.predictor import GENERIC, Predictor
from service.predictions.schemas import ModelSelector, Source
from service.registry.features import input_aliases
from service.registry.operations import (
    damaged,
    find_fallback,
    find_model,
    find_site,
    load_fitted,
    objections_to,
)

_NO_SITE = Notice(code="no_site", message="No site or model was named.")
_NO_MODEL = Notice(code="no_model", message="The site has no chosen model.")
_NO_LAW = Notice(code="no_site_law", message="The site's records give no usable USBM law.")
_LAST_RESORT = replace(GENERIC, notices=[_NO_LAW, *GENERIC.notices])
_SIMULATED = Notice(
    code="simulated_data", message="The model was fitted to simulated data, not to a real site."
)
_NO_CAUSE_FOR_CARE = {"networks_add_nothing"}

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class ServingModels:
    model: Predictor | Notice
    """The chosen or pinned model, or why there is none."""
    fallback: Predictor
    aliases: Aliases | None = None
    site: str | None = None
    revision: int = 0
    stored_bytes: int = 0


NO_SITE = ServingModels(_NO_SITE, GENERIC)


def load_site(session: Session, name: str) -> ServingModels:
    site = find_site(session, Caller(), name)
    model = session.get(ModelRow, site.model_id) if site.model_id else None
    return _load(session, name, model, site.revision)


def load_pinned(session: Session, model_id: str) -> ServingModels:
    model = find_model(session, Caller(), model_id)
    return _load(session, model.site, model, 0)


def _load(session: Session, site: str, model: ModelRow | None, revision: int) -> ServingModels:
    law = find_fallback(session, site, model)
    rows = [row for row in (model, law) if row]
    if not rows:
        return ServingModels(_NO_MODEL, _LAST_RESORT, None, site, revision)
    dataset = session.get_one(DatasetRow, rows[0].dataset_id)
    stations = _stations(session, dataset.id)
    first = _predictor(model, "model", dataset, stations) if model else _NO_MODEL
    second = _predictor(law, "site_usbm", dataset, stations) if law else None
    fallback = second if isinstance(second, Predictor) else _LAST_RESORT
    size = sum(len(row.fitted) for row in rows) + sum(map(len, stations))
    return ServingModels(first, fallback, input_aliases(dataset), site, revision, size)


def _stations(session: Session, dataset_id: str) -> Set[str]:
    read = sa.select(RecordRow.station).where(RecordRow.status != "rejected")
    names = session.scalars(read.filter_by(dataset_id=dataset_id).distinct())
    return frozenset(name for name in names if name)


def _predictor(
    row: ModelRow, source: Source, dataset: DatasetRow, stations: Set[str]
) -> Predictor | Notice:
    try:
        model = load_fitted(row)
        notices = [Notice(**notice) for notice in row.report["warnings"]]
        notices = [notice for notice in notices if notice.code not in _NO_CAUSE_FOR_CARE]
        notices += objections_to(row) if source == "model" else []
        notices += [_SIMULATED] if dataset.simulated else []
        known = model.stations or stations
        predictor = Predictor(source, row.id, model, dataset.ppv_kind, known, notices)
        _try_out(predictor)
    except OUTAGES:
        raise
    except Exception:  # Damage can show as any error, from the parser's to NumPy's.
        log.exception("A stored model is damaged", extra={"model_id": row.id})
        refusal = damaged(row)
        return Notice(code=refusal.code, message=refusal.message)
    return predictor


def _try_out(predictor: Predictor) -> None:
    """JSON that parses may still hold arrays that do not fit together."""
    low = {name: limits[0] for name, limits in predictor.ranges.items()}
    case = Case(low["distance_m"], low["charge_kg"], NO_STATION, low, None, False, [])
    (reply,) = predictor.predict(ModelSelector(), [case])
    np.asarray_chkfinite([reply["ppv_mm_s"], reply["upper_mm_s"]])
