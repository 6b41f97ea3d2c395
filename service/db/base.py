"""The base of every table, with column types that behave alike on SQLite and PostgreSQL."""

import re
import secrets
import time
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import DontWrapMixin
from sqlalchemy.orm import DeclarativeBase

from service.core.errors import Refusal

JsonObject = dict[str, Any]
JsonList = list[Any]

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


class UnstorableText(Refusal, DontWrapMixin):
    """Passes through SQLAlchemy unwrapped, to be answered like any refusal."""


class CheckedText(sa.TypeDecorator[str]):
    """Text that refuses, on both databases, the characters that PostgreSQL cannot hold."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        if value is not None and _UNSTORABLE.search(value):
            raise UnstorableText(
                "invalid_text", f"Remove the NUL or invalid character from {value[:80]!r}."
            )
        return value


class UtcDateTime(sa.TypeDecorator[datetime]):
    """SQLite drops the offset, so store UTC and put the offset back."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Base(DeclarativeBase):
    # Named constraints let a later migration alter them on SQLite.
    metadata = sa.MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_N_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map = {  # noqa: RUF012
        str: CheckedText,
        # SQLite numbers rows only for a key declared INTEGER, which has 64 bits there.
        int: sa.BigInteger().with_variant(sa.Integer, "sqlite"),
        float: sa.Double,
        datetime: UtcDateTime,
        JsonObject: sa.JSON(none_as_null=True),
        JsonList: sa.JSON(none_as_null=True),
    }


def new_id() -> str:
    """An opaque id. Later ids sort higher, so lists page by id."""
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(6)}"


def utc_now() -> datetime:
    return datetime.now(UTC)
