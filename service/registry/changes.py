"""Tell those who hold models in memory that what a site serves has changed.

Other processes see the site's revision rise when they next look. This one need not wait for that.
"""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from service.db.registry import SiteRow

latest = object()
"""Replaced whenever this process learns of a change."""


def announce() -> None:
    """Make this process look at the database before its next prediction."""
    global latest
    latest = object()


def record(session: Session, site: SiteRow) -> None:
    """Call with the site locked."""
    site.revision += 1
    sa.event.listen(session, "after_commit", lambda _: announce(), once=True)
