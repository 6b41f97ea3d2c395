"""Gather what a compliance report shows."""

from collections.abc import Iterator
from typing import get_args

from service.compliance.schemas import Compliance, ReceptorCompliance
from service.compliance.verdicts import Verdict
from service.core.blasting.limits import AIRBLAST_STANDARDS, STANDARDS
from service.reports import compliance_plots as plots
from service.reports.canvas import Plot
from service.reports.rendering import render
from service.reports.units import UNITS, Units

_MOST_PLOTTED = 12
# What a page lists is shared between its receptors. The CSV file has it all.
_MOST_FINDINGS, _MOST_READINGS, _FEWEST_ROWS = 5000, 1000, 20


def compliance_page(report: Compliance) -> str:
    units = UNITS[report.units]
    measured = [receptor for receptor in report.receptors if receptor.blasts_monitored]
    worst_first = sorted(measured, key=lambda receptor: get_args(Verdict).index(receptor.verdict))
    share = max(len(measured), 1)
    return render(
        "compliance.html",
        site=report.site,
        simulated=report.simulated,
        ppv_kind=report.ppv_kind,
        report=report,
        units=units,
        standards=STANDARDS,
        airblast_standards=AIRBLAST_STANDARDS,
        plots={each.name: dict(_plots(each, units)) for each in worst_first[:_MOST_PLOTTED]},
        most_findings=max(_MOST_FINDINGS // share, _FEWEST_ROWS),
        most_readings=max(_MOST_READINGS // share, _FEWEST_ROWS),
    )


def _plots(receptor: ReceptorCompliance, units: Units) -> Iterator[tuple[str, Plot]]:
    counted = [reading for reading in receptor.readings if reading["counted"]]
    limit = receptor.vibration
    yield "vibration", plots.vibration_in_turn(counted, limit, units)
    if any(each["frequency_hz"] for each in counted) or (limit and limit.limit.needs_frequency):
        yield "frequency", plots.against_frequency(counted, limit, units)
    if receptor.highest_airblast:
        yield "airblast", plots.airblast_in_turn(counted, receptor.airblast)
    if receptor.forecasts.readings:
        yield "forecast", plots.against_forecast(counted, units)
