"""Share the workers and the queue between sites, so that a busy one starves no other."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from service.db.jobs import UNFINISHED, JobRow
from service.errors import Busy


def check_room(session: Session, site: str, most_jobs: int) -> None:
    """Each site has a queue of its own, so a full one turns no other site away."""
    unfinished = sa.select(sa.func.count()).where(
        JobRow.site == site, JobRow.status.in_(UNFINISHED)
    )
    if session.scalars(unfinished).one() >= most_jobs:
        raise Busy(
            "queue_full",
            f"This site's queue is at its limit of {most_jobs} jobs. Wait, or cancel some.",
        )


def sites_in_turn(session: Session) -> list[str]:
    """Those with unfinished jobs: by how few workers they hold, then by how long since a start."""
    waiting = (
        sa.select(
            JobRow.site,
            sa.func.count(JobRow.lease_ends).label("held"),
            sa.func.min(JobRow.id).label("oldest"),
        )
        .where(JobRow.status.in_(UNFINISHED))
        .group_by(JobRow.site)
        .subquery()
    )
    last_start = sa.select(sa.func.max(JobRow.started_at)).where(JobRow.site == waiting.c.site)
    turn = (waiting.c.held, last_start.scalar_subquery().asc().nulls_first(), waiting.c.oldest)
    return list(session.scalars(sa.select(waiting.c.site).order_by(*turn)))
