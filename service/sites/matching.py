"""When two rows are the same reading, and when one contradicts the other.

Logs are untidy: ids and stations may be missing, shot numbers start again, and a station may have
two readings of one blast. So a label that only one of two rows has never tells them apart.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence
from functools import lru_cache

import numpy as np

from service.core.arrays import Mask
from service.core.readings import EXACT
from service.ingest.text import fold_name
from service.sites.values import ReadingValues

_LABEL_DETAILS = ("time", "instrument")


@lru_cache(maxsize=4096)
def name_key(name: str | None) -> str | None:
    return name and fold_name(name)


@lru_cache(maxsize=2**16)
def rounded(number: float | None) -> float | None:
    """Without the last bits, in which a spreadsheet's copy of a number may differ."""
    return number and float(f"{number:.12g}")


def find_repeats(
    new: Sequence[ReadingValues],
    stored: Sequence[ReadingValues],
    design: Collection[str] = (),
    reading_ids: Sequence[int] | None = None,
) -> list[int | None]:
    """For each new row, the stored row that it repeats. Each stored reading is repeated once.

    Stored rows with the same id are versions of one reading, and the first that fits is taken.
    Of the features only those in `design` are compared, since a serial number may change.
    """
    if not stored:
        return [None] * len(new)
    ids = reading_ids or range(len(stored))
    # Rows by their numbers alone and with their blast, each without those already taken.
    waiting: dict[Hashable, dict[int, None]] = defaultdict(dict)
    sent = list(map(_numbers, new))
    wanted = set(sent)
    for index, each in enumerate(stored):
        if (numbers := _numbers(each)) in wanted:
            waiting[numbers][index] = waiting[numbers, name_key(each.blast_id)][index] = None
    taken: set[int] = set()

    def repeated(row: ReadingValues, numbers: Hashable) -> int | None:
        blast = name_key(row.blast_id)
        for key in [(numbers, blast), (numbers, None)] if blast else [numbers]:
            for index in waiting.get(key, ()):
                if ids[index] not in taken and _agree(row, stored[index], design):
                    taken.add(ids[index])
                    del waiting[key][index]
                    return index
        return None

    return list(map(repeated, new, sent))


def seen_before(new: Sequence[ReadingValues], stored: Sequence[ReadingValues]) -> Mask:
    return np.array([index is not None for index in find_repeats(new, stored)], dtype=bool)


def first_copies(rows: Sequence[ReadingValues]) -> list[int]:
    """The rows that remain once exact copies are dropped.

    Only a blast id and a station prove a copy: two seismographs with no name may well agree.
    """
    first: dict[Hashable, int] = {}
    for index, row in enumerate(rows):
        named = row.blast_id and row.station
        first.setdefault((_numbers(row), _labels(row)) if named else index, index)
    return list(first.values())


def find_rivals(
    new: Sequence[ReadingValues], stored: Sequence[ReadingValues], *, resent: bool
) -> list[int | None]:
    """For each new row, a stored row for the same blast and place. Each is given once.

    Rows with no blast id can only be told to be rivals when the rest of their log was `resent`.
    """
    waiting: dict[Hashable, list[int]] = defaultdict(list)
    for index, each in enumerate(stored):
        waiting[_place(each)].append(index)

    def rival(row: ReadingValues) -> int | None:
        there = waiting.get(_place(row), []) if row.blast_id or resent else []
        fitting = [index for index in there if labels_agree(row, stored[index])]
        if not fitting:
            return None
        nearest = max(
            fitting, key=lambda index: (stored[index].distance_m == row.distance_m, index)
        )
        there.remove(nearest)
        return nearest

    return [rival(row) for row in new] if stored else [None] * len(new)


def labels_agree(first: ReadingValues, second: ReadingValues) -> bool:
    pairs = zip(_labels(first), _labels(second), strict=True)
    return all(one is None or other is None or one == other for one, other in pairs)


def _labels(row: ReadingValues) -> tuple[Hashable, ...]:
    return (
        name_key(row.blast_id),
        name_key(row.station),
        row.date,
        *map(row.details.get, _LABEL_DETAILS),
    )


def _numbers(row: ReadingValues) -> Hashable:
    # The level of a bare "no trigger" is inferred, and may come out otherwise the second time.
    level = rounded(row.ppv_mm_s) if row.censoring == EXACT else None
    return rounded(row.distance_m), rounded(row.charge_kg), level, row.censoring


def _place(row: ReadingValues) -> Hashable:
    if row.blast_id:
        return name_key(row.blast_id), name_key(row.station) or rounded(row.distance_m)
    return name_key(row.station), row.date, rounded(row.distance_m), rounded(row.charge_kg)


def _agree(first: ReadingValues, second: ReadingValues, design: Collection[str]) -> bool:
    if first == second:
        return True
    shared = [(first.features.get(name), second.features.get(name)) for name in design]
    shared += [(value, second.details.get(name)) for name, value in first.details.items()]
    numbers = ((a, b) for a, b in shared if isinstance(a, int | float) and b is not None)
    return labels_agree(first, second) and all(math.isclose(a, b) for a, b in numbers)
