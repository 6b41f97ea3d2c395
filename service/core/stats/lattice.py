"""Smooth random effects over time or space, as sparse terms.

A field has an independent coefficient at each node of a unit grid. Its value at a point is the
multilinear interpolation of the nodes around it, scaled to have the same variance everywhere. So
points are correlated if they share a node, and not at all from two units apart.
"""

from functools import cache
from itertools import product

import numpy as np

from service.core.arrays import Floats, Ints, StoredFloats, StoredInts, dot_rows
from service.core.base import Record
from service.core.stats.terms import Term

# A node's number has this many bits for all its coordinates, so it is exact in any JSON reader.
_BITS = 52


@cache
def _corners(dimensions: int) -> tuple[Ints, Ints, int]:
    corners = np.array(list(product((0, 1), repeat=dimensions)))
    radix = 2 ** (_BITS // dimensions)
    return corners, radix ** np.arange(dimensions), radix // 2 - 1


def surround(points: Floats) -> tuple[Ints, Floats]:
    """The numbers of the nodes around each of the (rows, dimensions) points, and their weights."""
    corners, places, limit = _corners(points.shape[1])
    points = np.minimum(np.maximum(points, -limit), limit - 1)
    cell = np.floor(points)
    past = (points - cell).T
    pairs = np.array([1 - past, past]) / np.hypot(1 - past, past)
    weights = pairs[corners, np.arange(len(places))].prod(axis=1).T
    return (cell.astype(np.intp) @ places)[:, None] + corners @ places, weights


def field_term(points: Floats, deviation: float) -> tuple[Term, Ints]:
    """A term that is 0 where a point is NaN, and the number of the node of each of its columns."""
    known = ~np.isnan(points).any(axis=1, keepdims=True)
    around, weights = surround(np.where(known, points, 0))
    nodes, columns = np.unique(around, return_inverse=True)
    return Term(weights * known, deviation, columns), nodes


class Field(Record):
    """A fitted field. It is 0 far from every point that it was fitted on."""

    nodes: StoredInts
    """Ascending."""
    values: StoredFloats

    def look_up(self, points: Floats) -> tuple[Ints, Floats]:
        """The indexes of the nodes around each point, and their weights: 0 if not fitted."""
        around, weights = surround(points)
        index = np.minimum(self.nodes.searchsorted(around), len(self.nodes) - 1)
        return index, weights * (self.nodes[index] == around)

    def __call__(self, points: Floats) -> tuple[Floats, Floats]:
        """The value at each point, and the share of its variance that lies on fitted nodes."""
        index, weights = self.look_up(points)
        ones = np.ones(weights.shape[1])
        return dot_rows(self.values[index] * weights, ones), dot_rows(weights**2, ones)
