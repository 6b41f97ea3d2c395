"""A table's headers, and which of them could hold the three readings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from service.ingest.cells import as_unit
from service.ingest.limits import MAX_LABEL_LENGTH, READING_RANGES
from service.ingest.schemas import Row
from service.ingest.text import as_text, squash
from service.ingest.vocabulary import Meaning, field_named, understand

READINGS = tuple(READING_RANGES)
_AXIS_LETTERS = [{"l"}, {"r"}, {"t"}, {"v"}]


@dataclass(frozen=True, slots=True)
class Header:
    index: int
    label: str
    """As the file has it, made unique."""
    spellings: tuple[str, ...]
    """Further ways in which a caller may name it."""
    meaning: Meaning
    is_our_name: bool


Choice = tuple[Header, ...]
"""One column, or the three components of PPV."""


def make_headers(rows: Sequence[Row], units: Row = ()) -> list[Header]:
    """From the header's one or two rows, and the row of units if there is one."""
    seen: Counter[str] = Counter()
    headers = []
    for index, (unit, *cells) in enumerate(zip_longest(units, *rows, fillvalue="")):
        pieces = [piece for piece in dict.fromkeys(map(as_text, cells)) if piece]
        text = " ".join(pieces)[:MAX_LABEL_LENGTH]
        seen[text] += 1
        label = f"{text} [{seen[text]}]" if seen[text] > 1 else text
        ours = field_named(text.lower())
        meaning = ours or understand(text)
        if meaning.unit is None and not ours and as_unit(unit):
            meaning = understand(f"{text} ({as_text(unit).strip('()[] ')})")
        spellings = (text, *pieces, f"{text} {as_text(unit)}")
        headers.append(
            Header(index, label if text else f"column {index + 1}", spellings, meaning, bool(ours))
        )
    return _mark_lettered_components(headers)


def _mark_lettered_components(headers: list[Header]) -> list[Header]:
    """Alone, R is a distance. Beside V and T it is the radial component."""
    lettered = [
        header
        for header in headers
        if header.meaning.concepts in _AXIS_LETTERS
        and (header.meaning.unit is None or header.meaning.unit.dimension == "velocity")
    ]
    if len(lettered) >= 3:
        kept_in = understand("ppv").kept_in
        for header in lettered:
            meaning = replace(header.meaning, use="reading", name="component", kept_in=kept_in)
            headers[header.index] = replace(header, meaning=replace(meaning, weak=False))
    return headers


def headers_called(headers: Sequence[Header], name: str) -> list[Header]:
    exact = [header for header in headers if header.label == name]
    key = squash(name)
    return exact or [h for h in headers if key and key in map(squash, (h.label, *h.spellings))]


def choices(headers: Sequence[Header], name: str, ppv_kind: str | None = None) -> list[Choice]:
    """The clearest candidates for a field. More than one means that the file does not say."""

    def meaning(wanted: str, weak: bool = False) -> list[Choice]:
        found = [h for h in headers if h.meaning.name == wanted and h.meaning.weak == weak]
        return [(header,) for header in _without_twins(found)]

    tiers = [meaning(name), meaning(name, weak=True)]
    if name == "charge_kg" and all(
        squash(h.label) == "mic" and not h.meaning.unit for (h,) in tiers[0]
    ):
        tiers = [tiers[0] + tiers[1]]  # With no unit, "Mic" may be the microphone.
    if name == "ppv_mm_s":
        vectors, axes = meaning("vector_sum"), meaning("component")
        together = [tuple(header for (header,) in axes)] if len(axes) == 3 else []
        # A lone "Long" may be a longitude.
        apart = [axis for axis in axes if _says_velocity(axis[0].meaning)]
        tiers = {
            None: [tiers[0], vectors, together, tiers[1] + apart],
            "vector": [vectors, tiers[0], together, tiers[1] + apart],
            "component": [tiers[0], together, vectors, tiers[1] + apart],
        }[ppv_kind]
    ours = _without_twins([h for h in headers if h.is_our_name and h.meaning.name == name])
    return [(header,) for header in ours] or next(filter(None, tiers), [])


def _says_velocity(meaning: Meaning) -> bool:
    return meaning.unit is not None or not meaning.concepts.isdisjoint({"ppv", "vibration"})


def are_twins(one: Meaning, other: Meaning) -> bool:
    """The same quantity in two units, such as Distance (m) and Distance (ft)."""
    differ_in_unit = one.unit is not None and other.unit not in (None, one.unit)
    return differ_in_unit and (one.name, one.concepts) == (other.name, other.concepts)


def _without_twins(headers: list[Header]) -> list[Header]:
    return [
        header
        for position, header in enumerate(headers)
        if not any(are_twins(header.meaning, earlier.meaning) for earlier in headers[:position])
    ]


def count_readings(headers: Sequence[Header], named: Sequence[str] = ()) -> int:
    """How many of distance, charge and PPV the headers mention, or the caller `named` in them."""
    mentioned = sum(bool(choices(headers, name)) for name in READINGS)
    return mentioned + sum(bool(headers_called(headers, name)) for name in named)


def clarity(headers: Sequence[Header]) -> tuple[int, int, int]:
    """Higher for the way of reading a header that leaves less to ask."""
    found = [choices(headers, name) for name in READINGS]
    placed = [candidates[0][0].meaning for candidates in found if len(candidates) == 1]
    return (
        sum(1 if meaning.weak else 2 for meaning in placed),
        sum(meaning.unit is not None for meaning in placed),
        sum(bool(header.spellings[0]) for header in headers),
    )
