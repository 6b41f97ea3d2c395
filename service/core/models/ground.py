"""What positions say about the ground, so that a place with no seismograph borrows from others.

With s the station's position in plan, b the blast's and L a length that suits the site,

    ground = place(s/L) + area(s/4L) + source(b/2L) + path(s/2L, b/2L) + route(s/5L, b/5L)
             + direction(1.5·(s - b)/|s - b|)

where each term is a field on a unit grid. None depends on the distance that is asked about, so at
given positions PPV still falls with distance.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from service.core.arrays import Floats, Ints, Mask, StoredFloats
from service.core.base import Record
from service.core.readings import Inputs
from service.core.stats.lattice import Field, field_term
from service.core.stats.mixed import READING, MixedFit
from service.core.stats.terms import Term

# Small, so that a site with no pattern loses little by giving its positions.
DEVIATIONS = {
    "place": 0.1,
    "area": 0.1,
    "source": 0.07,
    "path": 0.1,
    "route": 0.1,
    "direction": 0.07,
}
# L over the median distance between a blast and a station, so that it suits a pit or a tunnel.
_LENGTH_SHARE = 0.3
# A station has moved if it is this share of L from where it was read.
_MOVED = 0.25
_PLAN = [0, 1, 3, 4]


def located(inputs: Inputs) -> Mask:
    """The rows that have both ends in plan."""
    if inputs.positions is None:
        return np.zeros(len(inputs), bool)
    return np.asarray(np.isfinite(inputs.positions[:, _PLAN]).all(axis=1))


class Frame(Record):
    origin: StoredFloats
    """x and y, in metres."""
    length_m: float

    def points(self, positions: Floats) -> dict[str, Floats]:
        """Where each row lies on the grid of each field."""
        blast, station = ((positions[:, n : n + 2] - self.origin) / self.length_m for n in (0, 3))
        path, way = np.hstack([station, blast]), station - blast
        return {
            "place": station,
            "area": station / 4,
            "source": blast / 2,
            "path": path / 2,
            # Shifted, so that its nodes fall between those of `path`.
            "route": path / 5 + 0.5,
            "direction": 1.5 * way / np.maximum(np.hypot(*way.T), 1e-9)[:, None],
        }


class GroundMap(Record):
    frame: Frame
    fields: dict[str, Field]
    usual: StoredFloats
    """By field and row of the anchor, its mean over the row's readings, which the level holds."""
    homes: StoredFloats
    """By axis and row of the anchor, where its station stood, on the grid of `place`."""
    spans: StoredFloats
    """The nearest and farthest reading around each node of `place`, in metres."""
    explained: StoredFloats
    """By node of `place`, how much of an unknown place's variance its readings remove."""

    def covers(self, inputs: Inputs) -> Mask:
        """The rows with both positions, and a station somewhere near those that were fitted."""
        rows = located(inputs)
        if inputs.positions is not None:
            rows[rows] = (
                self.fields["area"](self.frame.points(inputs.positions[rows])["area"])[1] > 0
            )
        return rows

    def level(self, positions: Floats, row: Ints) -> Floats:
        """What to add to each row's level. Where a field was not fitted, a station keeps its usual.

        A known station that is said to stand somewhere else, and quieter, gains nothing by it.
        """
        points, level = self.frame.points(positions), np.zeros(len(row))
        for (name, field), usual in zip(self.fields.items(), self.usual, strict=True):
            value, share = field(points[name])
            level += value - share * usual[row]
        is_known = row < self.homes.shape[1] - 1
        has_moved = is_known & (np.hypot(*(points["place"].T - self.homes[:, row])) > _MOVED)
        return np.where(has_moved, np.maximum(level, 0), level)

    def evidence(self, positions: Floats) -> tuple[Floats, Floats]:
        """The distances at which each place's neighbours were read, and what they explain."""
        index, weights = self.fields["place"].look_up(self.frame.points(positions)["place"])
        spans = self.spans[index[np.arange(len(index)), weights.argmax(axis=1)]]
        spans[~weights.any(axis=1)] = self.spans.min(), self.spans.max()
        return spans, (weights**2 * self.explained[index]).sum(axis=1)


def average_maps(maps: list[GroundMap], weights: Floats) -> GroundMap:
    """The weighted sum of maps that were fitted on the same readings."""
    last = maps[-1]
    fields = {
        name: Field(nodes=field.nodes, values=weights @ [each.fields[name].values for each in maps])
        for name, field in last.fields.items()
    }
    update = {
        "fields": fields,
        "usual": np.tensordot(weights, [each.usual for each in maps], 1),
        "explained": weights @ [each.explained for each in maps],
    }
    return last.model_copy(update=update)


@dataclass(frozen=True)
class GroundTerms:
    frame: Frame
    rows: Mask
    """Those with positions."""
    places: Floats
    terms: dict[str, Term]
    nodes: dict[str, Ints]

    @classmethod
    def of(cls, inputs: Inputs) -> Self | None:
        """None unless at least half of the readings have positions."""
        rows = located(inputs)
        if inputs.positions is None or rows.mean() < 0.5:
            return None
        length_m = _LENGTH_SHARE * np.median(inputs.distance_m[rows])
        frame = Frame(origin=np.median(inputs.positions[rows, :2], axis=0), length_m=length_m)
        points = frame.points(np.where(rows[:, None], inputs.positions, np.nan))
        terms, nodes = {}, {}
        for name, deviation in DEVIATIONS.items():
            terms[name], nodes[name] = field_term(points[name], deviation)
        return cls(frame, rows, points["place"], terms, nodes)

    def effect(self, fit: MixedFit) -> Floats:
        return np.asarray(np.sum([fit.effects[name] for name in self.terms], axis=0))

    def map(self, fit: MixedFit, row: Ints, distance_m: Floats) -> GroundMap:
        place, count = self.terms["place"], len(self.nodes["place"])
        assert place.columns is not None
        columns = place.columns[self.rows]
        nearest, farthest = np.full(count, distance_m.max()), np.full(count, distance_m.min())
        np.minimum.at(nearest, columns, distance_m[self.rows, None])
        np.maximum.at(farthest, columns, distance_m[self.rows, None])
        # A station is one look at the ground around it, blurred by what is peculiar to it.
        share = np.where(row > 0, 1 / np.bincount(row)[row], 1)
        looks = np.bincount(place.columns.ravel(), (place.values**2 * share[:, None]).ravel())
        blur = fit.variances.get("station", fit.variances[READING])
        variance = sum(fit.variances[name] for name in self.nodes if name != "source")

        def mean_by_row(series: Iterable[Floats], counted: Mask) -> Floats:
            """With one more row, for unknown places."""
            size = row.max() + 2
            sums = [np.bincount(row, counted * values, size) for values in series]
            return np.asarray(sums / np.maximum(np.bincount(row, counted, size), 1))

        return GroundMap(
            frame=self.frame,
            fields={
                name: Field(nodes=nodes, values=fit.coefficients[name])
                for name, nodes in self.nodes.items()
            },
            usual=mean_by_row([fit.effects[name] for name in self.nodes], row > 0),
            homes=mean_by_row(np.nan_to_num(self.places).T, self.rows),
            spans=np.sort(np.column_stack([nearest, farthest])),
            explained=variance * looks / (looks + blur / variance),
        )
