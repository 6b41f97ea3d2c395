"""The boxes into which DIRECT divides the unit cube.

A box is only ever cut along its longest sides, so the number of cuts that made it fixes its size.
"""

from bisect import bisect_right
from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

from service.core.arrays import Floats, Ints, Mask

# After this many cuts in three, a side is as short as float32 can resolve.
CUTS_PER_SIDE = 15


class Boxes(NamedTuple):
    """Some boxes, one to a row."""

    cuts: Ints
    losses: Floats
    centres: Floats
    longest: Mask
    """Which of the sides are the longest."""


class Partition:
    """Undivided boxes, in a heap of (loss, number) for each size.

    Only divided boxes keep a centre. The parts of one are numbered in a run: two for each side in
    the order of cutting, then the middle. So a box costs the same memory in any dimension.
    """

    def __init__(self, dimensions: int, centre_loss: float) -> None:
        self._dimensions = dimensions
        level, shorter = np.divmod(np.arange(CUTS_PER_SIDE * dimensions), dimensions)
        self.radii: Floats = 3.0**-level * np.sqrt(dimensions - shorter * 8 / 9) / 2
        """From centre to corner, by number of cuts."""
        self.lowest: Floats = np.full(len(level), np.inf)
        """The loss of the best box, by number of cuts."""
        self.lowest[0] = centre_loss
        self._heaps: list[list[tuple[float, int]]] = [[] for _ in range(len(level) + 1)]
        self._heaps[0].append((centre_loss, 0))
        self._divided: list[tuple[Floats, Ints]] = [(np.full(dimensions, 0.5), np.empty(0, int))]
        self._first_numbers = [0, 1]

    def take(self, sizes: list[int]) -> Boxes:
        """Remove the best box of each size."""
        shape = (len(sizes), self._dimensions)
        boxes = Boxes(np.array(sizes), self.lowest[sizes], np.empty(shape), np.zeros(shape, bool))
        for cuts, centre, longest in zip(sizes, boxes.centres, boxes.longest, strict=True):
            heap = self._heaps[cuts]
            _, number = heappop(heap)
            self.lowest[cuts] = heap[0][0] if heap else np.inf
            parent = bisect_right(self._first_numbers, number) - 1
            centre[:], sides = self._divided[parent]
            cut, is_above = divmod(number - self._first_numbers[parent], 2)
            if cut < len(sides):
                step = 3.0 ** -((cuts - 1) // self._dimensions + 1)
                centre[sides[cut]] += step if is_above else -step
            longest[sides[cut + 1 :] if cuts % self._dimensions else slice(None)] = True
        return boxes

    def divide(self, boxes: Boxes, losses: Floats) -> None:
        """Add the parts of `boxes`, given the losses below and above along each longest side."""
        box, side = boxes.longest.nonzero()
        # Sides are cut best first, which leaves the best points in the largest parts.
        order = np.lexsort((losses.min(axis=1), box))
        side, losses = side[order], losses[order]
        start = 0
        for cuts, loss, centre in zip(
            boxes.cuts.tolist(), boxes.losses.tolist(), boxes.centres, strict=True
        ):
            end = start + self._dimensions - cuts % self._dimensions
            self._divided.append((centre, side[start:end]))
            number = self._first_numbers[-1]
            for heap, (below, above) in zip(
                self._heaps[cuts + 1 : cuts + 1 + end - start],
                losses[start:end].tolist(),
                strict=True,
            ):
                heappush(heap, (below, number))
                heappush(heap, (above, number + 1))
                number += 2
            heappush(heap, (loss, number))
            self._first_numbers.append(number + 1)
            start = end
        self.lowest[:] = [heap[0][0] if heap else np.inf for heap in self._heaps[:-1]]
