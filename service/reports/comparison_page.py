"""Gather what a comparison's report shows."""

from service.comparisons.operations import read_leaderboard
from service.comparisons.schemas import ComparisonRequest
from service.core.evaluation.ranking import BASELINE
from service.datasets.views import describe
from service.db.database import Database
from service.db.datasets import DatasetRow
from service.jobs.operations import find_job
from service.keys.access import Caller
from service.reports import plots
from service.reports.rendering import render


def comparison_page(database: Database, caller: Caller, job_id: str) -> str:
    with database.read() as session:
        job = find_job(session, caller, job_id)
        board = read_leaderboard(job)
        dataset = describe(session.get_one(DatasetRow, job.dataset_id))
    scores = {entry.name: entry.scores for entry in board.entries if entry.scores}
    return render(
        "comparison.html",
        job=job,
        request=ComparisonRequest.model_validate(job.request),
        board=board,
        dataset=dataset,
        baseline=BASELINE,
        ranking=plots.ranking(scores, BASELINE),
    )
