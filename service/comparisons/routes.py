"""Read a comparison's result. It is submitted, followed and cancelled like any other job."""

from fastapi import APIRouter

from service.comparisons.operations import read_leaderboard
from service.core.evaluation.leaderboard import Leaderboard
from service.http.dependencies import CanTrain, Db
from service.http.openapi import problems
from service.jobs.operations import find_job

router = APIRouter(tags=["Jobs"])

NO_LEADERBOARD = problems({409: "The job is not a comparison, or has not succeeded."})


@router.get("/jobs/{job_id}/leaderboard", responses=NO_LEADERBOARD)
def get_leaderboard(job_id: str, caller: CanTrain, database: Db) -> Leaderboard:
    """A comparison's candidates, best first, with intervals and tests by blast."""
    with database.read() as session:
        return read_leaderboard(find_job(session, caller, job_id))
