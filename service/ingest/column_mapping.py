"""Deciding what each column is. Where the file does not say, the caller is asked."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from service.core.base import Notice
from service.core.errors import Refusal
from service.ingest.details import refuse_degrees
from service.ingest.headers import (
    VELOCITIES,
    Choice,
    Header,
    are_twins,
    choices,
    headers_called,
)
from service.ingest.schemas import Hints
from service.ingest.text import quote
from service.ingest.vocabulary import LOG, Meaning, Vocabulary, field_named, own_fields

INPUT_USES = ("design", "ground", "other")
_LONGEST_NAME = 60
_MOST_LISTED = 30

Fields = dict[str, Choice]


@dataclass(frozen=True, slots=True)
class Placement:
    fields: Fields
    """The vocabulary's fields that the table has, and the inputs that the caller has named."""
    others: list[Header]
    """The remaining columns. The `name` of their meaning is one that they may take."""
    warnings: list[Notice]


def place_columns(
    headers: list[Header], hints: Hints, vocabulary: Vocabulary = LOG, settled: Fields | None = None
) -> Placement:
    """`settled` are fields that the cells have decided. The caller's word still comes first."""
    fields = named_by_caller(headers, hints, vocabulary)
    fields = {n: c for n, c in (settled or {}).items() if _unplaced(c, fields) == [*c]} | fields
    warnings, questions = [], {}
    for name in (*vocabulary.required, *vocabulary.optional):
        if name in fields or _is_height_alone(name, fields):
            continue
        free = _unplaced(headers, fields)
        found = choices(free, name, hints.ppv_kind)
        if len(found) == 1 and not _may_be_total_charge(found[0][0], free):
            fields[name] = found[0]
            if name in vocabulary.required and _is_weak(found[0]):
                noun = vocabulary.required[name]
                message = f"Column {_labels(found[0])} was taken as the {noun}."
                warnings.append(_with_remedy("assumed_column", message, name))
        elif name in vocabulary.required:
            questions[name] = [header for choice in found for header in choice]
        elif found:
            message = f"{_labels([c[0] for c in found])} could each be `{name}`, so none is."
            warnings.append(_with_remedy("ambiguous_label", message, name))
    free = _unplaced(headers, fields)
    questions |= {name: [] for name in vocabulary.required if fields.get(name) == ()}
    in_degrees = [header for header in free if "degrees" in header.meaning.concepts]
    unplaced = not _is_placed("blast", fields)
    if in_degrees and unplaced and [] in (questions.get("distance_m"), questions.get("x_m")):
        raise refuse_degrees()
    if any(found or not _can_do_without(name, fields, free) for name, found in questions.items()):
        raise _ask(questions, fields, free, hints, vocabulary)
    if in_degrees:
        message = f"{refuse_degrees().message} {_labels(in_degrees)} gave no position."
        warnings.append(Notice(code="geographic_coordinates", message=message))
    others = [_left_over(header, fields, hints) for header in free]
    return Placement({name: c for name, c in fields.items() if c}, _unshared(others), warnings)


def _is_placed(end: str, fields: Fields) -> bool:
    return all(fields.get(f"{end}_{axis}_m") for axis in "xy")


def _is_height_alone(name: str, fields: Fields) -> bool:
    """An elevation with no easting and northing is no position. It stays an input."""
    return name.endswith("_z_m") and not _is_placed(name.partition("_")[0], fields)


def _can_do_without(name: str, fields: Fields, free: list[Header]) -> bool:
    """Whether a log can do without a column, and has none that may be it under an unknown name."""
    if name not in ("distance_m", "charge_kg") or not fields.get("ppv_mm_s"):
        return False
    has_station = bool(fields.get("station")) or _is_placed("station", fields)
    if name == "distance_m" and has_station and _is_placed("blast", fields):
        return True
    is_doubtful = name not in fields and any(
        _resembles(m, name) or (m.use in ("design", "other") and not (m.name or m.plain))
        for m in (header.meaning for header in free)
    )
    return bool(fields.get("blast_id")) and (has_station or name == "charge_kg") and not is_doubtful


def own_name(header: Header, taken: set[str]) -> str:
    """For an input that has no name of ours: its header, in lower case with underscores."""
    words = re.sub(r"\W+", "_", unicodedata.normalize("NFKC", header.label).lower())
    stem = name = words.strip("_")[:_LONGEST_NAME] or f"column_{header.index + 1}"
    count = 1
    while name in taken or field_named(name):
        count += 1
        name = f"{stem}_{count}"
    return name


def _labels(headers: Sequence[Header]) -> str:
    return ", ".join(quote(header.label) for header in headers[:_MOST_LISTED])


def _with_remedy(code: str, message: str, name: str) -> Notice:
    return Notice(code=code, message=f'{message} To choose, send `columns` as {{"{name}": …}}.')


def _unplaced(headers: Sequence[Header], fields: Fields) -> list[Header]:
    placed = {header.index for choice in fields.values() for header in choice}
    return [header for header in headers if header.index not in placed]


def _is_weak(choice: Choice) -> bool:
    return len(choice) == 1 and (choice[0].meaning.weak or choice[0].meaning.name == "component")


def _may_be_total_charge(header: Header, headers: list[Header]) -> bool:
    """A plain "Charge" beside a charge per hole, and no total, is as likely to be the total."""
    names = {other.meaning.name for other in headers}
    is_plain_charge = header.meaning.name == "charge_kg" and header.meaning.weak
    return is_plain_charge and "charge_per_hole_kg" in names and "total_charge_kg" not in names


