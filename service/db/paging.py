"""Lists that page by cursor."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import sqlalchemy as sa
from sqlalchemy.orm import InstrumentedAttribute, Session

from service.core.base import Record
from service.core.errors import Refusal

Item = TypeVar("Item")
Row = TypeVar("Row")


@dataclass(frozen=True, slots=True)
class PageRequest:
    limit: int = 100
    cursor: str | None = None


class Page(Record, Generic[Item]):
    """One page of a list."""

    items: list[Item]
    next_cursor: str | None
    """Send this as `cursor` for the next page. Null on the last page."""


def paginate(
    session: Session,
    statement: sa.Select[Row],
    key: InstrumentedAttribute[Any],
    page: PageRequest,
    show: Callable[[Row], Item],
    *,
    descending: bool = True,
) -> Page[Item]:
    """A page of `statement` in order of `key`, a text or integer column that is unique in it."""
    if page.cursor is not None:
        last = decode_cursor(page.cursor, key)
        statement = statement.where(key < last if descending else key > last)
    ordered = statement.order_by(key.desc() if descending else key).limit(page.limit + 1)
    rows = session.scalars(ordered).all()
    shown = rows[: page.limit]
    cursor = encode_cursor(getattr(shown[-1], key.key)) if len(rows) > len(shown) else None
    return Page(items=[show(row) for row in shown], next_cursor=cursor)


def encode_cursor(last: str | int) -> str:
    return str(last).encode().hex()


def decode_cursor(cursor: str, key: InstrumentedAttribute[Any]) -> str | int:
    try:
        text = bytes.fromhex(cursor).decode()
        # Eighteen digits always fit the database's integers.
        return int(text[:18]) if isinstance(key.type, sa.Integer) else text
    except ValueError:
        raise Refusal("invalid_cursor", "`cursor` must be a page's `next_cursor`.") from None
