"""Gather what a model's report shows."""

from service.core.base import Notice
from service.core.errors import Refusal
from service.core.readings import EXACT, NO_STATION
from service.core.training.report import HeldOut
from service.datasets.lineage import count_rejections, held_out_of, load_readings
from service.datasets.operations import find_lineage
from service.datasets.views import describe
from service.db.database import Database
from service.design.charges import charge_table, distinct
from service.design.schemas import ChargeTable, ChargeTableRequest
from service.keys.access import Caller
from service.predictions.serving_models import ServingModels
from service.registry.operations import find_model, load_fitted
from service.registry.schemas import Model
from service.registry.views import describe_model
from service.reports import breakdown, plots
from service.reports.canvas import Plot, span
from service.reports.lines import answering, lines_through, typical_inputs
from service.reports.rendering import render
from service.reports.schemas import ReportOptions
from service.reports.standing import standing_of
from service.reports.units import IMPERIAL, METRIC, Units

_USUAL_LIMITS = {METRIC: [5.0, 10.0, 25.0], IMPERIAL: [0.25, 0.5, 1.0]}
_NETWORKS_LEFT_OUT = "networks_add_nothing"
MOST_ROWS_LISTED = 12


def model_page(database: Database, caller: Caller, model_id: str, options: ReportOptions) -> str:
    units = _units_of(options)
    with database.read() as session:
        row = find_model(session, caller, model_id)
        model, fitted = describe_model(session, row), load_fitted(row)
        lineage = find_lineage(session, caller, row.dataset_id)
        dataset = describe(lineage)
        readings = load_readings(session, row.dataset_id)
        held_out = held_out_of(session, row, readings)
        standing = standing_of(session, row)
        rejections = count_rejections(session, lineage).most_common(MOST_ROWS_LISTED)
    serving = standing.serving
    typical = typical_inputs(readings, answering(serving))
    table = _charge_table(serving, model_id, typical, options, units)
    notices = distinct([*standing.notices, *model.objections, *model.warnings])
    said = {notice.code for notice in notices}
    exceedances = breakdown.when_held_out(readings, held_out)
    is_site_law = model.law == model.site_law
    return render(
        "model.html",
        site=model.site,
        model=model,
        answers=standing.answers,
        is_site_law=is_site_law,
        dataset=dataset,
        simulated=dataset.simulated,
        ppv_kind=dataset.ppv_kind,
        cautions=[notice for notice in notices if notice.code != _NETWORKS_LEFT_OUT],
        dataset_notes=[notice for notice in dataset.warnings if notice.code not in said],
        options=options,
        units=units,
        typical=typical,
        table=table,
        table_notes=_table_notes(table, said) if isinstance(table, ChargeTable) else [],
        stations=breakdown.busiest_stations(readings, exceedances, MOST_ROWS_LISTED),
        bands=breakdown.bands(readings, exceedances, fitted),
        station_count=len(set(readings.inputs.station) - {NO_STATION}),
        rejections=rejections,
        most_listed=MOST_ROWS_LISTED,
        attenuation=plots.attenuation(readings, lines_through(readings, serving), units),
        plots=_plots(model, held_out),
    )


def _units_of(options: ReportOptions) -> Units:
    metric = options.limit_mm_s or options.distance_m or options.units == "metric"
    imperial = options.limit_in_s or options.distance_ft or options.units == "imperial"
    if metric and imperial:
        raise Refusal(
            "conflicting_fields",
            "Give the limits, the distances and `units` all as metric or all as imperial.",
        )
    return IMPERIAL if imperial else METRIC


def _charge_table(
    serving: ServingModels,
    model_id: str,
    features: dict[str, float],
    options: ReportOptions,
    units: Units,
) -> ChargeTable | Refusal:
    """The table that POST /charge-table gives, or why there is none."""
    limits = options.limit_mm_s or options.limit_in_s or _USUAL_LIMITS[units]
    request = ChargeTableRequest.model_validate(
        {
            "model_id": model_id,
            "station": options.station,
            "features": features,
            units.length.field("distances"): options.distance_m or options.distance_ft or None,
            units.speed.field("limits"): limits,
        }
    )
    try:
        return charge_table(serving, request)
    except Refusal as refusal:
        return refusal


def _table_notes(table: ChargeTable, said: set[str]) -> list[Notice]:
    """The warnings about the whole table that the page does not give elsewhere."""
    everywhere = set.intersection(*(set(row.flags) for row in table.rows))
    unsaid = everywhere - {*said, "extrapolation", "simulated_data", "no_model"}
    return [notice for notice in table.warnings if notice.code in unsaid]


def _plots(model: Model, held_out: HeldOut | None) -> dict[str, Plot]:
    drawn = {}
    if held_out and model.test and model.usbm_test:
        exact = held_out.censoring == EXACT
        measured = held_out.measured[exact]
        medians, tests = {"This model": held_out.median[exact]}, {"This model": model.test}
        if model.law != model.site_law:
            medians["USBM law"], tests["USBM law"] = held_out.usbm_median[exact], model.usbm_test
        limits = span(measured, *medians.values())
        for title, median in medians.items():
            drawn[title] = plots.predicted_against_measured(title, measured, median, limits)
        drawn["tolerance"] = plots.tolerance(tests)
    if model.importance and not model.law:
        drawn["importance"] = plots.importance(model.importance[:MOST_ROWS_LISTED])
    networks_left_out = _NETWORKS_LEFT_OUT in {notice.code for notice in model.warnings}
    if len(model.convergence) > 1 and not networks_left_out:
        drawn["convergence"] = plots.convergence(model.convergence)
    return drawn
