"""Model versions."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Response

from service.db.paging import Page
from service.http.dependencies import CanPredict, CanTrain, Db, Paging
from service.registry import views
from service.registry.operations import find_model
from service.registry.schemas import Model, ModelSummary

SiteName = Annotated[str, Path(examples=["demo"])]

router = APIRouter(tags=["Models"])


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
