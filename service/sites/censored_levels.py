"""A level for readings that say only "no trigger" or "overload", and whose file gives none."""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Session

from service.core.base import Notice
from service.core.readings import ABOVE, BELOW, EXACT
from service.db.log import FITTED, ReadingRow
from service.ingest.text import list_lines
from service.sites.log import CURRENT
from service.sites.values import Row


def fill_censored_levels(
    session: Session, site: str, rows: Sequence[Row]
) -> tuple[list[Row], list[Notice]]:
    """An instrument records nothing under its trigger, so no trigger is below all that it has."""
    filled, lines = list(rows), []
    bare = [n for n, row in enumerate(rows) if not row.reason and row.values.ppv_mm_s is None]
    for censoring, extreme in ((BELOW, min), (ABOVE, max)):
        if not (marked := [n for n in bare if rows[n].values.censoring == censoring]):
            continue
        logged = _logged_levels(session, site, censoring)
        sent = (row.values for row in rows if row.values.censoring in (EXACT, censoring))
        anywhere = extreme(
            [*filter(None, (v.ppv_mm_s for v in sent)), *logged.values()], default=None
        )
        for n in marked:
            level = logged.get(rows[n].values.station, anywhere)
            filled[n] = rows[n]._replace(values=rows[n].values._replace(ppv_mm_s=level))
            lines += [rows[n].line] if level else []
    if not lines:
        return filled, []
    message = (
        f"No level is given on {list_lines(sorted(set(lines)))}. We took no trigger as below the "
        "lowest PPV, and an overload as above the highest, of the same station or else of the "
        "site. If you know the level, put it in the cell, as in <0.5 or >31.7."
    )
    return filled, [Notice(code="assumed_level", message=message)]


def _logged_levels(session: Session, site: str, censoring: int) -> dict[str | None, float]:
    extreme = sa.func.min if censoring == BELOW else sa.func.max
    levels = sa.select(ReadingRow.station, extreme(ReadingRow.ppv_mm_s)).where(
        ReadingRow.site == site,
        CURRENT,
        ReadingRow.status.in_(FITTED),
        ReadingRow.censoring.in_([EXACT, censoring]),
    )
    return dict(session.execute(levels.group_by(ReadingRow.station)).all())
