"""What a header means, by the words of words.toml and the rules of rules.toml."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from importlib.resources import files
from itertools import product
from typing import Any, Literal

from service.core.readings import POSITION_FIELDS
from service.ingest.text import is_unspaced, squash, tokens
from service.ingest.units import Unit, unit_named, unit_spelled

Use = Literal["reading", "label", "design", "ground", "other", "outcome", "derived", "ignored"]
_Words = dict[str, set[str]]

_LONGEST_HEADER = 250
_LONGEST_PHRASE = 5
_LONGEST_WORD = 24
_SHORTEST_STEM = 6
_UNKNOWN = "?"
_BRACKETED = re.compile(r"[(\[{（【]([^)\]}）】]*)")
# Units that are also words or labels, so they count only in brackets or at the end of a header.
_SHORT_UNITS = {
    *("m", "t", "g", "in", "mi", "mt", "pa", "ms", "м", "па", "pal", "gal", "seg", "mg", "oz"),
    *("yard", "mile", "foot"),
}
# As in "(10^-2 cm/s)". It fits no field, so the caller is asked.
_MULTIPLE = Unit("multiple", "other")
_AXES = (
    {"transverse", "t", "y"},
    {"vertical", "v", "z"},
    {"longitudinal", "l", "r", "x"},
)


@dataclass(frozen=True, slots=True)
class Meaning:
    use: Use = "other"
    name: str | None = None
    unit: Unit | None = None
    """The unit that the header gives."""
    kept_in: Unit | None = None
    weak: bool = False
    plain: bool = False
    """The header says no more than the rule does, so it can go by the rule's name."""
    concepts: frozenset[str] = frozenset()

    @property
    def vague(self) -> bool:
        """Only a part of the header matched, and the rest may make it something else."""
        return not self.concepts.isdisjoint({_UNKNOWN, "id", "number", "clerical", "planned"})

    @property
    def axis(self) -> int | None:
        """0 for the transverse, 1 for the vertical and 2 for the longitudinal."""
        return next((axis for axis, names in enumerate(_AXES) if names & self.concepts), None)


@dataclass(frozen=True, slots=True, eq=False)
class Vocabulary:
    """What the headers of one kind of table are about."""

    rules_file: str
    required: dict[str, str]
    """The fields that make such a table, with their names in a sentence."""
    optional: tuple[str, ...]
    """Further fields that one column at most may hold."""


LOG = Vocabulary(
    "rules.toml",
    {"distance_m": "distance", "charge_kg": "charge per delay", "ppv_mm_s": "PPV"},
    (
        *("blast_id", "station", "date", "trigger_mm_s", "time", "instrument"),
        *("censoring", "ppv_kind", "airblast_db", "airblast_pa", *POSITION_FIELDS),
    ),
)
HOLES = Vocabulary(
    "hole_rules.toml",
    {"x_m": "easting", "y_m": "northing", "charge_kg": "charge", "time_ms": "firing time"},
    ("z_m", "id", "blast_id"),
)


def understand(header: str, vocabulary: Vocabulary = LOG) -> Meaning:
    return _understand(header[:_LONGEST_HEADER], vocabulary)


@lru_cache(maxsize=4096)
def _understand(header: str, vocabulary: Vocabulary) -> Meaning:
    known = _words(vocabulary)
    unit, words = _split_unit(header)
    meaning = _apply_rules(_concepts(words, known), unit, vocabulary)
    if meaning.use == "reading" and "%" in header:
        return Meaning("derived")
    if meaning.use in ("other", "outcome") and words and unit and unit.name == "t":
        # In "PPV T" the last letter is an axis, not tonnes.
        return _apply_rules(_concepts(tokens(header), known), None, vocabulary)
    return meaning


def telling_words(header: str) -> set[str]:
    """Its tokens, less those of its unit and those that never change a meaning."""
    known = _words(LOG)
    return {word for word in _split_unit(header)[1] if known.get(word) != {"filler"}}


def field_named(name: str, vocabulary: Vocabulary = LOG) -> Meaning | None:
    """The meaning of one of our own names, or of its twin in another unit, such as `charge_lb`."""
    fields = own_fields(vocabulary)
    if name in fields:
        return fields[name]
    for field in fields.values():
        if field.name and field.kept_in:
            stem = field.name.removesuffix(field.kept_in.name.lower().replace("/", "_"))
            unit = unit_spelled(tokens(name[len(stem) :])) if name.startswith(stem) else None
            if unit and unit.dimension == field.kept_in.dimension:
                return replace(field, unit=unit)
    return None


def _split_unit(header: str) -> tuple[Unit | None, list[str]]:
    """The header's unit and its other tokens. A unit in brackets comes first."""
    for bracket in reversed(list(_BRACKETED.finditer(header))):
        unit, rest = _find_unit(tokens(bracket[1]), bracketed=True)
        if unit and not {"10", "100", "1000"}.isdisjoint(rest):
            unit = _MULTIPLE
        if unit:
            return unit, tokens(header[: bracket.start()]) + rest + tokens(header[bracket.end() :])
    return _find_unit(tokens(header), bracketed=False)