def named_by_caller(headers: list[Header], hints: Hints, vocabulary: Vocabulary) -> Fields:
    fields: Fields = {}
    for key, value in hints.columns.items():
        field = field_named(key, vocabulary)
        if field is None or field.name is None:
            names = ", ".join(sorted(own_fields(vocabulary)))
            raise _invalid(f"{quote(key)} is not one of our names. They are {names}.")
        wanted = [value] if isinstance(value, str) else value or []
        counts = (1, 2, 3) if field.name == "ppv_mm_s" else (0, 1)
        if len(wanted) not in counts or field.name in fields:
            raise _invalid(f"give `{key}` one header. Only PPV takes a list, of its components.")
        fields[field.name] = tuple(_as_field(_find(headers, name), key, field) for name in wanted)
    uses = Counter(header.label for choice in fields.values() for header in choice)
    if twice := [label for label, count in uses.items() if count > 1]:
        raise _invalid(f"{quote(twice[0])} is given twice.")
    return fields


def _invalid(message: str) -> Refusal:
    return Refusal("invalid_columns", f"In `columns`, {message}")


def _find(headers: list[Header], name: str) -> Header:
    found = headers_called(headers, name)
    if len(found) != 1:
        raise _invalid(f"{quote(name)} must be one of the headers {_labels(found or headers)}.")
    return found[0]


def _as_field(header: Header, key: str, field: Meaning) -> Header:
    own = header.meaning
    if field.use in INPUT_USES and _is_outcome(own):
        raise _invalid(f"{quote(header.label)} is measured after the blast, so it is no input.")
    fits = own.unit and field.kept_in and own.unit.dimension == field.kept_in.dimension
    # Our usual name says nothing of the file's unit. A twin, such as distance_ft, does.
    unit = field.unit if key != field.name else own.unit if fits else None
    name = own.name if field.name == "ppv_mm_s" and own.name == "vector_sum" else field.name
    return replace(header, meaning=replace(field, name=name, unit=unit, concepts=own.concepts))


def _is_outcome(meaning: Meaning) -> bool:
    return meaning.use == "outcome" or meaning.name in VELOCITIES


def _ask(
    questions: dict[str, list[Header]],
    fields: Fields,
    free: list[Header],
    hints: Hints,
    vocabulary: Vocabulary,
) -> Refusal:
    sentences, nouns = [], vocabulary.required
    # The example repeats what is placed already, so that the caller sees and can correct it.
    placed = {n: c[0].label for n, c in fields.items() if n in nouns and len(c) == 1}
    given = {field.name for key in hints.columns if (field := field_named(key, vocabulary))}
    example = {name: placed[name] for name in placed if name not in given} | hints.columns
    for name, found in questions.items():
        if len(found) > 1:
            sentences.append(f"Columns {_labels(found)} could each be the {nouns[name]}.")
        else:
            found += [h for h in free if h not in found and _resembles(h.meaning, name)]
            candidates = f" Candidates: {_labels(found)}." if found else ""
            sentences.append(f"No column is clearly the {nouns[name]}.{candidates}")
        example[name] = found[0].label if found else "<header>"
    return Refusal(
        "columns_needed",
        f"{' '.join(sentences)} Send `columns` with the right headers, in the form "
        f"{json.dumps(example, ensure_ascii=False)}. Not placed: {_labels(free) or 'none'}.",
    )


def _resembles(meaning: Meaning, name: str) -> bool:
    if meaning.use in ("derived", "outcome") or "min" in meaning.concepts:
        return False
    if name == "ppv_mm_s":
        return meaning.name == "component"
    if name == "charge_kg":
        # A column in g is an acceleration far more often than a charge.
        units = (unit for unit in (meaning.unit, meaning.kept_in) if unit and unit.name != "g")
        return any(unit.dimension == "mass" for unit in units)
    dimension = "time" if name == "time_ms" else "length"
    return meaning.use == "other" and bool(meaning.unit and meaning.unit.dimension == dimension)


def _left_over(header: Header, fields: Fields, hints: Hints) -> Header:
    """What a column is once another has taken the field that it might have been."""
    meaning = header.meaning
    rivals = fields.get(meaning.name or "")
    if _is_outcome(meaning):
        meaning = Meaning("outcome", unit=meaning.unit)
    elif meaning.name not in fields and _is_height_alone(meaning.name or "", fields):
        meaning = Meaning("ground", unit=meaning.unit)
    elif meaning.use == "label" or rivals == ():
        meaning = Meaning("ignored")
    elif rivals and are_twins(meaning, rivals[0].meaning):
        meaning = Meaning("derived")
    elif rivals:
        # A second charge belongs to the design, unless it lost to the caller's choice.
        is_design = "charge" in meaning.concepts and meaning.name not in hints.columns
        meaning = Meaning("design" if is_design else "other", unit=meaning.unit)
    return replace(header, meaning=meaning)


def _unshared(headers: list[Header]) -> list[Header]:
    """One column at most goes by each of our names: the first written so, or a lone match."""
    owners = {}
    for name in {header.meaning.name for header in headers}:
        claims = [h for h in headers if h.meaning.name == name and h.meaning.plain]
        exact = [header for header in claims if header.is_our_name]
        if exact or len(claims) == 1:
            owners[name] = (exact or claims)[0]
    return [
        header
        if owners.get(header.meaning.name) is header
        else replace(header, meaning=replace(header.meaning, name=None))
        for header in headers
    ]
