"""A stored plan with its assessment, and what that leaves for the shot-firer to load."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count, repeat
from typing import NamedTuple

from sqlalchemy.orm import Session

from service.compliance.receptors import are_imperial
from service.core.base import Record
from service.core.blasting.inversion import round_down
from service.design.assessment import assess
from service.design.blast_schemas import Assessment, AssessRequest
from service.design.pattern import with_plan
from service.ingest.units import System
from service.predictions.schemas import Confidence
from service.predictions.serving_models import ServingModels, load_site
from service.reports.units import UNITS, Units
from service.sites.holes import Loading
from service.sites.plan_schemas import Plan
from service.sites.plans import find_plan
from service.spreadsheet import BYTE_ORDER_MARK, csv_lines


class BlastOptions(Record):
    units: System | None = None
    """By default, imperial if the plan or every receptor was stored in imperial units."""
    confidence: Confidence | None = None
    """As for POST /assess."""
    underground: bool = False
    """As for POST /assess."""


class SheetRow(NamedTuple):
    """A hole or a deck, in the sheet's units."""

    number: int
    id: str | None
    x: float
    y: float
    time_ms: float
    planned: float
    load: float | None
    """None if the plan could not be assessed."""

    @property
    def is_changed(self) -> bool:
        return self.load not in (None, self.planned)


@dataclass(frozen=True, slots=True)
class PlannedBlast:
    plan: Plan
    serving: ServingModels
    options: BlastOptions

    @property
    def units(self) -> Units:
        first, receptors = self.plan.holes[0], self.serving.facts.receptors.values()
        as_stored = first.charge_lb or first.x_ft is not None or are_imperial(receptors)
        return UNITS[self.options.units or ("imperial" if as_stored else "metric")]

    def assessed(self, lightened_by: Assessment | None = None) -> Assessment:
        """What POST /assess says of the plan, or of the charges that an assessment allows."""
        request = with_plan(AssessRequest(**self.options.model_dump(exclude={"units"})), self.plan)
        if lightened_by:
            holes = [
                hole.model_copy(update={"charge_kg": allowed["allowed_kg"], "charge_lb": None})
                for hole, allowed in zip(self.plan.holes, lightened_by.holes, strict=True)
                if allowed["allowed_kg"]
            ]
            request = request.model_copy(update={"holes": holes})
        return assess(self.serving, request)

    def rows(self, assessment: Assessment | None) -> list[SheetRow]:
        """In the plan's order, with the charges rounded down."""
        loading, units = Loading.of(self.plan.holes), self.units

        def masses(charges_kg: Iterable[float]) -> list[float]:
            return [round_down(units.mass.of(charge_kg) or 0) for charge_kg in charges_kg]

        holes, planned = self.plan.holes, masses(loading.charge_kg.tolist())
        ids = [None if hole.id is None else str(hole.id) for hole in holes]
        x, y = (loading.holes[:, :2] / units.length.size).round(3).T.tolist()
        loads = masses(at["allowed_kg"] for at in assessment.holes) if assessment else repeat(None)
        return list(map(SheetRow, count(1), ids, x, y, loading.time_ms.tolist(), planned, loads))


def load_planned(session: Session, site: str, blast_id: str, options: BlastOptions) -> PlannedBlast:
    return PlannedBlast(find_plan(session, site, blast_id), load_site(session, site), options)


def loading_csv(blast: PlannedBlast) -> Iterator[str]:
    """Each row says where it came from, since a CSV file has nowhere else to."""
    assessment, units = blast.assessed(), blast.units
    codes = " ".join(dict.fromkeys(notice.code for notice in assessment.warnings))
    origin = blast.plan.blast_id, assessment.receptors[0]["model_id"], codes
    headers = [
        *("number", "id", *map(units.length.field, "xy"), "time_ms"),
        *map(units.mass.field, ("planned", "allowed")),
        *("blast_id", "model_id", "warnings"),
    ]
    yield BYTE_ORDER_MARK + csv_lines([headers])
    yield csv_lines((*row, *origin) for row in blast.rows(assessment))
