"""Gather what a model's report shows."""

import numpy as np
import sqlalchemy as sa

from service.core.base import Notice
from service.core.errors import Refusal
from service.core.models.fitted import FittedModel
from service.core.readings import NO_STATION, Inputs, Readings
from service.core.training.report import HeldOut
from service.datasets.storage import load_readings
from service.datasets.views import describe
from service.db.database import Database
from service.db.datasets import DatasetRow, RecordRow
from service.design.charges import charge_table, distinct
from service.design.schemas import ChargeTable, ChargeTableRequest
from service.keys.access import Caller
from service.predictions.serving_models import ServingModels, load_pinned
from service.registry.operations import find_model, load_fitted, load_held_out
from service.registry.schemas import Model
from service.registry.views import describe_model
from service.reports import breakdown, plots
from service.reports.rendering import render
from service.reports.schemas import ReportOptions

USUAL_LIMITS_MM_S = [5.0, 10.0, 25.0]
MOST_ROWS_LISTED = 12


def model_page(database: Database, caller: Caller, model_id: str, options: ReportOptions) -> str:
    if options.limit_mm_s and options.limit_in_s:
        raise Refusal("conflicting_fields", "Send `limit_mm_s` or `limit_in_s`, not both.")
    with database.read() as session:
        row = find_model(session, caller, model_id)
        model, fitted = describe_model(session, row), load_fitted(row)
        dataset = describe(session.get_one(DatasetRow, row.dataset_id))
        readings = load_readings(session, row.dataset_id)
        held_out = load_held_out(session, model_id)
        serving = load_pinned(session, model_id)
        rejections = session.execute(_commonest_rejections(row.dataset_id)).all()
    typical = {name: float(np.nanmedian(readings.inputs.features[name])) for name in model.features}
    table = _charge_table(serving, model_id, typical, options)
    cautions = distinct([*model.objections, *model.warnings])
    said = {notice.code for notice in cautions}
    exceedances = breakdown.when_held_out(readings, held_out)
    is_site_law = model.law == model.site_law
    law = None if is_site_law else serving.fallback.model
    return render(
        "model.html",
        model=model,
        is_site_law=is_site_law,
        dataset=dataset,
        cautions=cautions,
        dataset_notes=[notice for notice in dataset.warnings if notice.code not in said],
        options=options,
        typical=typical,
        table=table,
        table_notes=_table_notes(table, said) if isinstance(table, ChargeTable) else [],
        stations=breakdown.busiest_stations(readings, exceedances, MOST_ROWS_LISTED),
        bands=breakdown.bands(readings, exceedances, fitted),
        station_count=len(set(readings.inputs.station) - {NO_STATION}),
        rejections=rejections,
        most_listed=MOST_ROWS_LISTED,
        plots=_plots(model, readings, _lines(fitted, law, readings, typical), held_out),
    )


def _commonest_rejections(dataset_id: str) -> sa.Select[str | None, int]:
    count = sa.func.count()
    reasons = sa.select(RecordRow.reason, count).filter_by(dataset_id=dataset_id, status="rejected")
    ordered = reasons.group_by(RecordRow.reason).order_by(count.desc(), RecordRow.reason)
    return ordered.limit(MOST_ROWS_LISTED)


def _charge_table(
    serving: ServingModels, model_id: str, features: dict[str, float], options: ReportOptions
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
        return charge_table(serving, request)
    except Refusal as refusal:
        return refusal


def _table_notes(table: ChargeTable, said: set[str]) -> list[Notice]:
    """The warnings about the whole table that the page does not give elsewhere."""
    everywhere = set.intersection(*(set(row.flags) for row in table.rows))
    unsaid = everywhere - {*said, "extrapolation", "simulated_data"}
    return [notice for notice in table.warnings if notice.code in unsaid]


def _lines(
    model: FittedModel, law: FittedModel | None, readings: Readings, features: dict[str, float]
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
    forecast = model.forecast(inputs)
    usbm_median = law.forecast(inputs).median if law else None
    return plots.Lines(inputs, forecast.median, forecast.upper(), usbm_median)


def _plots(
    model: Model, readings: Readings, lines: plots.Lines, held_out: HeldOut | None
) -> dict[str, str]:
    drawn = {"attenuation": plots.attenuation(readings, lines)}
    if held_out and model.test and model.usbm_test:
        medians, tests = {"This model": held_out.median}, {"This model": model.test}
        if model.law != model.site_law:
            medians["USBM law"], tests["USBM law"] = held_out.usbm_median, model.usbm_test
        drawn["held_out"] = plots.predicted_against_measured(held_out, medians)
        drawn["tolerance"] = plots.tolerance(tests)
    if model.importance and not model.law:
        drawn["importance"] = plots.importance(model.importance[:MOST_ROWS_LISTED])
    if len(model.convergence) > 1:
        drawn["convergence"] = plots.convergence(model.convergence)
    return drawn
