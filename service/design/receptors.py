"""The receptors stored for a site."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from service.db.database import Database, rows_changed
from service.db.paging import Page, PageRequest, paginate
from service.db.receptors import ReceptorRow
from service.design.blast_schemas import MOST_RECEPTORS, Receptor, ReceptorDefinition
from service.design.pattern import coordinates
from service.errors import Conflict, NotFound
from service.predictions.cases import required_rule
from service.registry.operations import lock_site


def store_receptor(
    session: Session, site: str, name: str, definition: ReceptorDefinition
) -> Receptor:
    # What could not be assessed is refused now, and not on the day of the blast.
    coordinates(definition)
    required_rule(definition)
    lock_site(session, site)
    others = sa.select(sa.func.count()).where(ReceptorRow.site == site, ReceptorRow.name != name)
    if session.scalars(others).one() >= MOST_RECEPTORS:
        raise Conflict("too_many_receptors", f"A site has at most {MOST_RECEPTORS} receptors.")
    sent = definition.model_dump(exclude_none=True)
    return _show(session.merge(ReceptorRow(site=site, name=name, definition=sent)))


def list_receptors(session: Session, site: str, page: PageRequest) -> Page[Receptor]:
    rows = sa.select(ReceptorRow).filter_by(site=site)
    return paginate(session, rows, ReceptorRow.name, page, _show, descending=False)


def all_receptors(database: Database, site: str) -> list[Receptor]:
    with database.read() as session:
        return list_receptors(session, site, PageRequest(MOST_RECEPTORS)).items


def remove_receptor(session: Session, site: str, name: str) -> None:
    if not rows_changed(session, sa.delete(ReceptorRow).filter_by(site=site, name=name)):
        raise NotFound("receptor", name)


def _show(row: ReceptorRow) -> Receptor:
    return Receptor(name=row.name, **row.definition)
