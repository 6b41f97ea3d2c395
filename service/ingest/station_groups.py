"""Logs with one row for a blast and a group of columns for each station, made one row a reading."""

import re
from collections import Counter
from collections.abc import Hashable, Set
from dataclasses import dataclass, replace
from itertools import compress, starmap

from service.core.base import Notice
from service.ingest.cells import read_value
from service.ingest.find_table import Table
from service.ingest.headers import VELOCITIES, Header, choices, headers_called, make_headers
from service.ingest.limits import check_shape
from service.ingest.rows import shifted_rows
from service.ingest.schemas import Row
from service.ingest.table_reader import TableReader
from service.ingest.text import quote, split_words, squash, tidy
from service.ingest.vocabulary import Meaning, telling_words, understand

# A pair such as "Min distance" and "Max distance" is two measures of one place.
_MEASURES = {"min", "max", "average", "planned", "derived", "vertical", "horizontal"}


@dataclass(frozen=True, slots=True)
class _Group:
    station: str
    columns: dict[Hashable, Header]
    """By kind of column. Their headers have lost the station's name."""


def unstack(reader: TableReader) -> TableReader:
    """The same reader if the table has no such groups, or if the caller has picked one."""
    table, headers = reader.table, reader.table.headers
    distances = [header for header in headers if _is_distance(header)]
    if len(distances) < 2:
        distances = [header for header in headers if "distance" in header.meaning.concepts]
    if len(distances) < 2:
        return reader
    is_repeated = len({header.spellings[0] for header in distances}) == 1
    groups = _by_position(headers, distances) if is_repeated else _by_name(headers, distances)
    groups = _without_shared([group for group in groups if _is_whole(group)])
    picked = {
        found[0].index
        for key, name in reader.hints.columns.items()
        if key.startswith(("distance", "ppv")) and isinstance(name, str)
        if len(found := headers_called(headers, name)) == 1
    }
    grouped = {header.index for group in groups for header in group.columns.values()}
    if len(groups) < 2 or picked & grouped:
        return reader

    faults = shifted_rows(table, max(grouped), max(grouped)) | table.faults
    shared = [h for h in headers if h.index not in grouped and not _is_highest_of_row(h.meaning)]
    long = replace(_one_row_a_reading(reader, shared, groups), faults=faults)
    unstacked = TableReader(long, reader.hints)
    stations = ", ".join(quote(group.station) for group in groups[:20])
    message = (
        f"Each row was read as one blast, with {len(groups)} groups of columns: {stations}. A "
        "station whose PPV is blank gave no reading."
    )
    unstacked.warnings.append(Notice(code="station_groups", message=message))
    return unstacked


def _one_row_a_reading(reader: TableReader, shared: list[Header], groups: list[_Group]) -> Table:
    """A blast with no reading keeps one row, so that it is accounted for."""
    kinds: dict[Hashable, Header] = {}
    for group in groups:
        kinds |= {kind: header for kind, header in group.columns.items() if kind not in kinds}
    kept = [*shared, *kinds.values()]
    is_named = any(header.meaning.name == "station" for header in kinds.values())
    texts = [header.spellings[0] for header in kept] + ([] if is_named else ["station"])
    places = [
        (row, group)
        for row, marks in enumerate(zip(*(_monitored(reader, g) for g in groups), strict=True))
        for group in list(compress(groups, marks)) or groups[:1]
    ]
    check_shape(len(places), len(texts))

    def cells(row: int, group: _Group) -> Row:
        headers = [*shared, *map(group.columns.get, kinds)]
        return [*(reader.cells[h.index][row] if h else "" for h in headers), group.station]

    return replace(
        reader.table,
        headers=_with_texts(kept, texts),
        lines=[reader.table.lines[row] for row, _ in places],
        rows=list(starmap(cells, places)),
        is_rearranged=True,
    )


def _with_texts(headers: list[Header], texts: list[str]) -> list[Header]:
    """New headers, which keep a unit that came from the row of units."""
    return make_headers([texts], [h.meaning.unit.name if h.meaning.unit else "" for h in headers])


def _monitored(reader: TableReader, group: _Group) -> list[bool]:
    """By row, whether the station has a PPV, or a remark that may stand for one."""
    telling = [
        reader.cells[header.index]
        for header in group.columns.values()
        if header.meaning.name in VELOCITIES or header.meaning.concepts & {"remark", "censoring"}
    ]
    empty = {c for cells in telling for c in set(cells) if read_value(c).kind == "missing"}
    return [not empty.issuperset(cells) for cells in zip(*telling, strict=True)]


