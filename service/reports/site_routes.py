"""A site's paperwork. As with the other reports, the modules that draw load on first use."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import HTMLResponse

from service.compliance.routes import Reported
from service.http.dependencies import CanPredict, CanTrain, Db
from service.http.downloads import csv_download
from service.http.openapi import download
from service.registry.operations import find_site
from service.registry.routes import SiteName
from service.reports.loading_sheet import BlastOptions, load_planned, loading_csv
from service.reports.routes import draw_page
from service.sites.reading_routes import BlastId

Options = Annotated[BlastOptions, Query()]

router = APIRouter(prefix="/sites/{site}", tags=["Reports"], default_response_class=HTMLResponse)


@router.get("/compliance/report")
async def get_compliance_report(report: Reported) -> HTMLResponse:
    """GET /sites/{site}/compliance as one self-contained page to read, print and sign."""

    def write() -> str:
        from service.reports.compliance_page import compliance_page

        return compliance_page(report)

    return await draw_page(write)


@router.get("/blasts/{blast_id:path}/report")
async def get_blast_report(
    site: SiteName, blast_id: BlastId, options: Options, caller: CanTrain, db: Db
) -> HTMLResponse:
    """A stored plan as one self-contained page to print and sign: its contours, its receptors,
    the loading sheet and, after the shot, the measurements beside their forecasts."""

    def write() -> str:
        from service.reports.blast_page import blast_page

        return blast_page(db, caller, site, blast_id, options)

    return await draw_page(write)


@router.get(
    "/blasts/{blast_id:path}/loading.csv", response_class=Response, responses=download("text/csv")
)
def export_loading_sheet(
    site: SiteName, blast_id: BlastId, options: Options, caller: CanPredict, db: Db
) -> Response:
    """Each hole of a stored plan, with the charge that POST /assess allows it."""
    with db.read() as session:
        blast = load_planned(session, find_site(session, caller, site).name, blast_id, options)
    return csv_download(f"{blast.plan.blast_id}-loading.csv", loading_csv(blast))
