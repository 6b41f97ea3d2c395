"""Add airblast to the predictions of a site that measures it."""

from collections.abc import Sequence

import numpy as np

from service.core.base import Notice
from service.core.blasting.quantities import to_decibels
from service.core.models.airblast import ENOUGH_BLASTS, AirblastLaw
from service.predictions.cases import Case, inputs_of
from service.predictions.predictor import confidence_of, measured_range
from service.predictions.schemas import ModelSelector, Prediction
from service.predictions.site_facts import SiteFacts


def add_airblast(
    facts: SiteFacts, selector: ModelSelector, cases: Sequence[Case], replies: Sequence[Prediction]
) -> None:
    if not (cases and (law := facts.profile.airblast)):
        return
    forecast = law.forecast(inputs_of(cases), facts.airblast_widening)
    criteria = [case.limits.airblast if case.limits else None for case in cases]
    confidences = [confidence_of(selector, criterion) for criterion in criteria]
    uppers = {at: to_decibels(forecast.upper_pa(at)).tolist() for at in set(confidences)}
    for row, (reply, median_db) in enumerate(
        zip(replies, forecast.median_db.tolist(), strict=True)
    ):
        reply["airblast_db"], reply["airblast_upper_db"] = median_db, uppers[confidences[row]][row]
        reply["airblast_confidence"] = confidences[row]
    if not any(criteria):
        return
    chances = forecast.exceedance(np.array([each.level if each else 0 for each in criteria]))
    for case, reply, criterion, chance in zip(
        cases, replies, criteria, chances.tolist(), strict=True
    ):
        if criterion:
            reply["limit_db"], reply["airblast_exceedance_probability"] = criterion.level, chance
            reply["warnings"] += _remarks(law, case)


def _remarks(law: AirblastLaw, case: Case) -> list[Notice]:
    notices = []
    for name in ("distance_m", "charge_kg"):
        low, high, outside = measured_range(name, *getattr(law, name), " for airblast")
        if not low <= getattr(case, name) <= high:
            notices.append(outside)
    if law.blasts < ENOUGH_BLASTS:
        message = f"Airblast was measured on only {law.blasts} blast(s), so its bound is wide."
        notices.append(Notice(code="few_airblast_readings", message=message))
    return notices
