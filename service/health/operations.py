"""The state of the queue and the workers, as the database has it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

import sqlalchemy as sa
from prometheus_client.core import GaugeMetricFamily
from sqlalchemy.orm import Session

from service.db.base import utc_now
from service.db.database import OUTAGES, Database
from service.db.jobs import JobRow, Status, WorkerRow
from service.jobs.leases import database_clock


def report_worker(session: Session, worker_id: str, lease_s: float) -> None:
    now = database_clock(session)
    session.execute(
        sa.delete(WorkerRow).where((WorkerRow.id == worker_id) | (WorkerRow.lease_ends < now))
    )
    session.execute(sa.insert(WorkerRow).values(id=worker_id, lease_ends=now + lease_s))


def forget_worker(session: Session, worker_id: str) -> None:
    session.execute(sa.delete(WorkerRow).filter_by(id=worker_id))


def count_workers(session: Session) -> int:
    alive = sa.select(sa.func.count()).where(WorkerRow.lease_ends > database_clock(session))
    return session.scalars(alive).one()


def queue_age_s(session: Session) -> float:
    oldest = sa.select(JobRow.created_at).filter_by(status="queued").order_by(JobRow.id).limit(1)
    created_at = session.scalar(oldest)
    return max((utc_now() - created_at).total_seconds(), 0.0) if created_at else 0.0


@dataclass(frozen=True, slots=True)
class QueueCollector:
    """Read at each scrape, so that every API process reports on all the workers."""

    database: Database

    def collect(self) -> Iterator[GaugeMetricFamily]:
        by_status = sa.select(JobRow.status, sa.func.count()).group_by(JobRow.status)
        try:
            with self.database.read() as session:
                counts = dict(session.execute(by_status).all())
                workers, age = count_workers(session), queue_age_s(session)
        except OUTAGES:
            yield _database_up(False)
            return
        yield _database_up(True)
        yield GaugeMetricFamily("ppvcast_workers", "Workers lately heard from.", workers)
        yield GaugeMetricFamily("ppvcast_queue_age_seconds", "Age of the oldest queued job.", age)
        jobs = GaugeMetricFamily("ppvcast_jobs", "Jobs in each state.", labels=["status"])
        for status in get_args(Status):
            jobs.add_metric([status], counts.get(status, 0))
        yield jobs


def _database_up(up: bool) -> GaugeMetricFamily:
    return GaugeMetricFamily("ppvcast_database_up", "1 if the database answers.", int(up))
