"""Submit jobs, and read a comparison's leaderboard."""

from typing import Annotated

from fastapi import APIRouter, Body, Header, Request, Response
from fastapi.concurrency import run_in_threadpool

from service.core.comparison.leaderboard import Leaderboard
from service.http.dependencies import CanPredict, CanTrain, Db
from service.http.openapi import problems
from service.http.turns import turn_at
from service.jobs.operations import find_job
from service.jobs.routes import read_job
from service.jobs.schemas import Job
from service.training import checks
from service.training.catalogue import Catalogue, catalogue
from service.training.checks import Check, CheckRequest
from service.training.examples import TRAINING_EXAMPLES
from service.training.leaderboard import read_leaderboard
from service.training.protocol_examples import PAPER_PROTOCOLS
from service.training.submission import JobRequest, submit

router = APIRouter(tags=["Jobs"])

NO_LEADERBOARD = problems({409: "The job is not a comparison, or has not succeeded."})


@router.post(
    "/jobs",
    status_code=202,
    responses=problems(
        {409: "The idempotency key was used for another request.", 429: "The queue is full."}
    ),
)
async def create_job(
    body: Annotated[
        JobRequest, Body(title="JobRequest", openapi_examples=TRAINING_EXAMPLES | PAPER_PROTOCOLS)
    ],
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
    """Train a model, or with `"kind": "compare"` compare many. Only `site` is required.

    A job that would pass the limits on memory or work is refused here, with the setting to lower.
    The same request and seed give the same model. A comparison's result is at
    `GET /jobs/{job_id}/leaderboard`.
    """
    state = request.app.state
    room = state.settings.max_queued_jobs
    async with turn_at(request, body.site):
        job_id = await run_in_threadpool(
            submit, database, caller, body, max_queued=room, idempotency_key=idempotency_key
        )
    job = await run_in_threadpool(read_job, database, caller, job_id)
    state.broker.wake_worker(job_id)
    response.headers["Location"] = f"/jobs/{job_id}"
    return job


@router.get("/algorithms")
def list_algorithms(caller: CanPredict) -> Catalogue:
    """Every algorithm that a job can name, with its options and their defaults."""
    return catalogue()


@router.get("/jobs/{job_id}/leaderboard", responses=NO_LEADERBOARD)
def get_leaderboard(job_id: str, caller: CanTrain, database: Db) -> Leaderboard:
    """A comparison's candidates, best first, with intervals and tests by blast."""
    with database.read() as session:
        return read_leaderboard(find_job(session, caller, job_id))


@router.post("/models/{model_id}/check")
def check_model(model_id: str, body: CheckRequest, caller: CanTrain, db: Db) -> Check:
    """Score a model on later blasts, and say whether it has drifted. Nothing is stored."""
    with db.read() as session:
        return checks.check_model(session, caller, model_id, body)
