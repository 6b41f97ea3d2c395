"""A site's blast plans."""

from fastapi import APIRouter, Request
from starlette.convertors import PathConvertor, register_url_convertor

from service.db.paging import Page
from service.http.body_limits import BLAST_BODY
from service.http.dependencies import CanPredict, CanTrain, Db, Paging
from service.http.openapi import problems
from service.http.uploads import documented_body, handle_upload
from service.ingest.uploads import UploadedFile
from service.registry.operations import find_site
from service.registry.routes import SiteName
from service.sites import plans
from service.sites.plan_schemas import PLAN_EXAMPLE, Delays, NewPlan, Plan, PlanFile, PlanSummary
from service.sites.reading_routes import UNSUPPORTED, BlastId


class _PlanId(PathConvertor):
    """A blast id may hold a slash, but must not swallow the paths beneath a plan."""

    regex = r"(?!.*/(?:readings/.|report$|loading\.csv$)).*"


register_url_convertor("plan", _PlanId())
router = APIRouter(prefix="/sites/{site}/blasts", tags=["Blast plans"])


@router.get("")
def list_plans(site: SiteName, caller: CanPredict, db: Db, page: Paging) -> Page[PlanSummary]:
    """The blasts that have a stored plan, the most recently stored first."""
    with db.read() as session:
        return plans.list_plans(session, find_site(session, caller, site).name, page)


@router.put(
    "/{blast_id:plan}",
    responses=problems(UNSUPPORTED),
    openapi_extra=documented_body(PlanFile, NewPlan, PLAN_EXAMPLE),
)
@BLAST_BODY
async def store_plan(
    site: SiteName, blast_id: BlastId, request: Request, caller: CanTrain, db: Db
) -> Plan:
    """Store a blast's plan, from JSON or a hole list, in place of any that it had.

    POST /assess and POST /grid then take its `blast_id`. Readings of the blast that arrive later
    take their distance, charge and further inputs from it.
    """

    def store(fields: Delays, upload: NewPlan | UploadedFile) -> Plan:
        return plans.store_plan(db, caller, site, blast_id, upload, fields)

    return await handle_upload(request, PlanFile, NewPlan, store)


@router.get("/{blast_id:plan}")
def get_plan(site: SiteName, blast_id: BlastId, caller: CanPredict, db: Db) -> Plan:
    """A blast's plan, with its holes."""
    with db.read() as session:
        return plans.find_plan(session, find_site(session, caller, site).name, blast_id)


@router.delete("/{blast_id:plan}", status_code=204)
def remove_plan(site: SiteName, blast_id: BlastId, caller: CanTrain, db: Db) -> None:
    """Remove a blast's plan. Its readings stay as they are."""
    with db.write() as session:
        plans.remove_plan(session, find_site(session, caller, site).name, blast_id)
