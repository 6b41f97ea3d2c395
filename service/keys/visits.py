"""Visits: a browser that has shown a key holds a token in its place."""

import secrets
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from service.db.base import utc_now
from service.db.keys import KeyRow, VisitRow
from service.errors import Unauthenticated
from service.keys.access import Caller
from service.keys.operations import caller_of, digest

VISIT_LENGTH = timedelta(hours=12)

_IN_FORCE = sa.select(KeyRow).filter_by(revoked_at=None)


def start_visit(session: Session, key: str) -> str:
    """The token, which is stored only as a digest."""
    row = session.scalar(_IN_FORCE.filter_by(digest=digest(key.encode())))
    if row is None:
        raise Unauthenticated("invalid_key", "The API key is unknown or has been revoked.")
    session.execute(sa.delete(VisitRow).where(VisitRow.ends_at <= utc_now()))
    token = secrets.token_urlsafe(32)
    ends_at = utc_now() + VISIT_LENGTH
    session.add(VisitRow(digest=digest(token.encode()), key_id=row.id, ends_at=ends_at))
    return token


def find_visitor(session: Session, token: str) -> Caller | None:
    unended = VisitRow.digest == digest(token.encode()), VisitRow.ends_at > utc_now()
    row = session.scalar(_IN_FORCE.join(VisitRow).where(*unended))
    return caller_of(row) if row else None


def end_visit(session: Session, token: str) -> None:
    session.execute(sa.delete(VisitRow).filter_by(digest=digest(token.encode())))
