"""A site's model versions, and which of them serves."""

from dataclasses import dataclass

from fastapi import APIRouter, Response

from service.console.dependencies import AtSite
from service.db.database import Database
from service.db.paging import PageRequest
from service.http.dependencies import CanPredict, CanTrain, Db
from service.jobs.routes import list_jobs
from service.keys.access import Caller
from service.registry.routes import get_model, list_models
from service.registry.schemas import Model
from service.sites import routes as api
from service.sites.schemas import Choice, Serving, Site
from service.training.catalogue import catalogue

router = APIRouter(prefix="/sites/{site}", include_in_schema=False)

_LATEST = PageRequest(8)


@dataclass(frozen=True, slots=True)
class Serves:
    model: Model | None
    """The chosen model, or else the site's law. None if the readings give no law."""
    since: Serving | None


def what_serves(site: Site, caller: Caller, db: Database) -> Serves:
    model_id = site.model_id or site.fallback_model_id
    history = api.list_site_history(site.name, caller, db, PageRequest(1)).items
    return Serves(get_model(model_id, caller, db) if model_id else None, next(iter(history), None))


@router.get("/models")
def show_models(site: str, view: AtSite, caller: CanPredict, db: Db) -> Response:
    return view.render(
        "models.html",
        serves=what_serves(view.site, caller, db),
        versions=list_models(caller, db, view.paging(15), site),
        history=api.list_site_history(site, caller, db, _LATEST).items,
        jobs=list_jobs(caller, db, _LATEST, site).items if caller.has_scope("train") else [],
        algorithms=catalogue().items,
    )


@router.post("/pin")
def pin(site: str, view: AtSite, caller: CanTrain, db: Db) -> Response:
    choice = Choice(model_id=view.form.text("model_id"), pinned=True)
    api.choose_model(site, choice, caller, db)
    return view.redirect("sites", site, "models")


@router.post("/unpin")
def unpin(site: str, view: AtSite, caller: CanTrain, db: Db) -> Response:
    api.unpin_model(site, caller, db)
    return view.redirect("sites", site, "models")


@router.post("/rollback")
def roll_back(site: str, view: AtSite, caller: CanTrain, db: Db) -> Response:
    with view.attempt:
        api.roll_back_model(site, caller, db)
        return view.redirect("sites", site, "models")
    return show_models(site, view, caller, db)
