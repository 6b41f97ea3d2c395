"""What a user should be told about a model, in words."""

import numpy as np

from service.core.base import Notice
from service.core.models.anchored import AnchoredCurve
from service.core.models.fitted import Curve, FittedModel
from service.core.models.forecast import DEFAULT_CONFIDENCE
from service.core.models.laws import FORMS, Law
from service.core.models.site_law import LEAST_SLOPE, TYPICAL_SLOPE
from service.core.readings import Readings
from service.core.stats.metrics import root_mean_square
from service.core.training.report import BlendPart, LawSummary

FEW_READINGS = 30


def summarise(law: Law, readings: Readings) -> LawSummary:
    log_ppv = np.log(readings.ppv_mm_s[readings.exact])
    error = root_mean_square(log_ppv - law.log_median(readings.inputs)[readings.exact])
    return LawSummary(
        formula=FORMS[law.form].formula,
        k=law.constants["k"],
        b=law.constants["b"],
        constants=law.constants,
        held=law.held,
        r2_log=1 - error**2 / log_ppv.var() if np.ptp(log_ppv) else None,
        scatter_ln=law.scatter,
        two_sigma_k=law.constants["k"] * np.exp(2 * law.scatter),
    )


def holds_slope(curve: Curve) -> bool:
    """Whether, on weak data, the curve follows the site law in holding b."""
    return isinstance(curve, AnchoredCurve) or (isinstance(curve, Law) and "b" in curve.held)


def model_warnings(
    curve: Curve, site_law: Law, readings: Readings, parts: list[BlendPart]
) -> list[Notice]:
    found = {}
    if len(readings) < FEW_READINGS:
        found["few_readings"] = (
            f"The model rests on {len(readings)} reading(s). With fewer than {FEW_READINGS},"
            " treat it as provisional and keep monitoring."
        )
    if readings.blast_count == 1:
        found["one_blast"] = "All readings are of one blast, so the next may differ by more."
    if site_law.held and holds_slope(curve):
        found["slope_held"] = (
            "The readings do not fix how fast PPV falls with distance (the 95% interval of b"
            f" reaches below {LEAST_SLOPE}), so b is held at {TYPICAL_SLOPE} and k comes from the"
            " readings. Monitor at a wider range of distances."
        )
    if not np.ptp(readings.inputs.charge_kg):
        found["constant_charge"] = (
            "Every blast had the same charge per delay, so the effect of changing it is assumed"
            " and not measured."
        )
    if parts and not parts[-1].weight:
        found["networks_add_nothing"] = (
            "The networks did not lower the error on held-out blasts, so they are left out."
        )
    return _notices(found)


def objections(model: FittedModel, site_law: Law, error_ratio: float | None) -> list[Notice]:
    found = {}
    if error_ratio is not None and error_ratio > 1:
        found["worse_than_usbm"] = (
            f"On held-out blasts its error is {error_ratio:.3f} times that of the site's USBM law."
        )
    if error_ratio is None and model.curve.model_dump_json() != site_law.model_dump_json():
        found["not_validated"] = "There are too few blasts to test it on any that it has not seen."
    if model.recipe == "paper":
        found["paper_recipe"] = (
            "Under the `paper` recipe PPV can be negative, or fall as the charge rises."
        )
    elif site_law.held and not holds_slope(model.curve):
        found["slope_not_fixed"] = (
            "The readings do not fix the slope, so this line can allow absurd charges."
        )
    elif not model.is_monotone(DEFAULT_CONFIDENCE):
        found["not_monotone"] = (
            "Its bound is not sure to fall with distance and rise with charge everywhere."
        )
    return _notices(found)


def _notices(messages: dict[str, str]) -> list[Notice]:
    return [Notice(code=code, message=message) for code, message in messages.items()]
