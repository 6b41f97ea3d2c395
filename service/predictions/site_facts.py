"""What answers know of a site besides its models. It is held in memory with them."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from service.core.base import Notice
from service.core.blasting.plausibility import check_plausibility
from service.core.errors import Refusal
from service.core.models.fitted import FittedModel
from service.core.models.laws import Law
from service.core.profile import Profile
from service.core.readings import NO_STATION, Inputs
from service.db.log import StationRow
from service.db.receptors import ReceptorRow
from service.db.registry import SiteRow
from service.ingest.text import fold_name, quote
from service.predictions.receptors import Receptor
from service.predictions.units import NOWHERE, Xyz
from service.registry.widening import airblast_widening

Aliases = Mapping[str, tuple[str, float]]
"""Each name that an input goes by, with our name for it and the factor to our unit."""

_NEAREST_LISTED = 5
_BYTES_PER_PLACE = 200


class KnownStation(NamedTuple):
    name: str
    """As the serving model spells it."""
    position: Xyz = NOWHERE


_NO_STATION = KnownStation(NO_STATION)


@dataclass(frozen=True, slots=True)
class SiteFacts:
    """The defaults are for generic constants, to which no name is a mistake."""

    aliases: Aliases | None = None
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """Of the serving model's inputs."""
    stations: Mapping[str, KnownStation] | None = None
    """By folded name."""
    receptors: Mapping[str, Receptor] = field(default_factory=dict)
    """By name, in order."""
    profile: Profile = field(default_factory=Profile)
    airblast_widening: float = 0.0
    implausible: Notice | None = None
    """Why the site's law can be no real one, until someone confirms it."""

    @property
    def stored_bytes(self) -> int:
        return _BYTES_PER_PLACE * (len(self.stations or ()) + len(self.receptors))

    def station(self, name: str, notices: list[Notice] | None = None) -> KnownStation:
        """An unknown name is refused, unless there are `notices` to add a warning to."""
        if self.stations is None or not (key := fold_name(name)):
            return _NO_STATION
        if key in self.stations:
            return self.stations[key]
        if notices is None:
            raise unknown_name("station", name, (known.name for known in self.stations.values()))
        message = f"The site has no station {quote(name)}, so no allowance is made for its ground."
        notices.append(Notice(code="unknown_station", message=message))
        return _NO_STATION

    def receptor(self, name: str) -> Receptor:
        if stored := matching_name(name, self.receptors):
            return self.receptors[stored]
        raise unknown_name("receptor", name, self.receptors)


def matching_name(name: str, known: Collection[str]) -> str | None:
    if name in known:
        return name
    key = fold_name(name)
    return next((other for other in known if fold_name(other) == key), None)


def unknown_name(kind: str, name: str, known: Iterable[str]) -> Refusal:
    spellings = {fold_name(other): other for other in known}
    nearest = get_close_matches(fold_name(name), spellings, _NEAREST_LISTED, cutoff=0)
    listed = ", ".join(quote(spellings[key]) for key in nearest)
    advice = f"The nearest names are {listed}." if nearest else f"It has no {kind}s."
    return Refusal(f"unknown_{kind}", f"The site has no {kind} {quote(name)}. {advice}")


def load_facts(
    session: Session,
    site: SiteRow,
    aliases: Aliases | None,
    model: FittedModel | None,
    law: FittedModel | None,
) -> SiteFacts:
    """`model` is the one that serves and `law` its stand-in, where there are such."""
    places = sa.select(
        StationRow.key, StationRow.name, StationRow.x_m, StationRow.y_m, StationRow.z_m
    )
    stations = {
        key: KnownStation(
            name, NOWHERE if x is None or y is None else (x, y, math.nan if z is None else z)
        )
        for key, name, x, y, z in session.execute(places.filter_by(site=site.name))
    }
    for name in model.stations if model else ():
        key = fold_name(name)
        stations[key] = stations.get(key, _NO_STATION)._replace(name=name)
    stored = sa.select(ReceptorRow).filter_by(site=site.name).order_by(ReceptorRow.name)
    return SiteFacts(
        aliases=aliases,
        ranges=(law.ranges if law else {}) | (model.ranges if model else {}),
        stations=stations,
        receptors={row.name: as_receptor(row) for row in session.scalars(stored)},
        profile=stored_profile(site).renamed(lambda name: stations[fold_name(name)].name),
        airblast_widening=airblast_widening(site),
        implausible=None if site.law_confirmed else implausible_law(law) or implausible_law(model),
    )


def stored_profile(site: SiteRow) -> Profile:
    return Profile.model_validate(site.profile or {})


def implausible_law(model: FittedModel | None) -> Notice | None:
    """A model may come from other readings than the site's law does, so each is judged."""
    law = model and (model.curve if isinstance(model.curve, Law) else model.site_law)
    if not (model and law):
        return None
    distance_m, charge_kg = model.ranges["distance_m"], model.ranges["charge_kg"]
    # Any form of law is judged as the USBM line that it meets in the middle of its readings.
    middle_m, middle_kg = np.sqrt(np.prod([distance_m, charge_kg], axis=1, keepdims=True))
    ppv_mm_s = law.median(Inputs(middle_m, middle_kg, np.array([NO_STATION], dtype=object)))
    k = ppv_mm_s * (middle_m / np.sqrt(middle_kg)) ** law.distance_exponent
    return check_plausibility(k.item(), law.distance_exponent, distance_m, charge_kg)


def as_receptor(row: ReceptorRow) -> Receptor:
    return Receptor(name=row.name, **row.definition)
