"""The receptors stored for a site."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from service.db.paging import Page, PageRequest, paginate
from service.db.receptors import ReceptorRow
from service.errors import Conflict, NotFound
from service.predictions.cases import at_receptor, make_case
from service.predictions.receptors import MOST_RECEPTORS, Receptor, ReceptorDefinition
from service.predictions.rules import required, rule_of
from service.predictions.schemas import Conditions
from service.predictions.serving_models import load_site
from service.predictions.site_facts import as_receptor, matching_name
from service.registry import changes
from service.registry.operations import lock_site


def store_receptor(
    session: Session, site: str, name: str, definition: ReceptorDefinition
) -> Receptor:
    changes.record(session, lock_site(session, site))
    facts = load_site(session, site).facts
    stored = matching_name(name, facts.receptors)
    if not stored and len(facts.receptors) >= MOST_RECEPTORS:
        raise Conflict("too_many_receptors", f"A site has at most {MOST_RECEPTORS} receptors.")
    sent = definition.model_dump(exclude_none=True)
    row = ReceptorRow(site=site, name=stored or name, definition=sent)
    # What could not be assessed is refused now, and not on the day of the blast.
    required(rule_of(definition))
    at_receptor(facts, make_case(facts, Conditions()), as_receptor(row))
    return as_receptor(session.merge(row))


def list_receptors(session: Session, site: str, page: PageRequest) -> Page[Receptor]:
    rows = sa.select(ReceptorRow).filter_by(site=site)
    return paginate(session, rows, ReceptorRow.name, page, as_receptor, descending=False)


def remove_receptor(session: Session, site: str, name: str) -> None:
    changes.record(session, lock_site(session, site))
    names = session.scalars(sa.select(ReceptorRow.name).filter_by(site=site)).all()
    if (stored := matching_name(name, names)) is None:
        raise NotFound("receptor", name)
    session.execute(sa.delete(ReceptorRow).filter_by(site=site, name=stored))
