"""Read a request's quantities in metric. Imperial twins are converted here and nowhere else."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

from service.core.base import Request
from service.core.blasting.units import KG_PER_LB, M_PER_FT, MM_PER_IN
from service.core.errors import Refusal
from service.predictions.schemas import OfCharge

Item = TypeVar("Item")
Result = TypeVar("Result")
Xyz = tuple[float, float, float]
"""In metres, with NaN for what is not known."""

NOWHERE: Xyz = (math.nan, math.nan, math.nan)

_FACTORS = {"ft": M_PER_FT, "lb": KG_PER_LB, "in_s": MM_PER_IN}
_METRIC_UNITS = {"ft": "m", "lb": "kg", "in_s": "mm_s"}


def each(
    field: str,
    convert: Callable[[Item], Result],
    items: Sequence[Item],
    name: Callable[[Item], str] | None = None,
) -> list[Result]:
    """Convert a list. A refusal names the item at fault: by `name`, or else by its place."""
    results: list[Result] = []
    try:
        results.extend(map(convert, items))
    except Refusal as refusal:
        item = name(items[len(results)]) if name else len(results)
        raise Refusal(refusal.code, f"{field}.{item}: {refusal.message}") from None
    return results


def metric(name: str, value: float | None, twin: float | None, twin_unit: str) -> float:
    """The one of a quantity's two spellings that was sent, in metric."""
    if twin is None:
        if value is not None:
            return value
    elif value is None:
        return twin * _FACTORS[twin_unit]
    both = f"`{name}_{_METRIC_UNITS[twin_unit]}` or `{name}_{twin_unit}`"
    if twin is None:
        raise Refusal("missing_field", f"Send {both}.")
    raise Refusal("conflicting_fields", f"Send {both}, not both.")


def metric_list(
    name: str, values: list[float] | None, twins: list[float] | None, twin_unit: str
) -> list[float]:
    """As `metric`, for a list that may be left out."""
    if values and twins:
        metric(name, values[0], twins[0], twin_unit)
    return values or [twin * _FACTORS[twin_unit] for twin in twins or ()]


def charge_of(request: OfCharge) -> float:
    return metric("charge", request.charge_kg, request.charge_lb, "lb")


def coordinates(request: Request, prefix: str = "") -> Xyz:
    """From the fields `x_m`, `x_ft` and so on, after a prefix. Only the height may be left out."""
    sent = vars(request)

    def along(name: str) -> float:
        return metric(name, sent[f"{name}_m"], sent[f"{name}_ft"], "ft")

    has_height = sent.get(f"{prefix}z_m") is not None or sent.get(f"{prefix}z_ft") is not None
    return along(f"{prefix}x"), along(f"{prefix}y"), along(f"{prefix}z") if has_height else math.nan
