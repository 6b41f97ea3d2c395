"""Numbers as a page shows them."""

from decimal import ROUND_HALF_EVEN, Context

_UNDEFINED = "–"


def figures(value: float | None, digits: int = 3, rounding: str = ROUND_HALF_EVEN) -> str:
    """To so many significant figures, but never rounding within the whole part."""
    if value is None:
        return _UNDEFINED
    if value and not 1e-5 <= abs(value) < 1e9:
        return f"{value:.{digits - 1}e}"
    context = Context(max(digits, len(str(int(abs(value))))), rounding)
    return f"{context.create_decimal(repr(float(value))).normalize():,f}"


def span(low: float | None, high: float | None, digits: int = 3) -> str:
    """One figure, if both ends come to the same."""
    return " to ".join(dict.fromkeys(figures(end, digits) for end in (low, high)))


def fixed(value: float | None, decimals: int = 3) -> str:
    if value is None or abs(value) >= 1e4:
        return figures(value)
    return f"{value:z.{decimals}f}"
