"""The plans stored for a site's blasts. A changed plan is a new row, and the old one stays."""

from collections.abc import Collection
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session, defer

from service.core.base import Notice
from service.core.blasting.units import to_pounds
from service.core.errors import Refusal
from service.db.base import JsonObject, utc_now
from service.db.database import Database
from service.db.log import BlastRow
from service.db.paging import Page, PageRequest, paginate
from service.errors import NotFound
from service.ingest.files import read_hole_list
from service.ingest.text import fold_name, tidy
from service.ingest.uploads import UploadedFile
from service.keys.access import Caller
from service.predictions.features import our_features
from service.predictions.serving_models import load_site
from service.registry.operations import find_site, lock_site
from service.sites.holes import Loading
from service.sites.plan_schemas import Delays, Hole, NewPlan, Plan, PlanSummary

_CURRENT = BlastRow.replaced_at.is_(None)


def read_plan(file: UploadedFile, blast_id: str, delays: Delays) -> tuple[NewPlan, list[Notice]]:
    listed = read_hole_list(file.content, file.hints, blast_id)
    holes = []
    for line, *values in listed.holes:
        names = ("id", "x_m", "y_m", "z_m", "charge_kg", "time_ms")
        try:
            holes.append(Hole.model_validate(dict(zip(names, values, strict=True))))
        except ValueError:
            raise Refusal("invalid_holes", f"Line {line} has a value that no hole has.") from None
    return NewPlan(holes=holes, **_delays(delays)), listed.warnings


def store_plan(
    database: Database,
    caller: Caller,
    site: str,
    blast_id: str,
    upload: NewPlan | UploadedFile,
    delays: Delays | None = None,
) -> Plan:
    """`delays` goes with a file."""
    with database.read() as session:
        facts = load_site(session, find_site(session, caller, site).name).facts
    plan, warnings = (
        (upload, [])
        if isinstance(upload, NewPlan)
        else read_plan(upload, blast_id, delays or Delays())
    )
    content = {
        "summary": _summary(plan),
        "features": our_features(plan.features or {}, facts, warnings),
        "delays": _delays(plan),
        "holes": plan.model_dump(include={"holes"}, exclude_none=True)["holes"],
    }
    with database.write() as session:
        lock_site(session, site)
        row = session.scalar(_current(site, blast_id))
        if row is None or any(getattr(row, name) != value for name, value in content.items()):
            if row:
                row.replaced_at = utc_now()
            names = {"site": site, "key": fold_name(blast_id), "blast_id": tidy(blast_id)}
            session.add(row := BlastRow(**names, key_id=caller.key_id, **content))
            session.flush()
        return _plan(row, plan.holes, warnings)


def find_plan(session: Session, site: str, blast_id: str) -> Plan:
    row = _find_row(session, site, blast_id)
    return _plan(row, [Hole.model_validate(hole) for hole in row.holes], [])


def planned_blasts(session: Session, site: str, keys: Collection[str | None]) -> set[str]:
    """Those of these folded blast ids that have a plan."""
    stored = session.scalars(sa.select(BlastRow.key).filter_by(site=site).where(_CURRENT))
    return {key for key in stored if key in keys}


def list_plans(session: Session, site: str, page: PageRequest) -> Page[PlanSummary]:
    rows = sa.select(BlastRow).filter_by(site=site).where(_CURRENT).options(defer(BlastRow.holes))
    return paginate(session, rows, BlastRow.id, page, lambda row: PlanSummary(**_heading(row)))


def remove_plan(session: Session, site: str, blast_id: str) -> None:
    lock_site(session, site)
    _find_row(session, site, blast_id).replaced_at = utc_now()


def _current(site: str, blast_id: str) -> sa.Select[BlastRow]:
    return sa.select(BlastRow).filter_by(site=site, key=fold_name(blast_id)).where(_CURRENT)


def _find_row(session: Session, site: str, blast_id: str) -> BlastRow:
    if (row := session.scalar(_current(site, blast_id))) is None:
        raise NotFound("blast", blast_id)
    return row


def _delays(delays: Delays) -> JsonObject:
    return delays.model_dump(include=set(Delays.model_fields), exclude_none=True)


def _summary(plan: NewPlan) -> JsonObject:
    loading = Loading.of(plan.holes)
    features = loading.features()
    masses = {
        "total_charge": features["total_charge_kg"],
        "charge_per_delay": loading.charge_per_delay_kg(),
    }
    summary = {"n_holes": features["n_holes"]} | {f"{name}_kg": kg for name, kg in masses.items()}
    if plan.holes[0].charge_lb:
        summary |= {f"{name}_lb": to_pounds(kg) for name, kg in masses.items()}
    return summary


def _heading(row: BlastRow) -> dict[str, Any]:
    return {"blast_id": row.blast_id, "stored_at": row.created_at, **row.summary}


def _plan(row: BlastRow, holes: list[Hole], warnings: list[Notice]) -> Plan:
    return Plan(
        **_heading(row), **row.delays, features=row.features, holes=holes, warnings=warnings
    )
