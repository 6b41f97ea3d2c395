"""Compliance as JSON and CSV. The printable page is among the reports."""

from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Depends, Query, Response

from service.compliance.export import compliance_csv, compliance_json
from service.compliance.operations import report_compliance
from service.compliance.period import Period
from service.compliance.schemas import Compliance
from service.http.dependencies import CanTrain, Db, QueryDate
from service.http.downloads import csv_download
from service.http.openapi import download
from service.ingest.units import System
from service.predictions.schemas import Name
from service.registry.operations import find_site
from service.registry.routes import SiteName

_FIRST = "The first day. With neither this nor `to`, the whole log counts, undated readings too."
_UNITS = "By default, imperial if every receptor was stored in feet or in/s."
# A report on the whole of a long log holds all of it in memory.
_TWO_AT_A_TIME = CapacityLimiter(2)

router = APIRouter(prefix="/sites/{site}", tags=["Compliance"])


async def _report(
    site: SiteName,
    caller: CanTrain,
    db: Db,
    first: Annotated[QueryDate | None, Query(alias="from", description=_FIRST)] = None,
    last: Annotated[QueryDate | None, Query(alias="to", description="The last day.")] = None,
    receptor: Annotated[Name | None, Query(description="Only this one.")] = None,
    units: Annotated[System | None, Query(description=_UNITS)] = None,
) -> Compliance:
    def report() -> Compliance:
        with db.read() as session:
            row = find_site(session, caller, site)
            return report_compliance(session, row, Period(first, last), receptor, units)

    return await to_thread.run_sync(report, limiter=_TWO_AT_A_TIME)


Reported = Annotated[Compliance, Depends(_report)]


@router.get("/compliance", response_model=Compliance)
def get_compliance(report: Reported) -> Response:
    """What was measured at each receptor, against its limits and by each standard's own rule.

    It rests on measurements alone. Held, withdrawn, corrected and undated readings are counted,
    and listed wherever they bear on a limit.
    """
    return Response(compliance_json(report), media_type="application/json")


@router.get("/compliance.csv", response_class=Response, responses=download("text/csv"))
def export_compliance(report: Reported) -> Response:
    """The same report, with a row for each reading at each receptor."""
    return csv_download(f"{report.site}-compliance.csv", compliance_csv(report))
