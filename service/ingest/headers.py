"""A table's headers, and which of them could hold a field."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from service.ingest.cells import as_unit
from service.ingest.limits import MAX_LABEL_LENGTH
from service.ingest.schemas import Row
from service.ingest.text import as_text, squash
from service.ingest.vocabulary import LOG, Meaning, Vocabulary, field_named, understand

READINGS = tuple(LOG.required)
VELOCITIES = ("ppv_mm_s", "vector_sum", "component")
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


def make_headers(
    rows: Sequence[Row], units: Row = (), vocabulary: Vocabulary = LOG
) -> list[Header]:
    """From the header's one or two rows, and the row of units if there is one."""
    seen: Counter[str] = Counter()
    headers = []
    for index, (unit, *cells) in enumerate(zip_longest(units, *rows, fillvalue="")):
        pieces = [piece for piece in dict.fromkeys(map(as_text, cells)) if piece]
        text = " ".join(pieces)[:MAX_LABEL_LENGTH]
        seen[text] += 1
        label = f"{text} [{seen[text]}]" if seen[text] > 1 else text
        ours = field_named(text.lower(), vocabulary)
        meaning = ours or understand(text, vocabulary)
        if meaning.unit is None and not ours and as_unit(unit):
            meaning = understand(f"{text} ({as_text(unit).strip('()[] ')})", vocabulary)
        spellings = (text, *pieces, f"{text} {as_text(unit)}")
        headers.append(
            Header(index, label if text else f"column {index + 1}", spellings, meaning, bool(ours))
        )
    return _mark_microphones(_mark_lettered_components(headers)) if vocabulary is LOG else headers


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


def _mark_microphones(headers: list[Header]) -> list[Header]:
    """MIC is the maximum instantaneous charge, and Mic the channel that follows the geophone's."""
    velocities = [header for header in headers if header.meaning.name in VELOCITIES]
    channels = {header.index + 1 for header in velocities if header.meaning.name == "component"}
    for header in filter(is_bare_mic, headers):
        follows_ppv = bool(velocities) and header.index > velocities[0].index
        is_word = "Mic" in header.label and (follows_ppv or not header.meaning.plain)
        if is_word or header.index in channels:
            headers[header.index] = replace(header, meaning=understand("microphone"))
    return headers


def is_bare_mic(header: Header) -> bool:
    concepts = header.meaning.concepts
    is_bare = header.meaning.unit is None and concepts.isdisjoint({"charge", "weight", "delay"})
    return header.meaning.name == "charge_kg" and "mic" in concepts and is_bare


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
    if name in READINGS:
        rivals = tiers[1] + (meaning("vector_sum") if name == "ppv_mm_s" else [])
        tiers[0] = _weigh_partial_matches(tiers[0], rivals)
    if name == "station":
        tiers.append([c for c in meaning("instrument") if "serial" not in c[0].meaning.concepts])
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


def _weigh_partial_matches(matches: list[Choice], rivals: list[Choice]) -> list[Choice]:
    """A short or partial match never beats a header that says what it is and gives a unit."""
    whole = [(h,) for (h,) in matches if not (h.meaning.vague or is_bare_mic(h))]
    if any(header.meaning.unit for (header,) in whole):
        return [choice for choice in matches if choice in whole or choice[0].meaning.unit]
    if whole or not matches:
        return matches
    return [(header,) for (header,) in rivals if not header.meaning.vague] + matches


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


def count_required(
    headers: Sequence[Header], vocabulary: Vocabulary, named: Sequence[str] = ()
) -> int:
    """How many of the required fields the headers mention, or the caller `named` in them."""
    mentioned = sum(bool(choices(headers, name)) for name in vocabulary.required)
    return mentioned + sum(bool(headers_called(headers, name)) for name in named)


def clarity(headers: Sequence[Header], vocabulary: Vocabulary) -> tuple[int, int, int]:
    """Higher for the way of reading a header that leaves less to ask."""
    found = [choices(headers, name) for name in vocabulary.required]
    placed = [candidates[0][0].meaning for candidates in found if len(candidates) == 1]
    return (
        sum(1 if meaning.weak else 2 for meaning in placed),
        sum(meaning.unit is not None for meaning in placed),
        len({header.spellings[0] for header in headers} - {""}),
    )
