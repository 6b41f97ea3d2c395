"""The reports. Their modules load on first use, because matplotlib takes a second to import."""

from collections.abc import Callable
from typing import Annotated, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse

from service.http.dependencies import CanTrain, Db
from service.reports.schemas import ReportOptions
from service.training.routes import NO_LEADERBOARD

Result = TypeVar("Result")

router = APIRouter(tags=["Reports"], default_response_class=HTMLResponse)

# One drawing thread leaves room for predictions.
_ONE_AT_A_TIME = CapacityLimiter(1)


@router.get("/models/{model_id}/report")
async def get_model_report(
    model_id: str, options: Annotated[ReportOptions, Query()], caller: CanTrain, database: Db
) -> HTMLResponse:
    """One self-contained page to read or print: accuracy, a charge table, plots and lineage."""

    def write() -> str:
        from service.reports.model_page import model_page

        return model_page(database, caller, model_id, options)

    return await draw_page(write)


@router.get("/jobs/{job_id}/report", responses=NO_LEADERBOARD)
async def get_comparison_report(job_id: str, caller: CanTrain, database: Db) -> HTMLResponse:
    """A comparison's leaderboard, as one self-contained page to read or print."""

    def write() -> str:
        from service.reports.comparison_page import comparison_page

        return comparison_page(database, caller, job_id)

    return await draw_page(write)


async def draw_page(write: Callable[[], str]) -> HTMLResponse:
    return HTMLResponse(await draw(write))


async def draw(write: Callable[[], Result]) -> Result:
    """Make a page that has plots. `write` imports the module that draws them."""
    return await to_thread.run_sync(write, limiter=_ONE_AT_A_TIME)
