"""Read, list and cancel jobs."""

from collections.abc import Collection

import sqlalchemy as sa
from sqlalchemy.orm import Session

from service.db.base import utc_now
from service.db.jobs import UNFINISHED, JobRow, Kind, Status
from service.db.paging import Page, PageRequest, paginate
from service.errors import Conflict, NotFound
from service.jobs.schemas import Job
from service.keys.access import Caller

ALMOST_DONE = 0.99
"""The most progress that a job shows before it has succeeded."""


def find_job(session: Session, caller: Caller, job_id: str) -> JobRow:
    job = session.get(JobRow, job_id)
    if job is None or not caller.sees(job.site):
        raise NotFound("job", job_id)
    return job


def describe_job(session: Session, job: JobRow) -> Job:
    fields = {name: getattr(job, name) for name in Job.model_fields.keys() - {"attempts"}}
    if job.kind == "compare" and job.status == "running":
        done = sa.case((JobRow.status.in_(UNFINISHED), JobRow.progress), else_=1.0)
        mean = sa.select(sa.func.avg(done)).where(JobRow.parent_id == job.id)
        fields["progress"] = round(ALMOST_DONE * session.scalars(mean).one(), 3)
    return Job(**fields, attempts=job.attempt)


def list_jobs(
    session: Session,
    caller: Caller,
    page: PageRequest,
    *,
    site: str | None,
    status: Status | None,
    kind: Kind | None,
    parent_id: str | None,
) -> Page[Job]:
    wanted = {"site": site, "status": status, "kind": kind}
    given = {name: value for name, value in wanted.items() if value is not None}
    jobs = sa.select(JobRow).filter_by(parent_id=parent_id, **given)
    visible = jobs.where(caller.visible(JobRow.site))
    return paginate(session, visible, JobRow.id, page, lambda job: describe_job(session, job))


def unfinished_among(session: Session, job_ids: Collection[str]) -> set[str]:
    unfinished = sa.select(JobRow.id).where(JobRow.id.in_(job_ids), JobRow.status.in_(UNFINISHED))
    return set(session.scalars(unfinished))


def cancel(session: Session, caller: Caller, job_id: str) -> JobRow:
    """A worker that holds the job loses its lease here, so it can no longer store a model."""
    job = find_job(session, caller, job_id)
    for target in (JobRow.id == job_id, JobRow.parent_id == job_id):
        unfinished = sa.update(JobRow).where(target, JobRow.status.in_(UNFINISHED))
        session.execute(
            unfinished.values(status="cancelled", lease_ends=None, finished_at=utc_now()),
            execution_options={"synchronize_session": False},
        )
    session.refresh(job)
    if job.status != "cancelled":
        raise Conflict("job_ended", f"The job has already {job.status}, so it cannot be cancelled.")
    return job
