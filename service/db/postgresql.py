"""What keeps one frozen process from holding up the rest on PostgreSQL.

Nothing here outlasts a transaction, so all of it works behind a pooler such as PgBouncer.
"""

import os
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

_APPLICATION = "ppvcast"
_CONNECTION_DEFAULTS = {
    "application_name": _APPLICATION,
    # Without these, a server that has vanished holds a thread for many minutes.
    "connect_timeout": 3,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 20_000,
}
_VARIABLES = {"application_name": "PGAPPNAME", "connect_timeout": "PGCONNECT_TIMEOUT"}
# Waiters give up well before the holder is ended, so that they never pile up behind it.
_WAIT_SHARE = 1 / 3
# A reader holds up no writer, and may compute for long between its statements.
_READER_FACTOR = 10

_END_STALLED = sa.text("""
    SELECT pid, pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user
      AND application_name = current_setting('application_name')
      AND backend_xid IS NOT NULL AND state = 'active' AND wait_event_type = 'Client'
      AND state_change < clock_timestamp() - make_interval(secs => :stall_s)
""")


def engine_options(address: sa.URL, stall_s: float) -> dict[str, Any]:
    """Whatever the URL or libpq's variables set is left as they set it."""
    defaults = {
        name: value
        for name, value in _CONNECTION_DEFAULTS.items()
        if name not in address.query and _VARIABLES.get(name, "") not in os.environ
    }
    return {
        # A pooler may run the next transaction on a connection that lacks a prepared statement.
        "connect_args": {**defaults, "prepare_threshold": None},
        "pool_pre_ping": True,
        "max_overflow": 15,
        "pool_timeout": stall_s * _WAIT_SHARE,
    }


def begin(stall_s: float, connection: sa.Connection) -> None:
    writes = connection.get_execution_options().get("writes")
    idle_s = stall_s if writes else stall_s * _READER_FACTOR
    connection.exec_driver_sql(
        f"SET TRANSACTION ISOLATION LEVEL {'READ COMMITTED' if writes else 'REPEATABLE READ'}; "
        f"{_unless_set('lock_timeout', stall_s * _WAIT_SHARE)}; "
        f"{_unless_set('idle_in_transaction_session_timeout', idle_s)}"
    )


def _unless_set(name: str, seconds: float) -> str:
    milliseconds = max(round(seconds * 1000), 1)
    return (
        f"SELECT set_config('{name}', '{milliseconds}', true) WHERE current_setting('{name}')='0'"
    )


def end_stalled_writers(session: Session, stall_s: float) -> list[int]:
    """The server's own timeout misses a process that froze halfway through sending or receiving."""
    return list(session.scalars(_END_STALLED, {"stall_s": stall_s}))
