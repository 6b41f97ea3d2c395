"""Chooses the sets of rows from which a mixed model finds its variances."""

import numpy as np

from service.core.arrays import Ints

# Eight patches of this size fix a variance to about a tenth, in a few milliseconds a round.
PATCH_ROWS, MOST_PATCHES = 100, 8
_STATIONS_IN_A_PATCH = 10


def choose_patches(blast: Ints, station: Ints) -> list[Ints]:
    """A few rows are one patch. Otherwise the patches are runs of blasts, spread over time.

    Where stations are many, such a run holds few readings of each. Half of the patches then follow
    a few stations through time.
    """
    count = len(blast)
    if count < 1.5 * PATCH_ROWS:
        return [np.arange(count)]
    orders = [np.argsort(blast, kind="stable")]
    if station.max() > 2 * _STATIONS_IN_A_PATCH and count > MOST_PATCHES * PATCH_ROWS:
        orders.append(np.lexsort((blast, station // _STATIONS_IN_A_PATCH)))
    runs = round(count / PATCH_ROWS)
    taken = np.linspace(0, runs - 1, min(runs, MOST_PATCHES // len(orders))).round().astype(int)
    ends = np.linspace(0, count, runs + 1).astype(int)
    return [order[ends[run] : ends[run + 1]] for order in orders for run in taken]
