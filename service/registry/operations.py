"""Store model versions, and choose among them."""

import platform
from functools import cache
from importlib.metadata import version
from typing import Literal

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from service.core.base import Notice
from service.core.errors import Refusal
from service.core.models.fitted import FittedModel
from service.core.training.report import HeldOut
from service.core.training.report_builder import Trained
from service.db.base import utc_now
from service.db.registry import Action, ModelRow, ServingRow, SiteRow
from service.errors import Conflict, NotFound
from service.keys.access import Caller
from service.registry import changes

Policy = Literal["if_none", "always", "never"]


def ensure_site(session: Session, name: str) -> None:
    insert = sqlite.insert if session.get_bind().dialect.name == "sqlite" else postgresql.insert
    session.execute(insert(SiteRow).values(name=name).on_conflict_do_nothing())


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


def find_fallback(session: Session, site: str, model: ModelRow | None) -> ModelRow | None:
    """The site law of the model's dataset or, with no model, the site's newest."""
    if model:
        return find_site_law(session, model.dataset_id)
    laws = sa.select(ModelRow).filter_by(site=site, job_id=None)
    return session.scalar(laws.order_by(ModelRow.version.desc()).limit(1))


def store_model(
    session: Session, *, site: str, dataset_id: str, trained: Trained, job_id: str | None = None
) -> ModelRow:
    """Add the site's next version. With no job, it is the dataset's site law."""
    model = ModelRow(
        site=site,
        dataset_id=dataset_id,
        job_id=job_id,
        algorithm=trained.model.algorithm,
        recipe=trained.model.recipe,
        error_ratio=trained.report.error_ratio,
        beats_usbm=trained.report.beats_usbm,
        libraries=_libraries(),
        report=trained.report.model_dump(mode="json"),
        fitted=trained.model.model_dump_json(),
        held_out=trained.held_out.model_dump_json() if trained.held_out else None,
    )
    row = lock_site(session, site)
    row.last_version += 1
    model.version = row.last_version
    if job_id is None:
        changes.record(session, row)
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


def choose_after_training(session: Session, model: ModelRow, policy: Policy) -> list[Notice]:
    """Apply a job's `choose`. If the model is passed over, the notice says why."""
    if policy == "never":
        return []
    site = lock_site(session, model.site)
    reasons = objections_to(model)
    if not reasons and policy == "if_none" and site.model_id:
        reasons = [Notice(code="site_has_model", message=f"The site serves {site.model_id}.")]
    if not reasons:
        _serve(session, site, model.id, "chosen_by_job", None)
    by_hand = "The new model was not chosen. PUT /sites/{site}/model would serve it."
    return [Notice(code=reason.code, message=f"{reason.message} {by_hand}") for reason in reasons]


def choose(session: Session, caller: Caller, name: str, model_id: str | None) -> SiteRow:
    """Serve any of the site's models or, with None, go back to its newest site law."""
    find_site(session, caller, name)
    site = lock_site(session, name)
    if model_id is not None and (owner := find_model(session, caller, model_id).site) != name:
        raise Conflict(
            "other_site", f"That model was trained for {owner!r}, and models are site-specific."
        )
    if model_id != site.model_id:
        _serve(session, site, model_id, "chosen_by_hand", caller.key_id)
    return site


def roll_back(session: Session, caller: Caller, name: str) -> SiteRow:
    """Undo the latest choice that still stands, so that each call goes one step further back."""
    find_site(session, caller, name)
    site = lock_site(session, name)
    history = sa.select(ServingRow.action, ServingRow.model_id).filter_by(site=name)
    standing: list[str | None] = [None]
    for action, model_id in session.execute(history.order_by(ServingRow.id)):
        if action == "rolled_back":
            standing.pop()
        else:
            standing.append(model_id)
    if len(standing) == 1:
        raise Conflict("nothing_to_roll_back", "The site has no choice of model to undo.")
    _serve(session, site, standing[-2], "rolled_back", caller.key_id)
    return site


def objections_to(model: ModelRow) -> list[Notice]:
    """Why no job may choose this model."""
    return [Notice(**notice) for notice in model.report["objections"]]


def _serve(
    session: Session, site: SiteRow, model_id: str | None, action: Action, key_id: str | None
) -> None:
    now = utc_now()
    session.execute(
        sa.update(ServingRow).filter_by(site=site.name, ended_at=None).values(ended_at=now)
    )
    session.add(
        ServingRow(site=site.name, model_id=model_id, action=action, key_id=key_id, started_at=now)
    )
    site.model_id = model_id
    changes.record(session, site)


def lock_site(session: Session, name: str) -> SiteRow:
    # FOR NO KEY UPDATE: a full lock would deadlock two uploads that each already refer to the site.
    locked = sa.select(SiteRow).filter_by(name=name).with_for_update(key_share=True)
    return session.scalars(locked.execution_options(populate_existing=True)).one()


@cache
def _libraries() -> dict[str, str]:
    libraries = {name: version(name) for name in ("ppvcast", "numpy", "scipy")}
    return {"python": platform.python_version(), **libraries}
