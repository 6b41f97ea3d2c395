"""Fill a template. Everything that goes into one is escaped."""

import math
from datetime import UTC, datetime
from decimal import ROUND_DOWN, ROUND_UP

from jinja2 import Environment, PackageLoader, StrictUndefined

from service.core.comparison.leaderboard import Options
from service.reports import wording
from service.reports.numbers import figures, fixed, span


def _options(options: Options) -> str:
    return ", ".join(f"{name} {value}" for name, value in options.items() if value is not None)


def _css_text(text: str) -> str:
    """For the inside of a string in a style sheet, where HTML's escapes mean nothing."""
    return "".join(f"\\{ord(letter):06x}" for letter in text)


ENVIRONMENT = Environment(
    loader=PackageLoader("service.reports"),
    autoescape=True,
    extensions=["jinja2.ext.do"],
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
ENVIRONMENT.filters |= {
    "figures": figures,
    "down": lambda charge: figures(charge, rounding=ROUND_DOWN),
    "up": lambda bound: figures(bound, rounding=ROUND_UP),
    "fixed": fixed,
    "span": span,
    "listed": wording.listed,
    "whole": "{:,}".format,
    "percent": "{:.0%}".format,
    "chance": lambda share: "under 0.1%" if share < 0.001 else f"{share:.1%}",
    "share": "{:.1%}".format,
    "factor": lambda log: fixed(math.exp(min(log, 700)), 2),
    "p_value": lambda p: "< 0.001" if p < 0.001 else f"{p:.3f}",
    "day": "{:%Y-%m-%d}".format,
    "minute": "{:%Y-%m-%d %H:%M}".format,
    "options": _options,
    "css_text": _css_text,
    "term": wording.term,
    "titled": wording.title,
    "label": wording.label,
    "without_advice": wording.without_advice,
    "plain": wording.plain,
}


def render(template: str, **values: object) -> str:
    return ENVIRONMENT.get_template(template).render(today=datetime.now(UTC), **values)
