"""Submit, follow and cancel jobs."""

from typing import Annotated

from fastapi import APIRouter, Body, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from service.comparisons.examples import PAPER_PROTOCOLS
from service.db.database import Database
from service.db.jobs import UNFINISHED, Kind, Status
from service.db.paging import Page
from service.http.dependencies import CanPredict, CanTrain, Db, Paging
from service.http.openapi import problems
from service.jobs import operations
from service.jobs.catalogue import Catalogue, catalogue
from service.jobs.examples import TRAINING_EXAMPLES
from service.jobs.schemas import Job
from service.jobs.submission import JobRequest, submit
from service.keys.access import Caller
from service.registry import changes

router = APIRouter(tags=["Jobs"])


@router.post(
    "/jobs",
    status_code=202,
    responses=problems(
        {409: "The idempotency key was used for another request.", 429: "The queue is full."}
    ),
)
def create_job(
    body: Annotated[JobRequest, Body(openapi_examples=TRAINING_EXAMPLES | PAPER_PROTOCOLS)],
    request: Request,
    response: Response,
    caller: CanTrain,
    database: Db,
    idempotency_key: Annotated[
        str | None,
        Header(
            alias="Idempotency-Key",
            min_length=1,
            max_length=255,
            description="Repeating a request with the same key returns the job that it first made.",
        ),
    ] = None,
) -> Job:
    """Train a model, or with `"kind": "compare"` compare many. Only `dataset_id` is required.

    A job that would pass the limits on memory or work is refused here, with the setting to lower.
    The same request and seed give the same model. A comparison's result is at
    `GET /jobs/{job_id}/leaderboard`.
    """
    state = request.app.state
    room = state.settings.max_queued_jobs
    job_id = submit(database, caller, body, max_queued=room, idempotency_key=idempotency_key)
    job = _read(database, caller, job_id)
    state.broker.wake_worker(job_id)
    response.headers["Location"] = f"/jobs/{job_id}"
    return job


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
    job = await run_in_threadpool(_read, database, caller, job_id)
    if wait and job.status in UNFINISHED:
        await request.app.state.waiters.until_ended(job_id, wait)
        job = await run_in_threadpool(_read, database, caller, job_id)
    return job


@router.post("/jobs/{job_id}/cancel", responses=problems({409: "The job has succeeded or failed."}))
def cancel_job(job_id: str, caller: CanTrain, database: Db) -> Job:
    """Stop a queued or running job, and a comparison's runs with it. It makes no model."""
    with database.write() as session:
        return operations.describe_job(session, operations.cancel(session, caller, job_id))


@router.get("/algorithms")
def list_algorithms(caller: CanPredict) -> Catalogue:
    """Every algorithm that a job can name, with its options and their defaults."""
    return catalogue()


def _read(database: Database, caller: Caller, job_id: str) -> Job:
    with database.read() as session:
        job = operations.describe_job(session, operations.find_job(session, caller, job_id))
    if job.status == "succeeded":
        # Whoever has seen the job succeed must get its model from their next prediction.
        changes.announce()
    return job
