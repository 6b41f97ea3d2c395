"""Which model a site serves, and when it retrains. Every choice passes the gate here."""

import contextlib
from typing import Literal

import sqlalchemy as sa
from sqlalchemy.orm import Session

from service.core.base import Notice
from service.core.errors import Refusal
from service.core.monitoring.gate import Verdict, check_against_log
from service.core.readings import Readings
from service.db.base import JsonObject, utc_now
from service.db.datasets import DatasetRow
from service.db.jobs import UNFINISHED, JobRow
from service.db.registry import Action, ModelRow, ServingRow, SiteRow
from service.errors import Conflict
from service.keys.access import Caller
from service.registry import changes
from service.registry.operations import find_model, load_fitted, lock_site, objections_to
from service.sites.log import load_log
from service.sites.scorecard import score_site

Policy = Literal["if_none", "always", "never"]

_PINNED = Notice(
    code="site_pinned",
    message="The site's model was chosen by hand, and stays until DELETE /sites/{site}/pin.",
)
_OVERTAKEN = Notice(code="overtaken", message="The site has been trained anew since the job began.")
# These say nothing against the settings, or for the law against the model that is serving.
_NOT_A_LOSS = {"small_part_of_log", "paper_recipe"}


def choose_after_training(
    session: Session, model: ModelRow, policy: Policy, settings: JsonObject, *, on_log: bool
) -> list[Notice]:
    """Apply a job's `choose`. If the model is passed over, the notices say why.

    `settings` are those with which the site is to retrain. A job `on_log` leaves a pin alone.
    """
    if policy == "never":
        return []
    site = lock_site(session, model.site)
    position = _position(session, site, model.id)
    if on_log and site.pinned:
        reasons = [_PINNED]
    elif model.automatic and (settings != site.training or position <= site.trained_position):
        reasons = [_OVERTAKEN]
    elif policy == "if_none" and site.model_id:
        has_model = Notice(code="site_has_model", message=f"The site serves {site.model_id}.")
        reasons = objections_to(model) or [has_model]
    else:
        reasons = objections_to(model) + _check(model, load_log(session, site)).objections
        _settle(session, site, model, settings, position, {reason.code for reason in reasons})
    retrain_if_due(session, site)
    by_hand = "The new model was not chosen. PUT /sites/{site}/model would serve it."
    return [Notice(code=reason.code, message=f"{reason.message} {by_hand}") for reason in reasons]


def _settle(
    session: Session,
    site: SiteRow,
    model: ModelRow,
    settings: JsonObject,
    position: int,
    objections: set[str],
) -> None:
    if objections & _NOT_A_LOSS:
        if model.automatic:
            site.trained_position = position
        return
    if not objections or site.training in (None, settings):
        site.training, site.trained_position = settings, position
    if not objections:
        _serve(session, site, model.id, "retrained" if model.automatic else "chosen_by_job")
    elif site.model_id and not site.pinned and _position(session, site, site.model_id) < position:
        _serve(session, site, None, "lost_to_law")


def _position(session: Session, site: SiteRow, model_id: str) -> int:
    """How far the log had come when the model's dataset was made."""
    of_model = sa.select(DatasetRow.log_position).join(ModelRow).where(ModelRow.id == model_id)
    position = session.scalar(of_model)
    return site.log_position if position is None else position


def retrain_if_due(session: Session, site: SiteRow) -> None:
    """Call with the site locked. One job at a time is enough: on ending it calls this again."""
    if site.training is None or site.pinned or site.trained_position >= site.log_position:
        return
    pending = sa.select(JobRow.id).filter_by(site=site.name, kind="retrain")
    if site.readings and not session.scalar(pending.where(JobRow.status.in_(UNFINISHED)).limit(1)):
        session.add(JobRow(kind="retrain", site=site.name, request=site.training))


