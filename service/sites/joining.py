"""Give readings what follows from their positions and from their blast's stored plan."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import timedelta

import numpy as np
from sqlalchemy.orm import Session

from service.core.arrays import Floats
from service.core.blasting.delays import NOMINAL, find_windows
from service.core.blasting.geometry import Geometry
from service.core.readings import POSITION_FIELDS
from service.db.registry import SiteRow
from service.predictions.site_facts import stored_profile
from service.sites.holes import Loading
from service.sites.matching import name_key
from service.sites.plan_schemas import Plan
from service.sites.plans import find_plan, planned_blasts
from service.sites.stations import station_positions
from service.sites.values import ReadingValues, Row, positions_of

# Shot numbers start again each year, so a whole reading from long before a plan is not of it.
_LONG_BEFORE = timedelta(days=90)


def join_rows(session: Session, site: str, rows: Sequence[Row]) -> list[Row]:
    """What a row states is kept."""
    of_blast: dict[str | None, list[int]] = defaultdict(list)
    for index, row in enumerate(rows):
        if not row.reason:
            of_blast[row.values.blast_id].append(index)
    planned = planned_blasts(session, site, set(map(name_key, of_blast)))
    if not planned and all(row.reason or row.values.distance_m for row in rows):
        return list(rows)
    values = [row.values for row in rows]
    positions = positions_of(values, station_positions(session, site))
    positions = np.full((len(rows), 6), np.nan) if positions is None else positions
    known = session.get(SiteRow, site)
    geometry = _geometry(known, values, positions)
    measured_m, _ = geometry.distances(positions[:, :3], positions[:, 3:])
    for index in np.flatnonzero(np.isfinite(measured_m)).tolist():
        distance_m = values[index].distance_m or measured_m.item(index)
        values[index] = values[index]._replace(distance_m=distance_m)
    for blast_id, indices in of_blast.items():
        if known and blast_id and name_key(blast_id) in planned:
            fired = _Fired(find_plan(session, site, blast_id), known)
            for index in indices:
                values[index] = fired.join(values[index], positions[index, 3:], geometry)
    return [
        row if row.reason else row._replace(values=new)
        for row, new in zip(rows, values, strict=True)
    ]


def _geometry(site: SiteRow | None, values: Sequence[ReadingValues], positions: Floats) -> Geometry:
    """As the log measures distance, or else as the upload's own distances show."""
    geometry = stored_profile(site).geometry if site else Geometry()
    distance_m = np.array([each.distance_m for each in values], dtype=np.float64)
    if geometry.measure is None and (stated := np.isfinite(distance_m)).any():
        geometry = Geometry.of(distance_m[stated], positions[stated])
    return geometry.for_readings()


class _Fired:
    """A plan, as its readings see it."""

    def __init__(self, plan: Plan, site: SiteRow) -> None:
        loading = Loading.of(plan.holes)
        windows = find_windows(loading.time_ms, loading.charge_kg, NOMINAL)
        self._holes, self._mass_kg = loading.holes, windows.charge_kg[windows.heaviest]
        self._earliest = plan.stored_at.date() - _LONG_BEFORE
        stated = {name: value for name, value in (plan.features or {}).items() if value is not None}
        derived = loading.features({feature["name"] for feature in site.features})
        self._features: Mapping[str, float] = derived | stated

    def join(self, values: ReadingValues, station: Floats, geometry: Geometry) -> ReadingValues:
        """The window of least scaled distance gives distance and charge, as in an assessment."""
        distance_m, charge_kg = values.distance_m, values.charge_kg
        if distance_m and charge_kg and values.date and values.date < self._earliest:
            return values
        hole = int(self._mass_kg.argmax())
        if distance_m is None and np.isfinite(station[0]):
            distances, _ = geometry.distances(self._holes, station)
            hole = int((distances / np.sqrt(self._mass_kg)).argmin())
            distance_m = distances.item(hole)
        place = zip(POSITION_FIELDS, self._holes[hole].tolist(), strict=False)
        details = {name: at for name, at in place if np.isfinite(at)}
        return values._replace(
            distance_m=distance_m,
            charge_kg=charge_kg or self._mass_kg.item(hole),
            features={**self._features, **values.features},
            details=values.details
            if "blast_x_m" in values.details
            else {**details, **values.details},
        )
