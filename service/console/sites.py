"""The list of sites, and a site's overview."""

from fastapi import APIRouter, Response

from service.console.attention import concerns_of
from service.console.dependencies import EVERY, AtSite
from service.console.view import Viewing
from service.http.dependencies import CanPredict, CanTrain, Db
from service.predictions.dependencies import serving_models_for
from service.predictions.schemas import ModelSelector
from service.reports.routes import draw
from service.sites import routes as api

router = APIRouter(include_in_schema=False)


@router.get("")
def show_sites(view: Viewing, caller: CanPredict, db: Db) -> Response:
    sites = [
        api.get_site(each.name, caller, db) for each in api.list_sites(caller, db, EVERY).items
    ]
    rows = [(site, concerns_of(site, caller, db)) for site in sites]
    return view.render("sites.html", rows=sorted(rows, key=lambda row: not row[1]))


@router.get("/sites/{site}")
async def show_site(site: str, view: AtSite, caller: CanPredict, db: Db) -> Response:
    serving = await serving_models_for(view.request, ModelSelector(site=site))

    def write() -> Response:
        from service.console.overview import overview

        return overview(view, caller, db, serving)

    return await draw(write)


@router.post("/sites/{site}/law")
def vouch_for_law(site: str, view: AtSite, caller: CanTrain, db: Db) -> Response:
    api.confirm_site_law(site, caller, db)
    return view.redirect("sites", site)
