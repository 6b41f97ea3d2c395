"""Sites, their stations, and which model each serves."""

from typing import Annotated

from fastapi import APIRouter, Path

from service.db.paging import Page
from service.http.dependencies import CanAdmin, CanPredict, CanTrain, Db, Paging
from service.http.openapi import problems
from service.ingest.limits import MAX_LABEL_LENGTH
from service.registry.operations import find_site
from service.registry.routes import SiteName
from service.sites import operations, serving, stations, views
from service.sites.operations import locked_site
from service.sites.schemas import Choice, Serving, Site, SiteSummary, Station, StationPosition

StationName = Annotated[
    str, Path(min_length=1, max_length=MAX_LABEL_LENGTH, pattern=r"\w", examples=["station-2"])
]

router = APIRouter(prefix="/sites", tags=["Sites"])


@router.get("")
def list_sites(caller: CanPredict, db: Db, page: Paging) -> Page[SiteSummary]:
    """Sites, in order of name. A site exists from its first reading."""
    with db.read() as session:
        return views.list_sites(session, caller, page)


@router.get("/{site}")
def get_site(site: SiteName, caller: CanPredict, db: Db) -> Site:
    """What a site serves, how its bound has held lately, and what needs attention."""
    with db.read() as session:
        return views.describe_site(session, find_site(session, caller, site))


@router.delete("/{site}", status_code=204)
def delete_site(
    site: Annotated[str, Path(examples=["example-pit"])], caller: CanAdmin, db: Db
) -> None:
    """Delete a site with its whole log, datasets, jobs and models. This cannot be undone."""
    with db.write() as session:
        operations.delete_site(session, caller, site)


@router.put("/{site}/model", responses=problems({409: "The model is another site's."}))
def choose_model(site: SiteName, body: Choice, caller: CanTrain, db: Db) -> Site:
    """Serve a model until it is unpinned. Every API process follows within two seconds.

    A model that a job would not choose can be chosen here. The reply then has a warning, and if
    the model's bound fails on the site's log, the site widens it until it holds.
    """
    with db.write() as session:
        row = locked_site(session, caller, site)
        serving.choose(session, caller, row, body.model_id, body.pinned)
        return views.describe_site(session, row)


@router.delete("/{site}/pin")
def unpin_model(site: SiteName, caller: CanTrain, db: Db) -> Site:
    """Let the site retrain, and choose its model by itself again."""
    with db.write() as session:
        serving.unpin(session, row := locked_site(session, caller, site))
        return views.describe_site(session, row)


@router.post("/{site}/rollback", responses=problems({409: "There is no choice to undo."}))
def roll_back_model(site: SiteName, caller: CanTrain, db: Db) -> Site:
    """Serve and pin what came before the present model. Each call goes one choice further back."""
    with db.write() as session:
        serving.roll_back(session, caller, row := locked_site(session, caller, site))
        return views.describe_site(session, row)


@router.get("/{site}/history")
def list_site_history(site: SiteName, caller: CanPredict, db: Db, page: Paging) -> Page[Serving]:
    """Which model the site served when, and who chose it. Newest first."""
    with db.read() as session:
        return views.list_history(session, find_site(session, caller, site), page)


@router.post("/{site}/law/confirm")
def confirm_site_law(site: SiteName, caller: CanTrain, db: Db) -> Site:
    """Vouch for a site law far outside the published ones, so that it gives design answers."""
    with db.write() as session:
        operations.confirm_law(session, row := locked_site(session, caller, site))
        return views.describe_site(session, row)


@router.get("/{site}/stations")
def list_stations(site: SiteName, caller: CanPredict, db: Db, page: Paging) -> Page[Station]:
    """The site's stations, in order of name."""
    with db.read() as session:
        return stations.list_stations(session, find_site(session, caller, site).name, page)


@router.put("/{site}/stations/{name:path}")
def store_station(
    site: SiteName, name: StationName, body: StationPosition, caller: CanTrain, db: Db
) -> Station:
    """Add a station, or set its position."""
    with db.write() as session:
        return stations.store_station(session, locked_site(session, caller, site), name, body)
