"""Who answers for a site or a pinned version, and who stands in. Read from the database."""

import contextlib
import logging
from dataclasses import dataclass, field, replace

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from service.core.base import Notice
from service.core.errors import Refusal
from service.core.models.fitted import FittedModel
from service.core.models.laws import Law
from service.core.readings import NO_STATION
from service.db.database import OUTAGES
from service.db.datasets import DatasetRow
from service.db.registry import ModelRow, SiteRow
from service.keys.access import Caller
from service.predictions.cases import Case
from service.predictions.predictor import GENERIC, Predictor
from service.predictions.schemas import ModelSelector, Source
from service.predictions.site_facts import SiteFacts, load_facts
from service.registry.features import input_aliases
from service.registry.operations import (
    damaged,
    find_model,
    find_site,
    find_site_law,
    load_fitted,
    objections_to,
)
from service.registry.widening import bound_notices, drift_notices, law_widening, site_widening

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
    facts: SiteFacts = field(default_factory=SiteFacts)
    site: str | None = None
    revision: int = 0
    stored_bytes: int = 0


NO_SITE = ServingModels(_NO_SITE, GENERIC)


def load_site(session: Session, name: str) -> ServingModels:
    """The site's chosen model and the law of its log, both with the site's widening."""
    site = find_site(session, Caller(), name)
    model, law = (
        session.get(ModelRow, each) if each else None for each in (site.model_id, site.law_id)
    )
    widenings = site_widening(site), law_widening(site)
    return _load(session, site, model, law, site, widenings, bound_notices(site))


def load_pinned(session: Session, model_id: str) -> ServingModels:
    """One version and the law of its dataset. Their PPV never changes."""
    model = find_model(session, Caller(), model_id)
    site = find_site(session, Caller(), model.site)
    dataset = session.get_one(DatasetRow, model.dataset_id)
    law = find_site_law(session, dataset.id)
    return _load(session, site, model, law, dataset, (0.0, 0.0), drift_notices(site, widened=False))


def load_predictor(session: Session, model_id: str | None) -> Predictor | None:
    """One version alone. None if it is missing or damaged."""
    row = session.get(ModelRow, model_id) if model_id else None
    found = row and _predictor(session, row, "model")
    return found if isinstance(found, Predictor) else None


def _load(
    session: Session,
    site: SiteRow,
    model: ModelRow | None,
    law: ModelRow | None,
    inputs_of: SiteRow | DatasetRow,
    widenings: tuple[float, float],
    notices: list[Notice],
) -> ServingModels:
    def as_served(row: ModelRow, source: Source, widening: float) -> Predictor | Notice:
        found = _predictor(session, row, source)
        if isinstance(found, Notice):
            return found
        return replace(found, widening=widening, notices=[*notices, *found.notices])

    first = as_served(model, "model", widenings[0]) if model else _NO_MODEL
    second = as_served(law, "site_usbm", widenings[1]) if law else None
    fallback = second if isinstance(second, Predictor) else _LAST_RESORT
    fitted = first.model if isinstance(first, Predictor) else None
    aliases = input_aliases(inputs_of) if model or law else None
    facts = load_facts(session, site, aliases, fitted, fallback.model)
    size = sum(len(row.fitted) for row in (model, law) if row) + facts.stored_bytes
    return ServingModels(first, fallback, facts, site.name, site.revision, size)


def _predictor(session: Session, row: ModelRow, source: Source) -> Predictor | Notice:
    kind = sa.select(DatasetRow.ppv_kind, DatasetRow.simulated).filter_by(id=row.dataset_id)
    dataset = session.execute(kind).one()
    try:
        model = _with_floor(session, row, load_fitted(row))
        notices = [Notice(**notice) for notice in row.report["warnings"]]
        notices = [notice for notice in notices if notice.code not in _NO_CAUSE_FOR_CARE]
        notices += objections_to(row) if source == "model" else []
        notices += [_SIMULATED] if dataset.simulated else []
        predictor = Predictor(source, row.id, model, dataset.ppv_kind, notices)
        _try_out(predictor)
    except OUTAGES:
        raise
    except Exception:  # Damage can show as any error, from the parser's to NumPy's.
        log.exception("A stored model is damaged", extra={"model_id": row.id})
        refusal = damaged(row)
        return Notice(code=refusal.code, message=refusal.message)
    return predictor


def _with_floor(session: Session, row: ModelRow, model: FittedModel) -> FittedModel:
    """A learned model of format 1 does not hold the law that is its floor at short distances."""
    if model.site_law or isinstance(model.curve, Law):
        return model
    with contextlib.suppress(Refusal):  # A damaged law must not take the model with it.
        stored = find_site_law(session, row.dataset_id)
        if stored and isinstance(law := load_fitted(stored).curve, Law):
            return model.backed_by(law)
    return model


def _try_out(predictor: Predictor) -> None:
    """JSON that parses may still hold arrays that do not fit together."""
    low = {name: limits[0] for name, limits in predictor.ranges.items()}
    case = Case(low["distance_m"], low["charge_kg"], NO_STATION, low, None, False, [])
    (reply,) = predictor.predict(ModelSelector(), [case])
    np.asarray_chkfinite([reply["ppv_mm_s"], reply["upper_mm_s"]])
