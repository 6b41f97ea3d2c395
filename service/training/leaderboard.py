"""Build a comparison's leaderboard from its finished runs, and read it back."""

from collections.abc import Sequence
from itertools import islice

import sqlalchemy as sa
from sqlalchemy.orm import Session

from service.core.comparison.leaderboard import Leaderboard, Options
from service.core.comparison.ranking import Contender, Run, Setting, rank
from service.core.training.algorithms import find_algorithm
from service.core.training.report import TrainingReport
from service.db.jobs import JobRow
from service.db.registry import ModelRow
from service.errors import Conflict
from service.registry.operations import load_held_out
from service.training.comparison_plan import lanes_of, seeds_of
from service.training.comparison_schemas import ComparisonRequest


def build_leaderboard(session: Session, job: JobRow) -> Leaderboard:
    """Call when every child has ended."""
    request = ComparisonRequest.model_validate(job.request)
    in_order = sa.select(JobRow).filter_by(parent_id=job.id).order_by(JobRow.position)
    children = iter(session.scalars(in_order).all())
    # A generator, so that only one candidate's predictions are in memory at a time.
    contenders = (
        Contender(
            name=lane.name,
            algorithm=lane.candidate.algorithm,
            recipe=lane.recipe if find_algorithm(lane.candidate.algorithm).recipes else None,
            without=lane.without,
            settings=[
                _setting(session, options, list(islice(children, request.repeats)))
                for options in lane.settings()
            ],
        )
        for lane in lanes_of(request)
    )
    return rank(contenders, seeds_of(request), request.rank_by)


def read_leaderboard(job: JobRow) -> Leaderboard:
    if job.kind != "compare":
        raise Conflict("not_a_comparison", "The job trains one model: see GET /models/{model_id}.")
    if job.result is None:
        raise Conflict(
            "no_leaderboard",
            f"A comparison has a leaderboard once it has succeeded. Its status is `{job.status}`.",
        )
    return Leaderboard.model_validate(job.result)


def _setting(session: Session, options: Options, children: Sequence[JobRow]) -> Setting:
    runs = []
    for child in children:
        held_out = load_held_out(session, child.model_id) if child.model_id else None
        if held_out is None:
            return Setting(options, error=f"Seed {child.request['seed']}: {_trouble(child)}")
        model = session.get_one(ModelRow, child.model_id)
        report = TrainingReport.model_validate(model.report)
        runs.append(Run(model.id, held_out, report.train, report.independent))
    return Setting(options, runs)


def _trouble(child: JobRow) -> str:
    if child.error:
        return str(child.error["message"])
    if child.status == "cancelled":
        return "The run was cancelled."
    return "The dataset has too few blasts to hold any out."
