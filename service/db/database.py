"""Connections and transactions."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

OUTAGES = (
    sa.exc.OperationalError,
    sa.exc.InterfaceError,
    sa.exc.InternalError,
    sa.exc.TimeoutError,
)
"""What a session raises while the database is unreachable, overloaded or read-only."""

_SQLITE_ARGUMENTS = {"timeout": 30, "isolation_level": None}
# Without these, a server that has vanished holds a thread for many minutes.
_POSTGRESQL_ARGUMENTS = {
    "connect_timeout": 3,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 20_000,
}


def is_contention(error: Exception) -> bool:
    """Whether an outage was only a lock that another transaction held for too long."""
    cause = getattr(error, "orig", None)
    on_sqlite = getattr(cause, "sqlite_errorname", "").startswith("SQLITE_BUSY")
    return on_sqlite or getattr(cause, "sqlstate", None) in {"55P03", "40P01"}


class Database:
    """SQLite or PostgreSQL. Rows stay readable after their session has closed."""

    def __init__(self, url: str, *, stall_s: float | None = None) -> None:
        """After `stall_s`, PostgreSQL undoes a frozen process's transaction and frees its locks."""
        address = sa.make_url(url)
        if address.drivername in {"postgres", "postgresql"}:
            address = address.set(drivername="postgresql+psycopg")
        is_sqlite = address.get_backend_name() == "sqlite"
        self.file = Path(address.database or "") if is_sqlite else None
        """Where SQLite keeps the data. None on PostgreSQL."""
        self.engine = sa.create_engine(
            address,
            connect_args=_SQLITE_ARGUMENTS if is_sqlite else _POSTGRESQL_ARGUMENTS,
            pool_pre_ping=not is_sqlite,
            max_overflow=-1 if is_sqlite else 15,
            hide_parameters=True,
            json_serializer=partial(json.dumps, allow_nan=False, separators=(",", ":")),
        )
        if is_sqlite:
            sa.event.listen(self.engine, "connect", _enforce_foreign_keys)
            sa.event.listen(self.engine, "begin", _begin_sqlite)
        elif stall_s:
            sa.event.listen(self.engine, "connect", partial(_limit_stalls, stall_s))
        self._writer = self.engine.execution_options(writes=True)

    def read(self) -> Session:
        """A session for a `with` block that changes nothing."""
        return Session(self.engine)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction, committed at the end of the block. Keep it short.

        SQLite runs writers one at a time. PostgreSQL does not, so there a change that depends on
        what was read needs a conditional UPDATE or `with_for_update`.
        """
        with Session(self._writer, expire_on_commit=False) as session, session.begin():
            yield session

    def close(self) -> None:
        self.engine.dispose()


def _enforce_foreign_keys(connection: Any, _record: object) -> None:
    connection.execute("PRAGMA foreign_keys=ON")


def _limit_stalls(seconds: float, connection: Any, _record: object) -> None:
    connection.execute(f"SET idle_in_transaction_session_timeout = {round(seconds * 1000)}")
    connection.commit()


def _begin_sqlite(connection: sa.Connection) -> None:
    # A writer that takes the lock only at its first write loses concurrent updates.
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
