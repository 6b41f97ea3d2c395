"""A site's stations. Each keeps the spelling in which it was first written."""

from collections.abc import Iterable, Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Session

from service.core.readings import POSITION_FIELDS
from service.db.log import StationRow
from service.db.paging import Page, PageRequest, paginate
from service.db.registry import SiteRow
from service.ingest.text import fold_name, tidy
from service.registry import changes
from service.sites.schemas import Station, StationPosition
from service.sites.values import Position, ReadingValues


def spellings(session: Session, site: str) -> dict[str, str]:
    """From each folded name to the station's own."""
    return dict(
        session.execute(sa.select(StationRow.key, StationRow.name).filter_by(site=site)).all()
    )


def station_positions(session: Session, site: str) -> dict[str, Position]:
    placed = sa.select(StationRow.name, StationRow.x_m, StationRow.y_m, StationRow.z_m)
    rows = session.execute(placed.filter_by(site=site).where(StationRow.x_m.is_not(None)))
    return {name: (x_m, y_m, z_m) for name, x_m, y_m, z_m in rows}


def note_stations(session: Session, site: str, values: Sequence[ReadingValues]) -> None:
    """Add the stations that are new, and give a position to those that had none."""
    found: dict[str, Position | None] = {}
    for each in values:
        if each.station and not found.get(each.station):
            x_m, y_m, z_m = map(each.details.get, POSITION_FIELDS[3:])
            found[each.station] = None if x_m is None or y_m is None else (x_m, y_m, z_m)
    if not found:
        return
    known = set(spellings(session, site).values())
    if new := [{"site": site, "key": fold_name(n), "name": n} for n in found if n not in known]:
        session.execute(sa.insert(StationRow), new)
    placed = station_positions(session, site) if any(found.values()) else {}
    moved = [(name, at) for name, at in found.items() if at and name not in placed]
    _place(session, site, moved)


def _place(session: Session, site: str, positions: Iterable[tuple[str, Position]]) -> None:
    rows = [
        {"site": site, "key": fold_name(name), "x_m": x_m, "y_m": y_m, "z_m": z_m}
        for name, (x_m, y_m, z_m) in positions
    ]
    if rows:
        session.execute(sa.update(StationRow), rows)


def store_station(session: Session, site: SiteRow, name: str, position: StationPosition) -> Station:
    """Call with the site locked. A request with no position leaves a known one as it is."""
    key = fold_name(name)
    if session.get(StationRow, (site.name, key)) is None:
        session.add(StationRow(site=site.name, key=key, name=tidy(name)))
        session.flush()
    if (metric := position.metric())[0] is not None:
        _place(session, site.name, [(name, metric)])
    changes.record(session, site)
    return _show(session.get_one(StationRow, (site.name, key), populate_existing=True))


def list_stations(session: Session, site: str, page: PageRequest) -> Page[Station]:
    rows = sa.select(StationRow).filter_by(site=site)
    return paginate(session, rows, StationRow.key, page, _show, descending=False)


def _show(row: StationRow) -> Station:
    return Station.model_validate(row, from_attributes=True)
