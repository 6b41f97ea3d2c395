"""Find sites, and store and load their model versions."""

import platform
import time
from functools import cache
from importlib.metadata import version

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from service.core.base import Notice
from service.core.errors import Refusal
from service.core.models.fitted import FittedModel
from service.core.training.report import HeldOut
from service.core.training.report_builder import Trained
from service.db.base import JsonObject
from service.db.datasets import DatasetRow
from service.db.registry import ModelRow, ServingRow, SiteRow
from service.errors import Conflict, NotFound
from service.keys.access import Caller
from service.registry import changes


def ensure_site(session: Session, name: str) -> None:
    insert = sqlite.insert if session.get_bind().dialect.name == "sqlite" else postgresql.insert
    # A site that is deleted and made again must not pass for its old self in any process's memory.
    revision = time.time_ns() // 1000
    session.execute(insert(SiteRow).values(name=name, revision=revision).on_conflict_do_nothing())


def find_site(session: Session, caller: Caller, name: str) -> SiteRow:
    caller.require_site(name)
    if (site := session.get(SiteRow, name)) is None:
        raise NotFound("site", name)
    return site


def find_model(session: Session, caller: Caller, model_id: str) -> ModelRow:
    model = session.get(ModelRow, model_id)
    if model is None or not caller.sees(model.site):
        raise NotFound("model", model_id)
    return model


def find_site_law(session: Session, dataset_id: str) -> ModelRow | None:
    """The law that was fitted when the dataset was stored, if one could be."""
    return session.scalar(sa.select(ModelRow).filter_by(dataset_id=dataset_id, job_id=None))


def store_site_law(session: Session, dataset: DatasetRow, law: Trained | None) -> None:
    if law:
        model = store_model(
            session,
            site=dataset.site,
            dataset_id=dataset.id,
            trained=law.model_copy(update={"held_out": None}),
            automatic=dataset.kind == "snapshot",
        )
        dataset.usbm = law_constants(law) | {"model_id": model.id}


def law_constants(law: Trained) -> JsonObject:
    """As a dataset shows them."""
    return law.report.site_law.model_dump(include={"k", "b", "r2_log"})


def store_model(
    session: Session,
    *,
    site: str,
    dataset_id: str,
    trained: Trained,
    job_id: str | None = None,
    automatic: bool = False,
) -> ModelRow:
    """Add the site's next version. With no job, it is the dataset's site law."""
    model = ModelRow(
        site=site,
        dataset_id=dataset_id,
        job_id=job_id,
        algorithm=trained.model.algorithm,
        recipe=trained.model.recipe,
        error_ratio=trained.report.error_ratio,
        automatic=automatic,
        libraries=_libraries(),
        report=trained.report.model_dump(mode="json"),
        fitted=trained.model.model_dump_json(),
        held_out=trained.held_out.model_dump_json() if trained.held_out else None,
    )
    row = lock_site(session, site)
    row.last_version += 1
    model.version = row.last_version
    session.add(model)
    session.flush()
    return model


def load_fitted(model: ModelRow) -> FittedModel:
    try:
        return FittedModel.model_validate_json(model.fitted)
    except (ValueError, TypeError) as error:
        raise damaged(model) from error


def damaged(model: ModelRow) -> Refusal:
    return Refusal(
        "damaged_model",
        f"The stored model {model.id} is damaged: restore a backup, or train and choose another.",
    )


def load_held_out(session: Session, model_id: str) -> HeldOut | None:
    """None for a model with too few blasts to hold any out."""
    text = session.scalar(sa.select(ModelRow.held_out).filter_by(id=model_id))
    return HeldOut.model_validate_json(text) if text else None


def release_dataset(session: Session, site: str, dataset_id: str) -> None:
    """Remove a dataset's site law so that the dataset can go, unless a model depends on it."""
    row = lock_site(session, site)
    served = sa.exists().where(ServingRow.model_id == ModelRow.id)
    models = sa.select(ModelRow.id).filter_by(dataset_id=dataset_id)
    if user := session.scalar(models.where(ModelRow.job_id.is_not(None) | served).limit(1)):
        raise Conflict(
            "dataset_in_use", f"The dataset is the lineage of model {user}, so it must be kept."
        )
    session.execute(sa.delete(ModelRow).filter_by(dataset_id=dataset_id))
    changes.record(session, row)


def objections_to(model: ModelRow) -> list[Notice]:
    """Why no job may choose this model."""
    return [Notice(**notice) for notice in model.report["objections"]]


def lock_site(session: Session, name: str) -> SiteRow:
    # FOR NO KEY UPDATE: a full lock would deadlock two uploads that each already refer to the site.
    locked = sa.select(SiteRow).filter_by(name=name).with_for_update(key_share=True)
    if (site := session.scalar(locked.execution_options(populate_existing=True))) is None:
        raise NotFound("site", name)
    return site


@cache
def _libraries() -> dict[str, str]:
    libraries = {name: version(name) for name in ("ppvcast", "numpy", "scipy", "numba")}
    return {"python": platform.python_version(), **libraries}
