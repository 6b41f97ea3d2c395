"""The way to each printable page. The pages themselves are the API's."""

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from service.console.dependencies import AtSite, station_names
from service.db.paging import PageRequest
from service.http.dependencies import CanTrain, Db
from service.jobs.routes import list_jobs
from service.reports.schemas import ReportOptions

router = APIRouter(prefix="/sites/{site}/reports", include_in_schema=False)


@router.get("")
def show_reports(site: str, view: AtSite, caller: CanTrain, db: Db) -> Response:
    return view.render(
        "reports.html",
        stations=station_names(site, caller, db),
        comparisons=list_jobs(caller, db, PageRequest(10), site, "succeeded", "compare").items,
    )


@router.get("/model")
def open_model_report(site: str, view: AtSite, caller: CanTrain, db: Db) -> Response:
    """That of whichever version answers now."""
    if model_id := view.site.model_id or view.site.fallback_model_id:
        with view.attempt:
            lists = view.units.speed.field("limit"), view.units.length.field("distance")
            numbers = {name: view.form.numbers(name) for name in lists}
            options = view.form.read(ReportOptions, units=view.units.system, **numbers)
            return RedirectResponse(view.api("models", model_id, "report", **dict(options)), 303)
    return show_reports(site, view, caller, db)


@router.get("/compliance")
def open_compliance_report(site: str, view: AtSite, _: CanTrain) -> Response:
    """A browser sends the dates that were left blank, which the API refuses."""
    page = ["compliance.csv"] if view.form.text("do") == "csv" else ["compliance", "report"]
    period = {name: view.form.text(name) for name in ("from", "to")}
    return RedirectResponse(view.api("sites", site, *page, units=view.units.system, **period), 303)
