"""Gather what a model's report shows."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from service.core.evaluation.metrics import Metrics
from service.core.readings import EXACT, NO_STATION, Inputs, Readings
from service.core.records import Notice, Refusal
from service.core.report import HeldOut
from service.datasets.storage import load_readings
from service.datasets.views import describe
from service.db.database import Database
from service.db.datasets import DatasetRow, RecordRow
from service.db.registry import ModelRow
from service.design.charges import charge_table, distinct
from service.design.schemas import ChargeTable, ChargeTableRequest
from service.keys.access import Caller
from service.predictions.lineup import Lineup, load_pinned
from service.registry.operations import find_model, load_fitted, load_held_out
from service.registry.schemas import Model
from service.registry.views import describe_model
from service.reports import plots
from service.reports.rendering import render
from service.reports.schemas import ReportOptions

USUAL_LIMITS_MM_S = [5.0, 10.0, 25.0]
MOST_ROWS_LISTED = 12


@dataclass(frozen=True, slots=True)
class Station:
    name: str
    readings: int
    nearest_m: float
    furthest_m: float
    highest_mm_s: float
    highest_censoring: int
    held_out: int
    over_bound: int


def model_page(database: Database, caller: Caller, model_id: str, options: ReportOptions) -> str:
    if options.limit_mm_s and options.limit_in_s:
        raise Refusal("conflicting_fields", "Send `limit_mm_s` or `limit_in_s`, not both.")
    with database.read() as session:
        row = find_model(session, caller, model_id)
        model = describe_model(session, row)
        dataset = describe(session.get_one(DatasetRow, row.dataset_id))
        readings = load_readings(session, row.dataset_id)
        held_out = load_held_out(session, model_id)
        lineup = load_pinned(session, model_id)
        rejections = session.execute(_commonest_rejections(row.dataset_id)).all()
    typical = {name: float(np.nanmedian(readings.inputs.features[name])) for name in model.features}
    table = _charge_table(lineup, model_id, typical, options)
    cautions = distinct([*model.objections, *model.warnings])
    said = {notice.code for notice in cautions}
    return render(
        "model.html",
        model=model,
        dataset=dataset,
        cautions=cautions,
        dataset_notes=[notice for notice in dataset.warnings if notice.code not in said],
        options=options,
        typical=typical,
        table=table,
        table_notes=_table_notes(table, said) if isinstance(table, ChargeTable) else [],
        stations=_busiest_stations(readings, held_out),
        station_count=len(set(readings.inputs.station) - {NO_STATION}),
        rejections=rejections,
        most_listed=MOST_ROWS_LISTED,
        plots=_plots(model, readings, _lines(row, lineup, readings, typical), held_out),
    )


def _commonest_rejections(dataset_id: str) -> sa.Select[str | None, int]:
    count = sa.func.count()
    reasons = sa.select(RecordRow.reason, count).filter_by(dataset_id=dataset_id, status="rejected")
    ordered = reasons.group_by(RecordRow.reason).order_by(count.desc(), RecordRow.reason)
    return ordered.limit(MOST_ROWS_LISTED)


def _charge_table(
    lineup: Lineup, model_id: str, features: dict[str, float], options: ReportOptions
) -> ChargeTable | Refusal:
    """The table that POST /charge-table gives, or why there is none."""
    request = ChargeTableRequest(
        model_id=model_id,
        station=options.station,
        features=features,
        limits_mm_s=None if options.limit_in_s else options.limit_mm_s or USUAL_LIMITS_MM_S,
        limits_in_s=options.limit_in_s or None,
    )
    try:
        return charge_table(lineup, request)
    except Refusal as refusal:
        return refusal


def _table_notes(table: ChargeTable, said: set[str]) -> list[Notice]:
    shown_otherwise = {*said, "extrapolation", "simulated_data"}
    return [notice for notice in table.warnings if notice.code not in shown_otherwise]


def _lines(
    row: ModelRow, lineup: Lineup, readings: Readings, features: dict[str, float]
) -> plots.Lines:
    """At the median charge, or the nearest to it that keeps within the distances measured."""
    measured = readings.inputs
    scaled = plots.scaled_distance(measured)
    along = np.geomspace(scaled.min(), scaled.max(), 120)
    at_median_charge = along * np.sqrt(np.median(measured.charge_kg))
    distance_m = at_median_charge.clip(measured.distance_m.min(), measured.distance_m.max())
    inputs = Inputs(
        distance_m,
        (distance_m / along) ** 2,
        np.full(len(along), NO_STATION, dtype=object),
        {name: np.full(len(along), value) for name, value in features.items()},
    )
    forecast = load_fitted(row).forecast(inputs)
    law = lineup.fallback.model if lineup.fallback.model_id != row.id else None
    usbm_median = law.forecast(inputs).median if law else None
    return plots.Lines(inputs, forecast.median, forecast.upper(), usbm_median)


def _plots(
    model: Model, readings: Readings, lines: plots.Lines, held_out: HeldOut | None
) -> dict[str, str]:
    drawn = {"attenuation": plots.attenuation(readings, lines)}
    if held_out and model.test and model.usbm_test:
        tests: dict[str, Metrics] = {"This model": model.test, "USBM law": model.usbm_test}
        drawn["held_out"] = plots.predicted_against_measured(held_out)
        drawn["tolerance"] = plots.tolerance(tests)
    if model.importance:
        drawn["importance"] = plots.importance(model.importance[:MOST_ROWS_LISTED])
    if len(model.convergence) > 1:
        drawn["convergence"] = plots.convergence(model.convergence)
    return drawn


def _busiest_stations(readings: Readings, held_out: HeldOut | None) -> list[Station]:
    scored, over = np.zeros((2, len(readings)), dtype=bool)
    if held_out:
        scored[held_out.rows] = held_out.censoring == EXACT
        over[held_out.rows] = held_out.measured > held_out.upper
    named = readings.inputs.station[readings.inputs.station != NO_STATION]
    stations = []
    for name, count in Counter(named.tolist()).most_common(MOST_ROWS_LISTED):
        rows = readings.inputs.station == name
        distance_m = readings.inputs.distance_m[rows]
        highest = np.argmax(np.where(rows, readings.ppv_mm_s, 0))
        stations.append(
            Station(
                name=name,
                readings=count,
                nearest_m=distance_m.min(),
                furthest_m=distance_m.max(),
                highest_mm_s=readings.ppv_mm_s[highest],
                highest_censoring=readings.censoring[highest],
                held_out=np.sum(rows & scored),
                over_bound=np.sum(rows & scored & over),
            )
        )
    return stations
