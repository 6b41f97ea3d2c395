"""Which readings belong to one blast. Validation must keep them together."""

from collections import Counter
from collections.abc import Hashable, Sequence

from service.core.arrays import Ints
from service.core.base import Notice
from service.core.readings import number_labels
from service.sites.matching import name_key
from service.sites.values import ReadingValues

_FEWEST_INFERRED_BLASTS = 5


def group_blasts(
    values: Sequence[ReadingValues], design: Sequence[str] = ()
) -> tuple[Ints, list[Notice]]:
    """Number the blasts in order of first appearance, inferring those that have no id.

    Joining two blasts only makes validation sterner, and splitting one flatters it. So rows share
    a blast unless something in them says otherwise.
    """
    names = _names(values)
    unnamed = names.count(None)
    if not unnamed:
        return number_labels(names), []
    keys, rule = _signatures(values, design)
    stations = [each.station for each in values]
    if unnamed == len(values) and len(set(keys)) < _FEWEST_INFERRED_BLASTS and all(stations):
        keys = _split_by_repeated_station(keys, stations)
        rule += ", unless a station repeats"
    # A log often names the blast on its first row only, so a row follows the latest of its kind.
    latest: dict[Hashable, Hashable] = {}
    labels = []
    for name, key in zip(names, keys, strict=True):
        latest[key] = name or latest.get(key, (key,))
        labels.append(latest[key])
    blasts = number_labels(labels)
    message = (
        f"{unnamed:,} of {len(values):,} readings have no blast id. {rule}. That makes "
        f"{blasts.max() + 1:,} blast(s); a `blast_id` column would settle it."
    )
    return blasts, [Notice(code="blasts_inferred", message=message)]


def _names(values: Sequence[ReadingValues]) -> list[Hashable]:
    """Shot numbers start again each year, so an id on a new date is a new blast."""
    folded = {name: name_key(name) for name in {each.blast_id for each in values} if name}
    dates = {
        folded[each.blast_id]: each.date for each in values[::-1] if each.blast_id and each.date
    }
    names: list[Hashable] = []
    for each in values:
        if each.blast_id is None:
            names.append(None)
            continue
        key = folded[each.blast_id]
        if each.date:
            dates[key] = each.date
        names.append((key, dates.get(key)))
    return names


def _signatures(
    values: Sequence[ReadingValues], design: Sequence[str]
) -> tuple[list[Hashable], str]:
    charges: list[Hashable] = [each.charge_kg for each in values]
    dates = [each.date for each in values]
    if any(dates):
        same_day: list[Hashable] = list(zip(dates, charges, strict=True))
        return same_day, "Rows with the same date and charge count as one blast"
    columns = ([each.features.get(name) for each in values] for name in design)
    # A gap does not tell two blasts apart.
    if whole := [column for column in columns if None not in column]:
        same_design: list[Hashable] = list(zip(charges, *whole, strict=True))
        return same_design, "Rows with the same charge and design count as one blast"
    # Not only consecutive rows: the log may be sorted by station or by distance.
    return charges, "Rows with the same charge count as one blast"


def _split_by_repeated_station(keys: list[Hashable], stations: list[str | None]) -> list[Hashable]:
    """A station's third reading among like rows belongs to the third such blast."""
    seen: Counter[Hashable] = Counter()
    split: list[Hashable] = []
    for place in zip(keys, stations, strict=True):
        seen[place] += 1
        split.append((place[0], seen[place]))
    return split
