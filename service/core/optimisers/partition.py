"""The boxes into which DIRECT divides the unit cube.

A box is only ever cut along its longest sides, so the number of cuts that made it fixes its size.
"""

from bisect import bisect_right
from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

from service.core.arrays import Floats, Ints, Mask

# After this many cuts in three, a side is as short as float32 can resolve.
_CUTS_PER_SIDE = 15


class Boxes(NamedTuple):
    """Some boxes, one to a row."""

    cuts: Ints
    losses: Floats
    centres: Floats
    longest: Mask
    """Which of the sides are the longest."""


class _Division(NamedTuple):
    """A box that was cut in three along each of its longest sides."""

    centre: Floats
    sides: Ints
    """In the order of cutting."""
    losses: Floats
    """(sides, 2): of the parts below and above the centre."""


class Partition:
    """The undivided boxes, as a heap of (loss, number) for each size.

    Only divided boxes keep a centre, so the others cost the same memory in any dimension. The parts
    of a division are numbered in a run: two for each side, then the middle. Of the two, the worse
    joins the heap only when the better leaves it.
    """

    def __init__(self, dimensions: int, centre_loss: float) -> None:
        self._dimensions = dimensions
        level, shorter = np.divmod(np.arange(_CUTS_PER_SIDE * dimensions + 1), dimensions)
        self.radii: Floats = (3.0**-level * np.sqrt(dimensions - shorter * 8 / 9) / 2)[:-1]
        """From centre to corner, for each number of cuts that leaves a box worth dividing."""
        self.lowest: Floats = np.full(len(level), np.inf)
        """The loss of the best box, for each number of cuts."""
        self.lowest[0] = centre_loss
        self._heaps: list[list[tuple[float, int]]] = [[] for _ in level]
        self._heaps[0].append((centre_loss, 0))
        self._divisions = [_Division(np.full(dimensions, 0.5), np.empty(0, int), np.empty((0, 2)))]
        self._first_numbers = [0, 1]

    def take(self, sizes: list[int]) -> Boxes:
        """Remove the best box of each size."""
        shape = (len(sizes), self._dimensions)
        boxes = Boxes(np.array(sizes), self.lowest[sizes], np.empty(shape), np.zeros(shape, bool))
        for cuts, centre, longest in zip(sizes, boxes.centres, boxes.longest, strict=True):
            heap = self._heaps[cuts]
            _, number = heappop(heap)
            parent = bisect_right(self._first_numbers, number) - 1
            centre[:], sides, losses = self._divisions[parent]
            cut, is_above = divmod(number - self._first_numbers[parent], 2)
            if cut < len(sides):
                sign = 1 if is_above else -1
                centre[sides[cut]] += sign * 3.0 ** -((cuts - 1) // self._dimensions + 1)
                if is_above == losses[cut].argmin():
                    heappush(heap, (float(losses[cut, 1 - is_above]), number - sign))
            longest[sides[cut + 1 :] if cuts % self._dimensions else slice(None)] = True
            self.lowest[cuts] = heap[0][0] if heap else np.inf
        return boxes

    def divide(self, boxes: Boxes, losses: Floats) -> None:
        """Add the parts of `boxes`, given the losses below and above along each longest side."""
        box, side = boxes.longest.nonzero()
        better = np.minimum(*losses.T)
        # Sides are cut best first, which leaves the best points in the largest parts.
        order = np.lexsort((better, box))
        side, losses, better = side[order], losses[order], better[order]
        ends = boxes.longest.sum(axis=1).cumsum()
        starts = np.append(0, ends[:-1])

        # Each box takes two numbers for each side, and one for its middle.
        first = self._first_numbers[-1]
        numbers = first + 2 * np.arange(len(box)) + box + losses.argmin(axis=1)
        next_firsts = first + 2 * ends + np.arange(1, len(ends) + 1)
        cuts = (boxes.cuts - starts)[box] + np.arange(1, len(box) + 1)
        self._add(cuts, better, numbers)
        self._add(cuts[ends - 1], boxes.losses, next_firsts - 1)
        self._first_numbers += next_firsts.tolist()
        for centre, part in zip(boxes.centres, map(slice, starts, ends), strict=True):
            self._divisions.append(_Division(centre, side[part], losses[part]))

    def _add(self, cuts: Ints, losses: Floats, numbers: Ints) -> None:
        np.minimum.at(self.lowest, cuts, losses)
        for size, loss, number in zip(
            cuts.tolist(), losses.tolist(), numbers.tolist(), strict=True
        ):
            heappush(self._heaps[size], (loss, number))
