"""Models and sites."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Response

from service.db.paging import Page
from service.http.dependencies import CanPredict, CanTrain, Db, Paging
from service.http.openapi import problems
from service.registry import operations, views
from service.registry.operations import find_model, find_site
from service.registry.schemas import Choice, Model, ModelSummary, Serving, Site, SiteSummary

SiteName = Annotated[str, Path(examples=["demo"])]

router = APIRouter(tags=["Models and sites"])


@router.get("/models")
def list_models(
    caller: CanPredict,
    db: Db,
    page: Paging,
    site: Annotated[str | None, Query(description="Only this site's.")] = None,
    dataset_id: Annotated[str | None, Query(description="Only those of this dataset.")] = None,
) -> Page[ModelSummary]:
    """Model versions, newest first."""
    with db.read() as session:
        return views.list_models(session, caller, site, dataset_id, page)


@router.get("/models/{model_id}")
def get_model(model_id: str, caller: CanPredict, db: Db) -> Model:
    """A model's lineage, settings, inputs and ranges, and its held-out scores beside USBM's."""
    with db.read() as session:
        return views.describe_model(session, find_model(session, caller, model_id))


@router.get(
    "/models/{model_id}/download",
    response_class=Response,
    responses={200: {"content": {"application/json": {"schema": {"type": "object"}}}}},
)
def download_model(model_id: str, caller: CanTrain, db: Db) -> Response:
    """The fitted model as it is stored: its constants or weights, scaling, ranges and bound."""
    with db.read() as session:
        model = find_model(session, caller, model_id)
        headers = {"Content-Disposition": f'attachment; filename="model-{model.id}.json"'}
        return Response(model.fitted, headers=headers, media_type="application/json")


@router.get("/sites")
def list_sites(caller: CanPredict, db: Db, page: Paging) -> Page[SiteSummary]:
    """Sites, in order of name. A site exists from its first dataset."""
    with db.read() as session:
        return views.list_sites(session, caller, page)


@router.get("/sites/{site}")
def get_site(site: SiteName, caller: CanPredict, db: Db) -> Site:
    """The model that a site serves, and its fallback."""
    with db.read() as session:
        return views.describe_site(session, find_site(session, caller, site))


@router.put("/sites/{site}/model", responses=problems({409: "The model is another site's."}))
def choose_model(site: SiteName, body: Choice, caller: CanTrain, db: Db) -> Site:
    """Serve a model. Every API process follows within two seconds.

    A model that a job would not choose can be chosen here, and the reply then has a warning.
    """
    with db.write() as session:
        return views.describe_site(session, operations.choose(session, caller, site, body.model_id))


@router.post("/sites/{site}/rollback", responses=problems({409: "There is no choice to undo."}))
def roll_back_model(site: SiteName, caller: CanTrain, db: Db) -> Site:
    """Serve what came before the present model. Each call goes one choice further back."""
    with db.write() as session:
        return views.describe_site(session, operations.roll_back(session, caller, site))


@router.get("/sites/{site}/history")
def list_site_history(site: SiteName, caller: CanPredict, db: Db, page: Paging) -> Page[Serving]:
    """Which model the site served when, and who chose it. Newest first."""
    with db.read() as session:
        return views.list_history(session, find_site(session, caller, site), page)
