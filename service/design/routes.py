"""Design answers, limits and receptors."""

from typing import Annotated, Literal

from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from service.core.blasting.limits import STANDARDS, Standard
from service.core.errors import Refusal
from service.db.database import Database
from service.db.paging import Page
from service.design import assessment, charges, grid
from service.design.blast_schemas import (
    Assessment,
    AssessRequest,
    Grid,
    GridRequest,
)
from service.design.pattern import AnyFiring, with_plan
from service.design.schemas import (
    ChargeTable,
    ChargeTableRequest,
    DesignAnswer,
    MaxChargeRequest,
    MinDistanceRequest,
)
from service.http.body_limits import BLAST_BODY
from service.http.dependencies import CanPredict, CanTrain, Db, Paging
from service.http.openapi import download, problems
from service.predictions.dependencies import json_response, run_in_pool, serving_models_for
from service.predictions.receptors import Receptor, ReceptorDefinition
from service.predictions.serving_models import ServingModels
from service.registry.operations import find_site
from service.registry.routes import SiteName
from service.sites import receptors
from service.sites.plans import find_plan

ReceptorName = Annotated[str, Path(min_length=1, max_length=200, examples=["school"])]

router = APIRouter(tags=["Design"])


@router.post("/max-charge", response_model=DesignAnswer)
async def max_charge(body: MaxChargeRequest, request: Request, _: CanPredict) -> Response:
    """The largest charge per delay whose upper bound is at or under the limit, rounded down.

    An answer outside the charges measured has a warning, and above them grows no faster than the
    site's law allows. The site's law answers in place of a model that is not monotone.
    """
    return json_response(
        await run_in_pool(charges.max_charge, await serving_models_for(request, body), body)
    )


@router.post("/min-distance", response_model=DesignAnswer)
async def min_distance(body: MinDistanceRequest, request: Request, _: CanPredict) -> Response:
    """The distance beyond which a charge's upper bound is at or under the limit, rounded up."""
    return json_response(
        await run_in_pool(charges.min_distance, await serving_models_for(request, body), body)
    )


@router.post("/charge-table", response_model=ChargeTable)
async def charge_table(
    body: ChargeTableRequest,
    request: Request,
    caller: CanPredict,
    # Unlisted, since a generated client can read only one type of reply from a path.
    form: Annotated[
        Literal["json", "csv"], Query(alias="format", include_in_schema=False)
    ] = "json",
) -> Response:
    """POST /max-charge for up to 500 distances by 20 limits."""
    if form == "csv":
        return await export_charge_table(body, request, caller)
    serving = await serving_models_for(request, body)
    return await run_in_pool(lambda: json_response(charges.charge_table(serving, body)), large=True)


@router.post("/charge-table.csv", response_class=Response, responses=download("text/csv"))
async def export_charge_table(
    body: ChargeTableRequest, request: Request, _: CanPredict
) -> Response:
    """The charge table as CSV, as POST /charge-table?format=csv also gives it."""
    serving = await serving_models_for(request, body)
    text = await run_in_pool(
        lambda: charges.as_csv(charges.charge_table(serving, body)), large=True
    )
    return Response(text, media_type="text/csv")


@router.post("/assess", response_model=Assessment)
@BLAST_BODY
async def assess_blast(body: AssessRequest, request: Request, _: CanPredict, db: Db) -> Response:
    """Whether a whole blast is within its receptors' limits, and how much each hole may hold."""
    serving = await serving_models_for(request, body)
    body = await _planned(db, serving, body)
    large = assessment.is_large(serving, body)
    return await run_in_pool(lambda: json_response(assessment.assess(serving, body)), large=large)


@router.post("/grid", response_model=Grid)
@BLAST_BODY
async def map_blast(body: GridRequest, request: Request, _: CanPredict, db: Db) -> Response:
    """A grid of PPV around a blast, with contours as GeoJSON in the caller's coordinates."""
    serving = await serving_models_for(request, body)
    body = await _planned(db, serving, body)
    return await run_in_pool(lambda: json_response(grid.grid(serving, body)), large=True)


async def _planned(database: Database, serving: ServingModels, firing: AnyFiring) -> AnyFiring:
    """Only a request that names a stored plan reads the database."""
    site, blast_id = serving.site, firing.blast_id
    if not blast_id:
        return firing
    if not site:
        raise Refusal("missing_field", "Send `site` with `blast_id`.")

    def read() -> AnyFiring:
        with database.read() as session:
            return with_plan(firing, find_plan(session, site, blast_id))

    return await run_in_threadpool(read)


@router.get("/limits")
async def list_limits(_: CanPredict) -> Page[Standard]:
    """The published limits that `standard` may name. Check them against your permit."""
    return Page(items=list(STANDARDS.values()), next_cursor=None)


@router.get("/sites/{site}/receptors")
def list_receptors(site: SiteName, caller: CanPredict, db: Db, page: Paging) -> Page[Receptor]:
    """The receptors that POST /assess uses by default, in order of name."""
    with db.read() as session:
        return receptors.list_receptors(session, find_site(session, caller, site).name, page)


@router.put(
    "/sites/{site}/receptors/{name:path}",
    responses=problems({409: "The site has as many receptors as it may."}),
)
def store_receptor(
    site: SiteName, name: ReceptorName, body: ReceptorDefinition, caller: CanTrain, db: Db
) -> Receptor:
    """Add a receptor, or replace the one of that name."""
    with db.write() as session:
        return receptors.store_receptor(session, find_site(session, caller, site).name, name, body)


@router.delete("/sites/{site}/receptors/{name:path}", status_code=204)
def remove_receptor(site: SiteName, name: ReceptorName, caller: CanTrain, db: Db) -> None:
    """Remove a receptor."""
    with db.write() as session:
        receptors.remove_receptor(session, find_site(session, caller, site).name, name)
