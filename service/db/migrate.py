"""Bring a database to this release's schema. Any number of processes may do so at once."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from filelock import FileLock

from service.core.errors import Refusal
from service.db.database import Database

_ADVISORY_LOCK = int.from_bytes(b"ppvcast")


def alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(files("migrations")).replace("%", "%%"))
    return config


def migrate(database: Database) -> None:
    config = alembic_config()
    scripts = ScriptDirectory.from_config(config)
    # Most starts have nothing to do, and must not wait for a lock that a frozen process holds.
    if _revision_of(database) == scripts.get_current_head():
        return
    known = {script.revision for script in scripts.walk_revisions()}
    alone = _alone_on_sqlite(database, database.file) if database.file else _alone(database)
    with alone as connection:
        revision = MigrationContext.configure(connection).get_current_revision()
        if revision is not None and revision not in known:
            raise Refusal(
                "newer_store",
                f"The database was written by a newer release of ppvcast (schema {revision}). "
                "Upgrade ppvcast, or restore a backup made by this release.",
            )
        config.attributes["connection"] = connection
        command.upgrade(config, "head")


def _revision_of(database: Database) -> str | None:
    if database.file and not database.file.exists():
        return None
    with database.engine.connect() as connection:
        return MigrationContext.configure(connection).get_current_revision()


@contextmanager
def _alone(database: Database) -> Iterator[sa.Connection]:
    with database.writer.begin() as connection:
        # Another process's migration of a large store takes as long as it takes.
        connection.exec_driver_sql("SET LOCAL lock_timeout = 0")
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
        yield connection


@contextmanager
def _alone_on_sqlite(database: Database, file: Path) -> Iterator[sa.Connection]:
    file.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{file}.lock"), database.engine.connect() as connection:
        # Neither pragma works inside a transaction, so they go straight to the driver.
        cursor = connection.connection.cursor()
        cursor.execute("PRAGMA journal_mode=WAL")
        # A batch migration drops and rebuilds a table, which would delete its children.
        cursor.execute("PRAGMA foreign_keys=OFF")
        cursor.close()
        connection.detach()
        with connection.execution_options(writes=True).begin():
            before = MigrationContext.configure(connection).get_current_revision()
            yield connection
            changed = MigrationContext.configure(connection).get_current_revision() != before
            if changed and connection.exec_driver_sql("PRAGMA foreign_key_check").first():
                raise Refusal("broken_store", "The migration was undone: it broke a foreign key.")
