"""Inserts of many rows."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from pydantic_core import to_json
from sqlalchemy.orm import Session

from service.db.base import Base

_ROWS_PER_INSERT = 2000


def insert_rows(
    session: Session, table: type[Base], names: Sequence[str], rows: Iterable[tuple[Any, ...]]
) -> None:
    """Straight to the driver: SQLAlchemy's work on each value would triple the time in the lock.

    So dates and JSON must be given as text, and users' text must have been tidied.
    """
    connection = session.connection()
    marks = ["?" if connection.dialect.paramstyle == "qmark" else "%s"] * len(names)
    insert = f"INSERT INTO {table.__tablename__} ({', '.join(names)}) VALUES ({', '.join(marks)})"
    remaining = iter(rows)
    while batch := list(islice(remaining, _ROWS_PER_INSERT)):
        connection.exec_driver_sql(insert, batch)


def json_text(value: object) -> str:
    return to_json(value).decode()
