"""What each kind of job computes, and how its result is stored."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy.orm import Session

from service.core.errors import Refusal
from service.core.schedule import OrderedMap, Schedule
from service.core.training.report_builder import Trained
from service.core.training.train import train
from service.datasets.lineage import load_readings
from service.db.base import JsonObject
from service.db.database import Database
from service.db.datasets import DatasetRow
from service.db.jobs import JobRow, Kind
from service.jobs import leases
from service.jobs.operations import find_job
from service.keys.access import Caller
from service.registry.features import usual_features
from service.registry.operations import find_site, lock_site, store_model
from service.sites.pruning import prune
from service.sites.serving import choose_after_training
from service.sites.snapshots import Snapshot, prepare_snapshot, store_snapshot
from service.training.leaderboard import build_leaderboard
from service.training.schemas import TrainingRequest


@dataclass(frozen=True, slots=True)
class Retrained:
    snapshot: Snapshot
    trained: Trained


Result = Trained | Retrained | JsonObject
"""A model, or a comparison's leaderboard."""


class Handler(NamedTuple):
    compute: Callable[[Database, JobRow, Schedule], Result]
    """It writes nothing, so it may be killed or repeated."""
    store: Callable[[Session, JobRow, Any], None]


def perform(
    database: Database, job_id: str, spread: OrderedMap, progress: Callable[[float], None]
) -> Result:
    with database.read() as session:
        job = find_job(session, Caller(), job_id)
    # A comparison's children fill the cores by running side by side.
    schedule = Schedule(map if job.parent_id else spread, progress)
    return HANDLERS[job.kind].compute(database, job, schedule)


def store_result(session: Session, lease: leases.Lease, result: Result) -> None:
    """Does nothing if the lease has been lost, which is why a job makes exactly one model."""
    if leases.succeed(session, lease):
        job = session.get_one(JobRow, lease.job_id)
        HANDLERS[job.kind].store(session, job, result)


def _train(database: Database, job: JobRow, schedule: Schedule) -> Trained:
    request = TrainingRequest.model_validate(job.request)
    features, independent_id = request.features or [], request.validation.dataset_id
    with database.read() as session:
        readings = load_readings(session, job.dataset_id or "").with_features(features)
        # An independent dataset may have been deleted while the job was queued.
        other = load_readings(session, independent_id) if independent_id else None
    return train(
        readings,
        request.spec(),
        independent=other and other.with_features(features),
        run=schedule.map,
        progress=schedule.progress,
    )


def _store_trained(session: Session, job: JobRow, trained: Trained) -> None:
    dataset = session.get_one(DatasetRow, job.dataset_id)
    automatic = job.kind == "retrain"
    model = store_model(
        session,
        site=job.site,
        dataset_id=dataset.id,
        trained=trained,
        job_id=job.id,
        automatic=automatic,
    )
    settings = job.request if automatic else _settings_to_repeat(job, dataset)
    on_log = job.request.get("site") is not None
    notices = choose_after_training(session, model, job.request["choose"], settings, on_log=on_log)
    job.model_id = model.id
    job.warnings = [notice.model_dump() for notice in (*notices, *trained.report.warnings)]


def _settings_to_repeat(job: JobRow, dataset: DatasetRow) -> JsonObject:
    """The job's request, turned to the site's log. Default inputs follow the log as it grows."""
    settings = TrainingRequest.model_validate(job.request).model_dump(mode="json")
    settings["validation"]["dataset_id"] = None
    if settings["features"] == usual_features(dataset.features):
        settings["features"] = None
    return settings | {"site": job.site, "dataset_id": None, "choose": "always"}


def _retrain(database: Database, job: JobRow, schedule: Schedule) -> Retrained:
    request = TrainingRequest.model_validate(job.request)
    with database.read() as session:
        site = find_site(session, Caller(), job.site)
        if not site.readings:
            raise Refusal("no_readings", "The site's log has no readings in use.")
        snapshot, log = prepare_snapshot(session, site)
    named = usual_features(snapshot.features) if request.features is None else request.features
    log = log.with_features(name for name in named if name in log.inputs.features)
    return Retrained(
        snapshot, train(log, request.spec(), run=schedule.map, progress=schedule.progress)
    )


def _store_retrained(session: Session, job: JobRow, result: Retrained) -> None:
    site = lock_site(session, job.site)
    job.dataset_id = store_snapshot(session, site, result.snapshot).id
    _store_trained(session, job, result.trained)
    prune(session, site)


def _compare(database: Database, job: JobRow, schedule: Schedule) -> JsonObject:
    with database.read() as session:
        return build_leaderboard(session, job).model_dump(mode="json")


def _store_leaderboard(session: Session, job: JobRow, leaderboard: JsonObject) -> None:
    job.result, job.warnings = leaderboard, leaderboard["warnings"]


HANDLERS: dict[Kind, Handler] = {
    "train": Handler(_train, _store_trained),
    "retrain": Handler(_retrain, _store_retrained),
    "compare": Handler(_compare, _store_leaderboard),
}
