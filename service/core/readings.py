"""Blast records as columns, in metric units. One row is one blast at one station."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from service.core.arrays import Floats, Ints, Mask

NO_STATION = ""
BELOW, EXACT, ABOVE = -1, 0, 1
POSITION_FIELDS = tuple(f"{end}_{axis}_m" for end in ("blast", "station") for axis in "xyz")


@dataclass(frozen=True, slots=True)
class Inputs:
    """What is known before the blast is fired."""

    distance_m: Floats
    charge_kg: Floats
    station: NDArray[np.object_]
    """Names, with `NO_STATION` where there is none."""
    features: Mapping[str, Floats] = field(default_factory=dict)
    """Further inputs, with NaN where a value is missing."""
    positions: Floats | None = None
    """A row of the blast's x, y and z and then the station's, in metres, with NaN where unknown."""

    def __len__(self) -> int:
        return len(self.distance_m)

    def take(self, rows: Ints | Mask) -> Self:
        features = {name: values[rows] for name, values in self.features.items()}
        positions = None if self.positions is None else self.positions[rows]
        return type(self)(
            self.distance_m[rows], self.charge_kg[rows], self.station[rows], features, positions
        )

    def at_unknown_place(self) -> Self:
        """The same blasts and distances, with nothing said of where they are felt."""
        return replace(self, station=np.full(len(self), NO_STATION, object), positions=None)

    def columns(self) -> dict[str, Floats]:
        """Every numeric input by name."""
        return {"distance_m": self.distance_m, "charge_kg": self.charge_kg, **self.features}


@dataclass(frozen=True, slots=True)
class Readings:
    """Inputs with the PPV that was measured."""

    inputs: Inputs
    ppv_mm_s: Floats
    """The reading or, where it is censored, the level that it lay beyond."""
    censoring: Ints
    """`BELOW` (no trigger), `EXACT` or `ABOVE` (overload)."""
    blast: Ints
    """Blasts numbered from 0 in order of first appearance, which is taken as the order in time."""

    def __len__(self) -> int:
        return len(self.ppv_mm_s)

    @property
    def blast_count(self) -> int:
        return int(self.blast.max(initial=-1)) + 1

    @property
    def exact(self) -> Mask:
        return np.equal(self.censoring, EXACT)

    def take(self, rows: Ints | Mask) -> Self:
        _, first, which = np.unique(self.blast[rows], return_index=True, return_inverse=True)
        blast = first.argsort().argsort()[which]
        return type(self)(self.inputs.take(rows), self.ppv_mm_s[rows], self.censoring[rows], blast)

    def with_features(self, names: Iterable[str]) -> Self:
        features = {name: self.inputs.features[name] for name in names}
        return replace(self, inputs=replace(self.inputs, features=features))


def number_labels(labels: Iterable[Hashable]) -> Ints:
    """Number labels from 0 in order of first appearance."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels], dtype=np.intp)