def _find_unit(words: list[str], *, bracketed: bool) -> tuple[Unit | None, list[str]]:
    for length in range(min(_LONGEST_PHRASE, len(words)), 0, -1):
        for start in range(len(words) - length, -1, -1):
            end = start + length
            spelling = words[start:end]
            ends_header = start > 0 and end == len(words)
            if "".join(spelling) in _SHORT_UNITS and not (bracketed or ends_header):
                continue
            if spelling == ["t"] and not bracketed and len(words[start - 1]) == 1:
                continue  # "Q_t" is a total, not tonnes.
            if spelling == ["s"] and not bracketed and words[start - 1] not in ("time", "delay"):
                continue  # "B/S" is a burden over a spacing.
            if spelling in (["ms"], ["msec"]) and words[start - 1].isdigit():
                continue  # "Charge per 8 ms" is not measured in milliseconds.
            if unit := unit_spelled(spelling):
                return unit, words[:start] + words[end:]
    return None, words


def _concepts(words: list[str], known: _Words) -> frozenset[str]:
    found: set[str] = set()
    start = 0
    while start < len(words):
        ends = range(min(start + _LONGEST_PHRASE, len(words)), start, -1)
        phrases = ((end, "".join(words[start:end])) for end in ends)
        matches = ((end, known.get(text) or _singular(text, known)) for end, text in phrases)
        end, concepts = next((match for match in matches if match[1]), (start + 1, None))
        found |= concepts or _concepts_within(words[start], known)
        start = end
    return frozenset(found - {"filler"})


def _singular(word: str, known: _Words) -> set[str] | None:
    return known.get(word[:-1]) if len(word) > 3 and word.endswith("s") else None


def _concepts_within(token: str, known: _Words) -> set[str]:
    """For words run together, compounds and inflections."""
    parts = list(_known_parts(token, known))
    if "".join(parts) != token:
        parts = [part for part in parts if len(part) >= _SHORTEST_STEM or is_unspaced(part)]
    return {concept for part in parts for concept in known[part]} or {_UNKNOWN}


def _known_parts(token: str, known: _Words) -> Iterator[str]:
    shortest = 1 if is_unspaced(token) else 2
    start = 0
    while start < len(token):
        ends = range(min(start + _LONGEST_WORD, len(token)), start + shortest - 1, -1)
        part = next((token[start:end] for end in ends if token[start:end] in known), None)
        if part:
            yield part
        start += len(part) if part else 1


@lru_cache(maxsize=4096)
def _apply_rules(concepts: frozenset[str], unit: Unit | None, vocabulary: Vocabulary) -> Meaning:
    held = concepts | {f"[{unit.dimension}]", f"[{unit.name}]"} if unit else concepts
    for rule in _rules(vocabulary):
        kept_in = unit_named(rule["unit"]) if "unit" in rule else None
        if unit and kept_in and unit.dimension != kept_in.dimension:
            continue
        if not held.isdisjoint(rule.get("unless", ())):
            continue
        plain = any(concepts <= needed <= held for needed in rule["when"] + rule["only"])
        if plain or any(needed <= held for needed in rule["when"]):
            weak = rule.get("weak", False)
            return Meaning(rule["use"], rule.get("name"), unit, kept_in, weak, plain, concepts)
    return Meaning(unit=unit, concepts=concepts - {_UNKNOWN})


def _load(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath(name).read_text(encoding="utf-8"))


@cache
def _words(vocabulary: Vocabulary) -> _Words:
    """A rules file may give words a meaning of its own."""
    known: _Words = {}
    for table in (_load("words.toml"), _load(vocabulary.rules_file).get("words", {})):
        concepts: _Words = {}
        for concept, words in table.items():
            for word in words.split(","):
                concepts.setdefault(squash(word), set()).add(concept)
        known |= concepts
    return known


@cache
def _rules(vocabulary: Vocabulary) -> list[dict[str, Any]]:
    def sets(lines: list[str]) -> list[set[str]]:
        choices = (product(*(part.split("|") for part in line.split())) for line in lines)
        return [set(concepts) for choice in choices for concepts in choice]

    return [
        rule | {key: sets(rule.get(key, [])) for key in ("when", "only")}
        for rule in _load(vocabulary.rules_file)["rule"]
    ]


@cache
def own_fields(vocabulary: Vocabulary) -> dict[str, Meaning]:
    """Our own names, with their meanings."""
    fields = {}
    for rule in _rules(vocabulary):
        if rule.get("name") not in (None, "vector_sum", "component"):
            unit = unit_named(rule["unit"]) if "unit" in rule else None
            fields[rule["name"]] = Meaning(rule["use"], rule["name"], unit, unit, plain=True)
    return fields
