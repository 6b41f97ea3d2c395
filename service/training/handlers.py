"""Do a job's work, and store what it gives."""

from collections.abc import Callable, Iterable
from typing import Any

from sqlalchemy.orm import Session

from service.core.readings import Readings
from service.core.training.report_builder import Trained
from service.core.training.train import train
from service.datasets.operations import find_dataset
from service.datasets.storage import load_readings
from service.db.base import JsonObject
from service.db.database import Database
from service.db.jobs import JobRow
from service.jobs import leases
from service.jobs.operations import find_job
from service.keys.access import Caller
from service.registry.operations import choose_after_training, store_model
from service.training.leaderboard import build_leaderboard
from service.training.schemas import TrainingRequest

Result = Trained | JsonObject
"""A model, or a comparison's leaderboard."""


def perform(
    database: Database,
    job_id: str,
    spread: Callable[..., Iterable[Any]],
    progress: Callable[[float], None],
) -> Result:
    """Writes nothing, so it may be killed or repeated. `spread` is an ordered parallel map."""
    with database.read() as session:
        job = find_job(session, Caller(), job_id)
        if job.kind == "compare":
            return build_leaderboard(session, job).model_dump(mode="json")
        request = TrainingRequest.model_validate(job.request)
        features = request.features or []
        readings = _load(session, request.dataset_id, features)
        independent_id = request.validation.dataset_id
        independent = _load(session, independent_id, features) if independent_id else None
    # A comparison's children fill the cores by running side by side.
    run = map if job.parent_id else spread
    return train(readings, request.spec(), independent=independent, run=run, progress=progress)


def _load(session: Session, dataset_id: str, features: list[str]) -> Readings:
    # An independent dataset may have been deleted while the job was queued.
    dataset = find_dataset(session, Caller(), dataset_id)
    return load_readings(session, dataset.id).with_features(features)


def store_result(session: Session, lease: leases.Lease, result: Result) -> None:
    """Does nothing if the lease has been lost, which is why a job makes exactly one model."""
    if not leases.succeed(session, lease):
        return
    job = session.get_one(JobRow, lease.job_id)
    if isinstance(result, dict):
        job.result, job.warnings = result, result["warnings"]
        return
    model = store_model(
        session, site=job.site, dataset_id=job.dataset_id, trained=result, job_id=job.id
    )
    notices = choose_after_training(session, model, job.request["choose"])
    job.model_id = model.id
    job.warnings = [notice.model_dump() for notice in (*notices, *result.report.warnings)]