def choose(
    session: Session,
    caller: Caller,
    site: SiteRow,
    model_id: str | None,
    pinned: bool | None = None,
) -> None:
    """Call with the site locked. None serves the law. By default only a model is pinned."""
    if model_id is not None and (owner := find_model(session, caller, model_id).site) != site.name:
        raise Conflict(
            "other_site", f"That model was trained for {owner!r}, and models are site-specific."
        )
    if model_id != site.model_id:
        _serve(session, site, model_id, "chosen_by_hand", caller.key_id)
    _pin(session, site, model_id is not None if pinned is None else pinned)


def unpin(session: Session, site: SiteRow) -> None:
    """The model serves on until the site has retrained, if it passes the gate."""
    model = session.get(ModelRow, site.model_id) if site.model_id else None
    if model and (objections_to(model) or (site.verdict or {}).get("objections")):
        _serve(session, site, None, "lost_to_law")
    _pin(session, site, False)
    site.trained_position = _position(session, site, site.model_id) if site.model_id else 0
    retrain_if_due(session, site)


def roll_back(session: Session, caller: Caller, site: SiteRow) -> None:
    """Undo the latest choice that still stands, so that each call goes one step further back.

    The result is pinned, or the next reading would undo it. Pruned versions are passed over.
    """
    history = sa.select(ServingRow.action, ServingRow.model_id).filter_by(site=site.name)
    standing: list[str | None] = [None]
    for action, model_id in session.execute(history.order_by(ServingRow.id)):
        if action != "rolled_back":
            standing.append(model_id)
            continue
        standing.pop()
        while standing[-1] != model_id:
            standing.pop()
    if len(standing) == 1:
        raise Conflict("nothing_to_roll_back", "The site has no choice of model to undo.")
    stored = {None, *session.scalars(sa.select(ModelRow.id).filter_by(site=site.name))}
    before = next(model_id for model_id in reversed(standing[:-1]) if model_id in stored)
    _serve(session, site, before, "rolled_back", caller.key_id)
    _pin(session, site, True)


def start_afresh(session: Session, caller: Caller, site: SiteRow) -> None:
    """A replaced log takes with it the model that was fitted on it, pinned or not."""
    if site.model_id:
        _serve(session, site, None, "log_replaced", caller.key_id)
    _pin(session, site, False)
    site.law_confirmed = False


def stop_serving(session: Session, site: SiteRow) -> None:
    """Every reading has been withdrawn, so no retraining will come to replace the model."""
    if site.model_id and not site.pinned:
        _serve(session, site, None, "lost_to_law")


def check_pinned(session: Session, site: SiteRow, log: Readings | None = None) -> None:
    """A pinned model serves even if it fails the gate, but then with a bound that holds."""
    site.verdict = None
    if site.pinned and site.model_id:
        with contextlib.suppress(Refusal):  # A damaged model answers nothing.
            model = session.get_one(ModelRow, site.model_id)
            objections, widening = _check(model, load_log(session, site) if log is None else log)
            site.verdict = {
                "objections": [objection.model_dump() for objection in objections],
                "widening": widening,
            }


def _check(model: ModelRow, log: Readings) -> Verdict:
    return check_against_log(load_fitted(model), model.report["readings"], log)


def _pin(session: Session, site: SiteRow, pinned: bool) -> None:
    site.pinned = pinned
    if pinned and site.model_id:
        session.get_one(ModelRow, site.model_id).automatic = False
    check_pinned(session, site)
    changes.record(session, site)


def _serve(
    session: Session, site: SiteRow, model_id: str | None, action: Action, key_id: str | None = None
) -> None:
    now = utc_now()
    session.execute(
        sa.update(ServingRow).filter_by(site=site.name, ended_at=None).values(ended_at=now)
    )
    session.add(
        ServingRow(site=site.name, model_id=model_id, action=action, key_id=key_id, started_at=now)
    )
    site.model_id, site.pinned, site.verdict = model_id, False, None
    score_site(session, site, retrained=action in ("retrained", "chosen_by_job"))
    changes.record(session, site)
