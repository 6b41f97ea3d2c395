"""A request's further inputs, under our names and in our units."""

import math
from collections.abc import Mapping
from functools import lru_cache

from service.core.base import Notice
from service.core.errors import Refusal
from service.predictions.site_facts import SiteFacts

_MOST_NAMES = 10

# What an input can be, by the words of its name. The first group that has one of them decides.
_ANY = (-math.inf, math.inf, "")
_POSSIBLE = {
    "diff difference change offset deviation angle dip azimuth elevation flag is has wet water "
    "misfire misfired x y z log ln id type": _ANY,
    "gsi rmr rqd": (0.0, 100.0, "from 0 to 100"),
    "stemming subdrill": (0.0, math.inf, "0 or more"),
    "holes rows spacing burden diameter depth bench volume charge powder density ucs blasted": (
        math.ulp(0),
        math.inf,
        "above 0",
    ),
}


def our_features(
    given: Mapping[str, float | None], facts: SiteFacts, notices: list[Notice]
) -> dict[str, float]:
    features: dict[str, float] = {}
    if (aliases := facts.aliases) is None:
        return features
    unknown = []
    for name, value in given.items():
        if value is None:
            continue
        if name not in aliases:
            unknown.append(name)
            continue
        ours, factor = aliases[name]
        if ours in features:
            raise Refusal("conflicting_fields", f"`features` has {ours} twice, under two names.")
        features[ours] = value * factor
        low, high, _ = _possible(ours)
        if not low <= features[ours] <= high:
            _refuse_unless_measured(name, ours, features[ours], facts)
    if unknown:
        listed = ", ".join(unknown[:_MOST_NAMES]) + (" and more" if unknown[_MOST_NAMES:] else "")
        message = f"Ignored, as the dataset has no input of that name: {listed}."
        notices.append(Notice(code="unknown_input", message=message))
    return features


@lru_cache(maxsize=1024)
def _possible(name: str) -> tuple[float, float, str]:
    words = set(name.split("_"))
    return next((rule for group, rule in _POSSIBLE.items() if words & set(group.split())), _ANY)


def _refuse_unless_measured(name: str, ours: str, value: float, facts: SiteFacts) -> None:
    """A name is only a guide: the site's own records may show that the value occurs."""
    low, high = facts.ranges.get(ours, (math.inf, -math.inf))
    if not low <= value <= high:
        raise Refusal(
            "impossible_input",
            f"In `features`, {name} must be {_possible(ours)[2]}. Send null if it is not known.",
        )
