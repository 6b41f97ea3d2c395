"""Follow and cancel jobs."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool

from service.db.database import Database
from service.db.jobs import UNFINISHED, Kind, Status
from service.db.paging import Page
from service.http.dependencies import CanTrain, Db, Paging
from service.http.openapi import problems
from service.jobs import operations
from service.jobs.schemas import Job
from service.keys.access import Caller
from service.registry import changes

router = APIRouter(tags=["Jobs"])


@router.get("/jobs")
def list_jobs(
    caller: CanTrain,
    database: Db,
    page: Paging,
    site: Annotated[str | None, Query(description="Only this site's jobs.")] = None,
    status: Annotated[Status | None, Query(description="Only jobs in this state.")] = None,
    kind: Annotated[Kind | None, Query(description="Only jobs of this kind.")] = None,
    parent_id: Annotated[
        str | None, Query(description="List this comparison's runs, which are otherwise left out.")
    ] = None,
) -> Page[Job]:
    """Jobs, newest first."""
    with database.read() as session:
        return operations.list_jobs(
            session, caller, page, site=site, status=status, kind=kind, parent_id=parent_id
        )


@router.get("/jobs/{job_id}")
async def get_job(
    job_id: str,
    request: Request,
    caller: CanTrain,
    database: Db,
    wait: Annotated[
        float,
        Query(ge=0, le=600, description="Hold the reply until the job ends, or for this many s."),
    ] = 0,
) -> Job:
    """A job's state and progress, and its model or error once it has ended."""
    job = await run_in_threadpool(read_job, database, caller, job_id)
    if wait and job.status in UNFINISHED:
        await request.app.state.waiters.until_ended(job_id, wait)
        job = await run_in_threadpool(read_job, database, caller, job_id)
    return job


@router.post("/jobs/{job_id}/cancel", responses=problems({409: "The job has succeeded or failed."}))
def cancel_job(job_id: str, caller: CanTrain, database: Db) -> Job:
    """Stop a queued or running job, and a comparison's runs with it. It makes no model."""
    with database.write() as session:
        return operations.describe_job(session, operations.cancel(session, caller, job_id))


def read_job(database: Database, caller: Caller, job_id: str) -> Job:
    with database.read() as session:
        job = operations.describe_job(session, operations.find_job(session, caller, job_id))
    if job.status == "succeeded":
        # Whoever has seen the job succeed must get its model from their next prediction.
        changes.announce()
    return job
