"""Backups. One is a SQLite file, whichever database it came from or goes back to."""

import shutil
import tempfile
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.orm import Session

from service.core.errors import Refusal
from service.db.base import Base
from service.db.database import Database
from service.db.migrate import migrate
from service.settings import sqlite_url

_TABLES = [table for table in Base.metadata.sorted_tables if table.name != "workers"]


def back_up(database: Database, file: Path) -> None:
    """A consistent snapshot, taken while the service runs. The file appears only once whole."""
    if file.exists():
        raise Refusal("file_exists", f"{file} already exists. Name a new file.")
    with tempfile.TemporaryDirectory(dir=file.parent) as folder:
        draft = Path(folder, "backup")
        with closing(Database(sqlite_url(draft))) as backup:
            migrate(backup)
            _copy(database, backup)
        draft.chmod(0o600)
        draft.rename(file)


def restore(file: Path, database: Database) -> None:
    """Fill an empty database, all or nothing. The file may come from an earlier release."""
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copyfile(file, Path(folder, "backup"))
        with closing(Database(sqlite_url(copy))) as backup:
            if not _is_store(backup):
                raise Refusal("not_a_backup", f"{file} is not a whole ppvcast backup.")
            migrate(backup)
            _copy(backup, database)


def _is_store(backup: Database) -> bool:
    try:
        with backup.read() as session:
            session.execute(sa.text("SELECT * FROM alembic_version, sites LIMIT 1"))
            return bool(session.scalar(sa.text("PRAGMA quick_check")) == "ok")
    except sa.exc.DatabaseError:
        return False


def _copy(source: Database, target: Database) -> None:
    with source.read() as reader, target.write() as writer:
        if any(
            writer.execute(sa.select(1).select_from(table).limit(1)).first() for table in _TABLES
        ):
            raise Refusal("store_not_empty", "The database holds data. Restore into an empty one.")
        for table in _TABLES:
            # In order of id, a row follows its parent. Files and models are large, rows are not.
            batch = 2000 if table.name in ("records", "readings") else 10
            rows = sa.select(table).order_by(*table.primary_key).execution_options(yield_per=batch)
            for part in reader.execute(rows).mappings().partitions():
                writer.execute(sa.insert(table), [dict(row) for row in part])
            if not target.file:
                _resume_numbering(writer, table)


def _resume_numbering(session: Session, table: sa.Table) -> None:
    if (column := table.autoincrement_column) is not None:
        sequence = sa.func.pg_get_serial_sequence(table.name, column.name)
        session.execute(sa.select(sa.func.setval(sequence, sa.func.max(column))))
