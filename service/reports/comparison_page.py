"""Gather what a comparison's report shows."""

from service.core.comparison.ranking import BASELINE
from service.datasets.operations import find_lineage
from service.datasets.views import describe
from service.db.database import Database
from service.jobs.operations import find_job
from service.keys.access import Caller
from service.reports import plots
from service.reports.rendering import render
from service.training.comparison_schemas import ComparisonRequest
from service.training.leaderboard import read_leaderboard

_ERROR_TITLES = {"rmse_ln": "Error of ln PPV", "rmse_mm_s": "RMSE, mm/s"}


def comparison_page(database: Database, caller: Caller, job_id: str) -> str:
    with database.read() as session:
        job = find_job(session, caller, job_id)
        board = read_leaderboard(job)
        dataset = describe(find_lineage(session, caller, job.dataset_id or ""))
    errors = {each.name: each.scores.error(board.rank_by) for each in board.entries if each.scores}
    title = _ERROR_TITLES[board.rank_by]
    return render(
        "comparison.html",
        site=job.site,
        job=job,
        request=ComparisonRequest.model_validate(job.request),
        board=board,
        dataset=dataset,
        simulated=dataset.simulated,
        ppv_kind=dataset.ppv_kind,
        baseline=BASELINE,
        error_title=title,
        ranking=plots.ranking(errors, title, BASELINE),
    )
