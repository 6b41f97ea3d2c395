"""DIRECT: Jones, Perttunen and Stuckman (1993), "Lipschitzian optimization without the Lipschitz
constant". An iteration scores the new centres of all the boxes that it divides in one batch.
"""

from collections.abc import Iterator

import numpy as np
from pydantic import Field

from service.core.arrays import Floats
from service.core.optimisers.partition import Partition
from service.core.optimisers.search import Iterations, Optimiser, Points, Search

# Bounds the memory of a batch. Networks seldom have this many boxes on the hull.
_MOST_BOXES = 32


class Direct(Optimiser):
    """Dividing rectangles, a deterministic search."""

    iterations: Iterations = 1724
    """The most rounds of division."""
    budget: int = Field(140_000, ge=10, le=1_000_000)
    """The most points to score. The run ends at this or at `iterations`, whichever is first."""
    epsilon: float = Field(1e-4, ge=0, le=1)
    """The relative gain that a box must promise before it is divided."""
    off_centre: float = Field(0.1, ge=0, le=0.25)
    """How far the start may lie from the centre, as a share of the distance between the bounds."""

    @property
    def evaluations(self) -> int:
        return self.budget

    def largest_batch(self, dimensions: int) -> int:
        return min(self.budget, 2 * dimensions * _MOST_BOXES)

    def iterate(self, search: Search, rng: np.random.Generator) -> Iterator[None]:
        # The sines of squares are fixed and patternless, so no two hidden units start alike.
        offset = self.off_centre * np.sin(np.arange(1, search.dimensions + 1) ** 2)

        def place(unit: Floats) -> Points:
            """Map the unit cube onto the bounds, bent so that its centre lands off theirs."""
            bent = unit + 4 * offset * unit * (1 - unit)
            return search.clip((search.lower + bent * search.width).astype(np.float32))

        start = place(np.full((1, search.dimensions), 0.5))
        partition = Partition(search.dimensions, search.evaluate(start)[0])
        yield
        while sizes := potentially_optimal(partition, search.best_loss, self.epsilon):
            # The largest box is always among those divided, which keeps the search global.
            boxes = partition.take(sizes[:1] + sizes[1:][1 - _MOST_BOXES :])
            step = 3.0 ** -(boxes.cuts[:, None] // search.dimensions + 1)
            box, side = boxes.longest.nonzero()
            points = place(boxes.centres)[box.repeat(2)]
            pairs, pair = points.reshape(len(box), 2, -1), np.arange(len(box))
            pairs[pair, 0, side] = place(boxes.centres - step)[box, side]
            pairs[pair, 1, side] = place(boxes.centres + step)[box, side]
            partition.divide(boxes, search.evaluate(points).reshape(-1, 2))
            yield


def potentially_optimal(partition: Partition, best: float, epsilon: float) -> list[int]:
    """The sizes whose best box is on the lower hull of loss against radius, largest first."""
    lowest = partition.lowest[: len(partition.radii)]
    record_lows = (lowest < np.minimum.accumulate(np.append(np.inf, lowest[:-1]))).nonzero()[0]
    points = zip(
        partition.radii[record_lows].tolist(),
        lowest[record_lows].tolist(),
        record_lows.tolist(),
        strict=True,
    )
    hull: list[tuple[float, float, int]] = []
    # The last point, at radius 0, is the gain that a box must promise.
    for d, f, size in [*points, (0.0, best - epsilon * abs(best), -1)]:
        while len(hull) > 1:
            (d1, f1, _), (d2, f2, _) = hull[-2:]
            if (f2 - f) * (d1 - d) <= (f1 - f) * (d2 - d):
                break
            hull.pop()
        hull.append((d, f, size))
    return [size for _, _, size in hull[:-1]]