def _is_distance(header: Header) -> bool:
    unnumbered = understand(re.sub(r"(?<=[A-Za-z])[ _]?\d+", "", header.spellings[0]))
    return any(m.name == "distance_m" for m in (unnumbered, *map(understand, header.spellings)))


def _by_position(headers: list[Header], distances: list[Header]) -> list[_Group]:
    """The same headers over and over, as in Station, Distance, PPV, Station, Distance, PPV."""
    texts = [header.spellings[0] for header in headers]
    start, width = distances[0].index, distances[1].index - distances[0].index
    while start and texts[start - 1] == texts[start - 1 + width] != "":
        start -= 1
    blocks = [headers[start + n * width :][:width] for n in range(len(distances))]
    return [
        _Group(
            str(number),
            {i: h for i, h in enumerate(block) if h.spellings[0] == texts[start + i] != ""},
        )
        for number, block in enumerate(blocks, 1)
    ]


def _by_name(headers: list[Header], distances: list[Header]) -> list[_Group]:
    """A station's tag is what sets its distance's header apart from the other distances'."""
    words = [telling_words(header.spellings[0]) for header in headers]
    stem = set.intersection(*(words[header.index] for header in distances))
    # A name such as "Air strip" can hide that its column is a distance, but not its stem.
    like = [h for h in headers if h in distances or (stem and stem <= words[h.index])]
    tags = {frozenset(words[h.index] - stem): h for h in like}
    # Beside a plain "Distance", "Distance 2" is a second station, and "Safe distance" is not.
    if frozenset() in tags and not understand(" ".join(sorted(stem))).vague:
        tags = {tag: header for tag, header in tags.items() if all(map(str.isdigit, tag))}
    members: dict[frozenset[str], list[Header]] = {tag: [] for tag in tags if not _is_measure(tag)}
    for header in headers:
        if fitting := [tag for tag in members if tag <= words[header.index]]:
            members[max(fitting, key=len)].append(header)
    return [_group(tag, found, words, tags[tag]) for tag, found in members.items()]


def _group(
    tag: frozenset[str], members: list[Header], words: list[set[str]], distance: Header
) -> _Group:
    texts = [_without(tag, header.spellings[0], once=True) for header in members]
    columns: dict[Hashable, Header] = {}
    seen: Counter[Hashable] = Counter()
    for header, bare in zip(members, _with_texts(members, texts), strict=True):
        meaning = bare.meaning
        kind = (
            (meaning.name, meaning.concepts, meaning.unit) if meaning.name else squash(bare.label)
        )
        seen[kind] += 1
        columns[kind, seen[kind]] = replace(bare, index=header.index)
    # The name is all that the distance's header shares with the PPV's: "House 2" and not "2".
    peaks = [words[h.index] for h in columns.values() if h.meaning.name in VELOCITIES]
    text = distance.spellings[0]
    name = words[distance.index].intersection(*peaks)
    return _Group(
        _without(set(map(squash, split_words(text))) - name - {""}, text) or "first", columns
    )


def _without(words: Set[str], text: str, *, once: bool = False) -> str:
    """The text as written, less these words and the punctuation that they leave behind."""
    pieces, left = split_words(text), set(words)
    for place, piece in enumerate(pieces):
        if squash(piece) in left:
            pieces[place] = ""
            left -= {squash(piece)} if once else set()
    return tidy(re.sub(r"[(\[（【][\s/·]*[)\]）】]", "", "".join(pieces))).strip(" _-.:,#/")


def _is_measure(tag: frozenset[str]) -> bool:
    concepts = [understand(word).concepts for word in tag]
    return bool(tag) and all(found & _MEASURES for found in concepts)


def _is_whole(group: _Group) -> bool:
    members = list(group.columns.values())
    return all(len(choices(members, name)) == 1 for name in ("distance_m", "ppv_mm_s"))


def _without_shared(groups: list[_Group]) -> list[_Group]:
    """A column that only one group has belongs to the blast, unless it is a measurement."""
    counts = Counter(kind for group in groups for kind in group.columns)
    return [
        _Group(
            group.station,
            {k: h for k, h in group.columns.items() if counts[k] > 1 or _is_measured(h.meaning)},
        )
        for group in groups
    ]


def _is_measured(meaning: Meaning) -> bool:
    return meaning.use == "outcome" or meaning.name in ("distance_m", *VELOCITIES)


def _is_highest_of_row(meaning: Meaning) -> bool:
    return meaning.name in VELOCITIES and "max" in meaning.concepts and not meaning.vague
