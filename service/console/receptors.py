"""The places that a site protects."""

from fastapi import APIRouter, Response

from service.console.dependencies import EVERY, AtSite, station_names
from service.design import routes as api
from service.http.dependencies import CanPredict, CanTrain, Db
from service.predictions.receptors import Receptor, ReceptorDefinition

router = APIRouter(prefix="/sites/{site}/receptors", include_in_schema=False)


@router.get("")
def show_receptors(site: str, view: AtSite, caller: CanPredict, db: Db) -> Response:
    receptors = api.list_receptors(site, caller, db, EVERY).items
    return view.render(
        "receptors.html",
        receptors=receptors,
        edited=next((each for each in receptors if each.name == view.form.text("name")), None),
        stations=station_names(site, caller, db),
    )


@router.post("")
def keep_receptor(site: str, view: AtSite, caller: CanTrain, db: Db) -> Response:
    with view.attempt:
        name = view.form.read(Receptor).name
        api.store_receptor(site, name, view.form.read(ReceptorDefinition, "name"), caller, db)
        return view.redirect("sites", site, "receptors")
    return show_receptors(site, view, caller, db)


@router.post("/remove")
def drop_receptor(site: str, view: AtSite, caller: CanTrain, db: Db) -> Response:
    api.remove_receptor(site, view.form.text("name"), caller, db)
    return view.redirect("sites", site, "receptors")
