"""Accept a job, or refuse it while the caller is still there to hear why."""

from typing import Annotated

import sqlalchemy as sa
from pydantic import ValidatorFunctionWrapHandler, WrapValidator
from sqlalchemy.orm import Session

from service.core.errors import Refusal
from service.core.training.feasibility import check_feasible
from service.datasets.lineage import load_measured
from service.datasets.operations import find_dataset
from service.db.base import JsonObject, new_id
from service.db.database import Database
from service.db.datasets import DatasetRow
from service.db.jobs import JobRow
from service.errors import Conflict
from service.jobs.sharing import check_room
from service.keys.access import Caller
from service.registry.features import resolve_features
from service.sites.matching import seen_before
from service.sites.operations import locked_site
from service.sites.upkeep import current_snapshot
from service.training.comparison_plan import plan_runs
from service.training.comparison_schemas import ComparisonRequest
from service.training.schemas import TrainingRequest

# In large logs with no blast ids, a few different readings have the same numbers.
_COINCIDENCES = 0.01


def _of_its_kind(body: object, _: ValidatorFunctionWrapHandler) -> object:
    """A tagged union would insist on `kind`, and put the tag in the path of every fault."""
    if isinstance(body, dict) and "candidates" in body:
        body = {"kind": "compare"} | body
    compares = isinstance(body, dict) and body.get("kind") == "compare"
    return (ComparisonRequest if compares else TrainingRequest).model_validate(body)


JobRequest = Annotated[TrainingRequest | ComparisonRequest, WrapValidator(_of_its_kind)]


def submit(
    database: Database,
    caller: Caller,
    request: JobRequest,
    *,
    max_queued: int,
    idempotency_key: str | None = None,
) -> str:
    """The id of the new job, or of the one that the idempotency key has already made."""
    dataset = _dataset_of(database, caller, request)
    features = resolve_features(dataset, request.features)
    request = request.model_copy(update={"features": features})
    if request.kind == "train" and request.choose is None:
        request = request.model_copy(update={"choose": "always" if request.site else "if_none"})
    stored = request.model_dump(mode="json")
    with database.read() as session:
        if earlier := _made_earlier(session, dataset.site, idempotency_key, stored):
            return earlier
        if independent_id := request.validation.dataset_id:
            independent = find_dataset(session, caller, independent_id)
            _check_independent(session, independent, dataset, features)
    readings = dataset.rows["used"] + dataset.rows["censored"]
    children = _children(request, readings) if request.kind == "compare" else []
    for run in [request] if request.kind == "train" else children:
        check_feasible(run.spec(), readings, dataset.blasts, len(run.features or ()))

    try:
        with database.write() as session:
            if earlier := _made_earlier(session, dataset.site, idempotency_key, stored):
                return earlier
            check_room(session, dataset.site, max_queued)
            return _insert(session, dataset, stored, idempotency_key, children)
    except sa.exc.IntegrityError:
        # Another request has just taken the key, or deleted the dataset.
        with database.read() as session:
            find_dataset(session, caller, dataset.id)
            if earlier := _made_earlier(session, dataset.site, idempotency_key, stored):
                return earlier
        raise


def _dataset_of(database: Database, caller: Caller, request: JobRequest) -> DatasetRow:
    if request.site:
        with database.write() as session:
            return current_snapshot(session, locked_site(session, caller, request.site))
    with database.read() as session:
        return find_dataset(session, caller, request.dataset_id or "")


def _made_earlier(session: Session, site: str, key: str | None, request: JsonObject) -> str | None:
    if key is None:
        return None
    job = session.scalar(sa.select(JobRow).filter_by(site=site, idempotency_key=key))
    # A request that an earlier release stored lacks the fields that have come since.
    if job and request | job.request != request:
        raise Conflict(
            "idempotency_key_reused",
            f"This Idempotency-Key made job {job.id} from a different request. Use a new key.",
        )
    return job.id if job else None


def _check_independent(
    session: Session, independent: DatasetRow, dataset: DatasetRow, features: list[str]
) -> None:
    tested, _ = load_measured(session, independent.id)
    shared = int(seen_before(tested, load_measured(session, dataset.id)[0]).sum())
    if shared > _COINCIDENCES * len(tested):
        raise Refusal(
            "not_independent",
            f"{shared:,} of the {len(tested):,} readings of `validation.dataset_id` are also among "
            "those to train on. Upload other blasts for the test, with `add_to_log=false`.",
        )
    if independent.ppv_kind != dataset.ppv_kind:
        raise Refusal(
            "other_ppv_kind",
            f"`validation.dataset_id` holds {independent.ppv_kind} PPV, but the training dataset "
            f"holds {dataset.ppv_kind} PPV.",
        )
    try:
        resolve_features(independent, features)
    except Refusal as refusal:
        raise Refusal(refusal.code, f"In `validation.dataset_id`: {refusal}") from None


def _children(comparison: ComparisonRequest, readings: int) -> list[TrainingRequest]:
    children = []
    for run in plan_runs(comparison, comparison.features or [], readings):
        fields = run.spec.model_dump()
        fields["validation"]["dataset_id"] = comparison.validation.dataset_id
        fields |= {"site": comparison.site, "dataset_id": comparison.dataset_id}
        fields |= {"features": run.features, "choose": "never"}
        children.append(TrainingRequest.model_validate(fields))
    return children


def _insert(
    session: Session,
    dataset: DatasetRow,
    request: JsonObject,
    idempotency_key: str | None,
    children: list[TrainingRequest],
) -> str:
    job_id = new_id()
    shared = {"site": dataset.site, "dataset_id": dataset.id}
    own = {"id": job_id, "kind": request["kind"], "idempotency_key": idempotency_key}
    session.execute(sa.insert(JobRow), [{**shared, **own, "request": request}])
    if children:
        shared |= {"kind": "train", "parent_id": job_id}
        rows = [
            {**shared, "position": position, "request": child.model_dump(mode="json")}
            for position, child in enumerate(children)
        ]
        session.execute(sa.insert(JobRow), rows)
    return job_id
