"""Gather what a blast's page shows."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from sqlalchemy.orm import Session

from service.compliance.operations import measurements_of
from service.core.arrays import Floats
from service.core.blasting.units import M_PER_FT
from service.core.errors import Refusal
from service.datasets.lineage import load_readings
from service.db.database import Database
from service.design.assessment import AT_MAXIMUM
from service.design.blast_schemas import Assessment, GridRequest
from service.design.grid import grid
from service.design.pattern import with_plan
from service.keys.access import Caller
from service.predictions.receptors import Point
from service.predictions.units import coordinates
from service.registry.operations import find_model, find_site
from service.registry.views import describe_model
from service.reports import blast_plots, plots
from service.reports.canvas import Plot
from service.reports.lines import lines_through
from service.reports.loading_sheet import BlastOptions, PlannedBlast, load_planned
from service.reports.rendering import render
from service.reports.units import IMPERIAL, METRIC
from service.sites.holes import Loading

_USUAL_LEVELS = {METRIC: [2.0, 5.0, 10.0, 25.0, 50.0], IMPERIAL: [0.1, 0.25, 0.5, 1.0, 2.0]}
_GRID_SIDE = 60
_LEAST_MARGIN_M = 20.0


def blast_page(
    database: Database, caller: Caller, site: str, blast_id: str, options: BlastOptions
) -> str:
    with database.read() as session:
        row = find_site(session, caller, site)
        blast = load_planned(session, row.name, blast_id, options)
        measurements = measurements_of(session, row, blast_id)
    assessment = lightened = refusal = None
    try:
        assessment = blast.assessed()
    except Refusal as error:
        refusal = error
    if assessment and not assessment.within_limits:
        has_charge = any(hole["allowed_kg"] for hole in assessment.holes)
        lightened = blast.assessed(assessment) if has_charge else None
    with database.read() as session:
        basis = _basis(session, caller, blast, assessment)
    rows = blast.rows(assessment)
    return render(
        "blast.html",
        site=row.name,
        simulated=row.simulated,
        ppv_kind=row.ppv_kind,
        scorecard=row.scorecard,
        units=blast.units,
        plan=blast.plan,
        receptors=blast.serving.facts.receptors,
        assessment=assessment,
        lightened=lightened,
        refusal=refusal,
        notes=_notes(filter(None, (assessment, lightened))),
        rows=rows,
        has_names=len({each.id for each in rows} - {None}) == len(rows),
        measurements=measurements,
        map=_map(blast, assessment) if assessment else None,
        pattern=blast_plots.pattern(rows, blast.units),
        **basis,
    )


def _notes(assessments: Iterable[Assessment]) -> dict[str, dict[str, None]]:
    """Each warning once, with the names of the receptors that have it."""
    notes: dict[str, dict[str, None]] = defaultdict(dict)
    for receptor in (each for assessment in assessments for each in assessment.receptors):
        for notice in receptor["warnings"]:
            if notice.code != "simulated_data" and not notice.message.startswith(AT_MAXIMUM):
                notes[notice.message][receptor["name"]] = None
    return notes


def _basis(
    session: Session, caller: Caller, blast: PlannedBlast, assessment: Assessment | None
) -> dict[str, Any]:
    """The model that answered, and the readings behind it."""
    if not (assessment and (model_id := assessment.receptors[0]["model_id"])):
        return {"model": None}
    row = find_model(session, caller, model_id)
    readings = load_readings(session, row.dataset_id)
    serving = blast.serving
    if assessment.receptors[0]["source"] != "model":
        serving = replace(serving, model=serving.fallback)
    return {
        "model": describe_model(session, row),
        "attenuation": plots.attenuation(readings, lines_through(readings, serving), blast.units),
    }


def _map(blast: PlannedBlast, assessment: Assessment) -> Plot:
    """The contours of POST /grid, over the holes and all receptors."""
    units, stored = blast.units, blast.serving.facts.receptors.values()
    holes = Loading.of(blast.plan.holes).holes[:, :2]
    places = np.array([coordinates(receptor)[:2] for receptor in stored])
    request = GridRequest(
        confidence=blast.options.confidence,
        corners=[Point(x_m=x, y_m=y) for x, y in _corners(np.vstack([holes, places])).tolist()],
        rows=_GRID_SIDE,
        columns=_GRID_SIDE,
    )
    found = grid(blast.serving, with_plan(request, blast.plan))
    scale = (M_PER_FT if found.coordinate_unit == "ft" else 1) / units.length.size
    field = blast_plots.Field(
        np.multiply(found.x, scale),
        np.multiply(found.y, scale),
        np.divide(found.upper_mm_s, units.speed.size),
        _USUAL_LEVELS[units],
    )
    receptors = [
        blast_plots.Marked(each["name"], x, y, each["within_limits"])
        for each, (x, y) in zip(assessment.receptors, places / units.length.size, strict=True)
    ]
    return blast_plots.site_plan(field, holes / units.length.size, receptors, units)


def _corners(points: Floats) -> Floats:
    """Of a map of the shape that is drawn, with a margin round these points."""
    low, high = points.min(axis=0), points.max(axis=0)
    shape = np.array([blast_plots.MAP_ASPECT, 1.0])
    half = (0.62 * ((high - low) / shape).max() + _LEAST_MARGIN_M) * shape
    return np.array([(low + high) / 2 - half, (low + high) / 2 + half])
