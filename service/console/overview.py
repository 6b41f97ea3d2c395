"""Gather what a site's overview shows. It is loaded on first use, as it imports matplotlib."""

import numpy as np
from fastapi import Response

from service.console.attention import concerns_of
from service.console.models import what_serves
from service.console.view import View
from service.db.database import Database
from service.keys.access import Caller
from service.predictions.serving_models import ServingModels
from service.registry.operations import find_site
from service.reports import plots
from service.reports.lines import lines_through
from service.sites.summaries import latest_log, summarise_stations

MOST_PLOTTED = 5000


def overview(view: View, caller: Caller, db: Database, serving: ServingModels) -> Response:
    site = view.site
    shown: dict[str, object] = {"stations": [], "attenuation": None, "record": None}
    if caller.has_scope("train"):
        with db.read() as session:
            log = latest_log(session, find_site(session, caller, site.name), MOST_PLOTTED)
            shown["stations"] = summarise_stations(session, site.name)
        if len(log.readings):
            is_scored = np.isfinite(log.upper_mm_s).any()
            lines = lines_through(log.readings, serving)
            shown["attenuation"] = plots.attenuation(log.readings, lines, view.units)
            shown["record"] = is_scored and plots.bound_record(log.readings, log.upper_mm_s)
    return view.render(
        "site.html",
        concerns=concerns_of(site, caller, db),
        serves=what_serves(site, caller, db),
        most_plotted=MOST_PLOTTED,
        **shown,
    )
