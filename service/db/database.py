"""Connections and transactions."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from service.core.errors import Refusal
from service.db import postgresql
from service.settings import DEFAULT_STALL_S

OUTAGES = (
    sa.exc.OperationalError,
    sa.exc.InterfaceError,
    sa.exc.InternalError,
    sa.exc.TimeoutError,
)
"""What a session raises while the database is unreachable, overloaded, locked or read-only."""

_OLDEST_SQLITE = (3, 34)


def is_contention(error: Exception) -> bool:
    """Whether an outage was only a lock that another transaction held for too long."""
    return _error_code(getattr(error, "orig", None)).startswith(("SQLITE_BUSY", "55P03", "40P01"))


def rows_changed(session: Session, statement: sa.Update | sa.Delete) -> int:
    """Run the statement. RETURNING would tell as much, but SQLite 3.34 lacks it."""
    result = session.execute(statement)
    assert isinstance(result, sa.CursorResult)
    return result.rowcount


class Database:
    """SQLite or PostgreSQL. Rows stay readable after their session has closed."""

    def __init__(self, url: str, *, stall_s: float = DEFAULT_STALL_S) -> None:
        """After `stall_s`, PostgreSQL undoes a frozen process's transaction and frees its locks."""
        address = sa.make_url(url)
        if address.drivername in {"postgres", "postgresql"}:
            address = address.set(drivername="postgresql+psycopg")
        is_sqlite = address.get_backend_name() == "sqlite"
        self.file = Path(address.database or "") if is_sqlite else None
        """Where SQLite keeps the data. None on PostgreSQL."""
        options = _sqlite_options if is_sqlite else postgresql.engine_options
        self.engine = sa.create_engine(
            address,
            **options(address, stall_s),
            hide_parameters=True,
            json_serializer=partial(json.dumps, allow_nan=False, separators=(",", ":")),
        )
        sa.event.listen(self.engine, "handle_error", _unless_lasting)
        if is_sqlite:
            sa.event.listen(self.engine, "connect", _enforce_foreign_keys)
            sa.event.listen(self.engine, "begin", _begin_sqlite)
        else:
            sa.event.listen(self.engine, "begin", partial(postgresql.begin, stall_s))
        self.writer = self.engine.execution_options(writes=True)

    def read(self) -> Session:
        """A session for a `with` block that changes nothing. It sees the store at one instant."""
        return Session(self.engine)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction, committed at the end of the block. Keep it short.

        SQLite runs writers one at a time. PostgreSQL does not, so there a change that depends on
        what was read needs a conditional UPDATE or `with_for_update`.
        """
        with Session(self.writer, expire_on_commit=False) as session, session.begin():
            yield session

    def close(self) -> None:
        self.engine.dispose()


def _error_code(error: BaseException | None) -> str:
    return getattr(error, "sqlite_errorname", None) or getattr(error, "sqlstate", None) or ""


def _unless_lasting(context: sa.engine.ExceptionContext) -> Exception | None:
    """The drivers class some faulty statements with outages, but no wait would mend those."""
    cause = context.original_exception
    # PostgreSQL's class 54 is a limit exceeded, and its class XX is damaged data.
    if isinstance(cause, Exception) and _error_code(cause).startswith(("SQLITE_ERROR", "54", "XX")):
        return sa.exc.ProgrammingError(context.statement, None, cause)
    return None


def _sqlite_options(address: sa.URL, stall_s: float) -> dict[str, Any]:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise Refusal(
            "old_sqlite",
            f"This Python has SQLite {sqlite3.sqlite_version}, and ppvcast needs 3.34 or later. "
            "Use a newer Python build, or PostgreSQL with Redis.",
        )
    timeout = {} if "timeout" in address.query else {"timeout": stall_s}
    return {"connect_args": {"isolation_level": None, **timeout}, "max_overflow": -1}


def _enforce_foreign_keys(connection: Any, _record: object) -> None:
    connection.execute("PRAGMA foreign_keys=ON")


def _begin_sqlite(connection: sa.Connection) -> None:
    # A writer that takes the lock only at its first write loses concurrent updates.
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
