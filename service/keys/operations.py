"""Create, list and revoke API keys."""

import hashlib
import secrets
from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Session

from service.db.base import utc_now
from service.db.keys import KeyRow
from service.errors import NotFound
from service.keys.access import Caller, Scope


def digest(secret: bytes) -> str:
    # A key holds 256 random bits, so a slow password hash would add nothing.
    return hashlib.sha256(secret).hexdigest()


def caller_of(row: KeyRow) -> Caller:
    return Caller(row.scope, frozenset(row.sites) if row.sites else None, row.id)


def create_key(
    session: Session, name: str, scope: Scope, sites: Sequence[str] = ()
) -> tuple[KeyRow, str]:
    """The new key's row, and the key itself, which cannot be recovered later."""
    secret = f"ppv_{secrets.token_urlsafe(32)}"
    row = KeyRow(name=name, digest=digest(secret.encode()), scope=scope, sites=list(sites) or None)
    session.add(row)
    session.flush()
    return row, secret


def list_keys(session: Session) -> Sequence[KeyRow]:
    return session.scalars(sa.select(KeyRow).order_by(KeyRow.id)).all()


def revoke_key(session: Session, key_id: str) -> None:
    row = session.get(KeyRow, key_id)
    if row is None:
        raise NotFound("key", key_id)
    row.revoked_at = row.revoked_at or utc_now()
