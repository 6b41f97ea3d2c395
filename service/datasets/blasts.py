"""Which readings belong to one blast. Validation must keep them together."""

from collections.abc import Hashable, Sequence
from itertools import accumulate, pairwise

from service.core.arrays import Ints
from service.core.base import Notice
from service.core.readings import number_labels
from service.ingest.schemas import Entries

_FEWEST_INFERRED_BLASTS = 5


def group_blasts(
    entries: Entries, rows: Sequence[int], design: Sequence[str]
) -> tuple[Ints, list[Notice]]:
    """Number the blasts of these rows, inferring those that have no id.

    Joining two blasts only makes validation sterner, and splitting one flatters it. So rows share
    a blast unless something in them says otherwise.
    """
    ids = [entries.blast_id[row] for row in rows]
    unnamed = ids.count(None)
    if not unnamed:
        return number_labels(ids), []
    keys, rule = _signatures(entries, rows, design)
    if unnamed == len(rows) and len(set(keys)) < _FEWEST_INFERRED_BLASTS:
        keys = list(rows)
        rule = (
            "Too little tells the blasts apart, so each row counts as one. If some share a blast, "
            "validation will look better than it is"
        )
    # A log often names the blast on its first row only, so a row follows the latest of its kind.
    latest: dict[Hashable, Hashable] = {}
    labels = []
    for name, key in zip(ids, keys, strict=True):
        latest[key] = name or latest.get(key, (key,))
        labels.append(latest[key])
    blasts = number_labels(labels)
    message = (
        f"{unnamed:,} of {len(rows):,} readings have no blast id. {rule}. That makes "
        f"{blasts.max() + 1:,} blasts; a `blast_id` column would settle it."
    )
    return blasts, [Notice(code="blasts_inferred", message=message)]


def _signatures(
    entries: Entries, rows: Sequence[int], design: Sequence[str]
) -> tuple[list[Hashable], str]:
    charges = [entries.charge_kg[row] for row in rows]
    dates = [entries.date[row] for row in rows]
    if any(dates):
        same_day: list[Hashable] = list(zip(dates, charges, strict=True))
        return same_day, "Rows with the same date and charge count as one blast"
    columns = ([entries.features[name][row] for row in rows] for name in design)
    # A gap does not tell two blasts apart.
    if whole := [column for column in columns if None not in column]:
        same_design: list[Hashable] = list(zip(charges, *whole, strict=True))
        return same_design, "Rows with the same charge and design count as one blast"
    runs: list[Hashable] = list(accumulate((a != b for a, b in pairwise(charges)), initial=0))
    return runs, "Consecutive rows with the same charge count as one blast"
