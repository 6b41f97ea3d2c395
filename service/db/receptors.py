"""The places that a site's blasts are assessed against."""

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from service.db.base import Base, JsonObject


class ReceptorRow(Base):
    __tablename__ = "receptors"

    site: Mapped[str] = mapped_column(sa.ForeignKey("sites.name"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    definition: Mapped[JsonObject]
    """Position, station and limit, in the units in which they were sent."""
