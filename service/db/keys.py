"""API keys, and the visits that browsers make with them."""

from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from service.db.base import Base, JsonList, new_id, utc_now


class KeyRow(Base):
    __tablename__ = "api_keys"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    name: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    """The key itself is stored nowhere."""
    scope: Mapped[str]
    sites: Mapped[JsonList | None]
    """None for every site."""
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    revoked_at: Mapped[datetime | None]


class VisitRow(Base):
    """A browser's sign-in to the console."""

    __tablename__ = "visits"

    digest: Mapped[str] = mapped_column(primary_key=True)
    """Of the token in the browser's cookie."""
    key_id: Mapped[str] = mapped_column(sa.ForeignKey("api_keys.id"))
    ends_at: Mapped[datetime]
