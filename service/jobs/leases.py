"""Which worker holds which job. Every change is one conditional UPDATE, on the database's clock."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session, aliased

from service.core.base import Notice
from service.db.base import utc_now
from service.db.database import Database, rows_changed
from service.db.jobs import UNFINISHED, JobRow
from service.jobs.sharing import sites_in_turn

MAX_CRASHES = 3


@dataclass(frozen=True, slots=True)
class Lease:
    job_id: str
    attempt: int


def database_clock(session: Session) -> sa.ColumnElement[float]:
    """Seconds since 1970. The clocks of the workers' hosts need not agree."""
    if session.get_bind().dialect.name == "sqlite":
        return sa.literal_column("((julianday('now') - 2440587.5) * 86400)", sa.Double)
    return sa.literal_column("extract(epoch from clock_timestamp())::float8", sa.Double)


_child = aliased(JobRow)
_HAS_UNFINISHED_CHILD = sa.exists().where(
    _child.parent_id == JobRow.id, _child.status.in_(UNFINISHED)
)
_TAKEABLE = sa.select(JobRow.id).where(
    JobRow.status.in_(UNFINISHED),
    JobRow.lease_ends.is_(None),
    (JobRow.kind != "compare") | ~_HAS_UNFINISHED_CHILD,
)
# Within a site, a single job goes ahead of a comparison's many children.
_NEXT = (
    _TAKEABLE.add_columns(JobRow.attempt, JobRow.parent_id)
    .order_by(JobRow.parent_id.is_not(None), JobRow.id)
    .limit(1)
    .with_for_update(skip_locked=True, key_share=True, of=JobRow)
)


def has_work(database: Database) -> bool:
    with database.read() as session:
        return session.scalar(_TAKEABLE.limit(1)) is not None


def claim(database: Database, lease_s: float) -> Lease | None:
    """Take the next job, if there is one."""
    with database.write() as session:
        firsts = (
            session.execute(_NEXT.where(JobRow.site == site)).first()
            for site in sites_in_turn(session)
        )
        if (first := next(filter(None, firsts), None)) is None:
            return None
        job_id, attempts, parent_id = first
        lease_ends = database_clock(session) + lease_s
        session.execute(_start(job_id).values(attempt=attempts + 1, lease_ends=lease_ends))
        if parent_id:
            # Waiting for a parent that is being cancelled would deadlock on this child.
            parent = sa.select(JobRow.id).filter_by(id=parent_id, status="queued")
            if session.scalar(parent.with_for_update(skip_locked=True, key_share=True)):
                session.execute(_start(parent_id))
    return Lease(job_id, attempts + 1)


def _start(job_id: str) -> sa.Update:
    now = sa.literal(utc_now(), JobRow.started_at.type)
    started_at = sa.func.coalesce(JobRow.started_at, now)
    return sa.update(JobRow).filter_by(id=job_id).values(status="running", started_at=started_at)


def renew(session: Session, lease: Lease, lease_s: float, progress: float) -> bool:
    """False if the job has been cancelled or given to another worker."""
    return _change(session, lease, lease_ends=database_clock(session) + lease_s, progress=progress)


def succeed(session: Session, lease: Lease) -> bool:
    """If this is true, the job stays locked and its result belongs in the same transaction."""
    return _end(session, lease, status="succeeded", progress=1.0)


def fail(session: Session, lease: Lease, error: Notice) -> None:
    _end(session, lease, status="failed", error=error.model_dump())


def hand_back(session: Session, lease: Lease) -> None:
    """Queue the job again, through no fault of its own."""
    _change(session, lease, status="queued", lease_ends=None, progress=0.0)


def record_crash(session: Session, lease: Lease, cause: str) -> None:
    if not _change(session, lease, crashes=JobRow.crashes + 1):
        return
    if session.scalars(sa.select(JobRow.crashes).filter_by(id=lease.job_id)).one() < MAX_CRASHES:
        hand_back(session, lease)
    else:
        message = (
            f"The job crashed {MAX_CRASHES} times; the last time, {cause}. If the worker is short "
            "of memory, give it more or lower `population` or `hidden`."
        )
        fail(session, lease, Notice(code="crashed", message=message))


def requeue_expired(database: Database) -> list[str]:
    """Take jobs back from workers that have died or frozen."""
    with database.read() as session:
        expired = sa.select(JobRow.id, JobRow.attempt).where(
            JobRow.status == "running", JobRow.lease_ends < database_clock(session)
        )
        if session.execute(expired.limit(1)).first() is None:
            return []
    with database.write() as session:
        rows = session.execute(expired.with_for_update(skip_locked=True, key_share=True)).all()
        for job_id, attempt in rows:
            record_crash(session, Lease(job_id, attempt), "its worker stopped answering")
    return [job_id for job_id, _ in rows]


def _end(session: Session, lease: Lease, **values: Any) -> bool:
    return _change(session, lease, lease_ends=None, finished_at=utc_now(), **values)


def _change(session: Session, lease: Lease, **values: Any) -> bool:
    held = sa.update(JobRow).where(
        JobRow.id == lease.job_id, JobRow.attempt == lease.attempt, JobRow.lease_ends.is_not(None)
    )
    return rows_changed(session, held.values(**values)) > 0
