"""Deciding what each column is. Where the file does not say, the caller is asked."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from service.core.base import Notice
from service.core.errors import Refusal
from service.ingest.headers import (
    READINGS,
    Choice,
    Header,
    are_twins,
    choices,
    headers_called,
)
from service.ingest.schemas import Hints
from service.ingest.text import quote
from service.ingest.vocabulary import Meaning, field_named, field_names

LABELS = ("blast_id", "station", "date", "trigger_mm_s")
INPUT_USES = ("design", "ground", "other")
NOUNS = {"distance_m": "distance", "charge_kg": "charge per delay", "ppv_mm_s": "PPV"}
_LONGEST_NAME = 60
_MOST_LISTED = 30


@dataclass(frozen=True, slots=True)
class Placement:
    fields: dict[str, Choice]
    """The readings, the labels, and the inputs that the caller has named."""
    others: list[Header]
    """The remaining columns. The `name` of their meaning is one that they may take."""
    warnings: list[Notice]


def place_columns(headers: list[Header], hints: Hints) -> Placement:
    fields = _named_by_caller(headers, hints)
    warnings, questions = [], {}
    for name in (*READINGS, *LABELS):
        if name in fields:
            continue
        free = _unplaced(headers, fields)
        found = choices(free, name, hints.ppv_kind)
        if len(found) == 1 and not _may_be_total_charge(found[0][0], free):
            fields[name] = found[0]
            if name in READINGS and _is_weak(found[0]):
                message = f"Column {_labels(found[0])} was taken as the {NOUNS[name]}."
                warnings.append(_with_remedy("assumed_column", message, name))
        elif name in READINGS:
            questions[name] = [header for choice in found for header in choice]
        elif found:
            message = f"{_labels([c[0] for c in found])} could each be `{name}`, so none is."
            warnings.append(_with_remedy("ambiguous_label", message, name))
    if questions:
        raise _ask(questions, fields, _unplaced(headers, fields), hints)
    others = [_left_over(header, fields, hints) for header in _unplaced(headers, fields)]
    return Placement({name: c for name, c in fields.items() if c}, _unshared(others), warnings)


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


def _unplaced(headers: list[Header], fields: dict[str, Choice]) -> list[Header]:
    placed = {header.index for choice in fields.values() for header in choice}
    return [header for header in headers if header.index not in placed]


def _is_weak(choice: Choice) -> bool:
    return len(choice) == 1 and (choice[0].meaning.weak or choice[0].meaning.name == "component")


def _may_be_total_charge(header: Header, headers: list[Header]) -> bool:
    """A plain "Charge" beside a charge per hole, and no total, is as likely to be the total."""
    names = {other.meaning.name for other in headers}
    is_plain_charge = header.meaning.name == "charge_kg" and header.meaning.weak
    return is_plain_charge and "charge_per_hole_kg" in names and "total_charge_kg" not in names


def _named_by_caller(headers: list[Header], hints: Hints) -> dict[str, Choice]:
    fields: dict[str, Choice] = {}
    for key, value in hints.columns.items():
        field = field_named(key)
        if field is None or field.name is None:
            names = ", ".join(field_names())
            raise _invalid(f"{quote(key)} is not one of our names. They are {names}.")
        wanted = [value] if isinstance(value, str) else value or []
        counts = {"ppv_mm_s": (1, 2, 3)}.get(field.name, (1,) if field.name in READINGS else (0, 1))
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
    return meaning.use == "outcome" or meaning.name in ("ppv_mm_s", "vector_sum", "component")


def _ask(
    questions: dict[str, list[Header]], fields: dict[str, Choice], free: list[Header], hints: Hints
) -> Refusal:
    sentences = []
    # The example repeats what is placed already, so that the caller sees and can correct it.
    placed = {n: c[0].label for n, c in fields.items() if n in READINGS and len(c) == 1}
    given = {field.name for key in hints.columns if (field := field_named(key))}
    example = {name: placed[name] for name in placed if name not in given} | hints.columns
    for name, found in questions.items():
        if len(found) > 1:
            sentences.append(f"Columns {_labels(found)} could each be the {NOUNS[name]}.")
        else:
            found += [h for h in free if h not in found and _resembles(h.meaning, name)]
            candidates = f" Candidates: {_labels(found)}." if found else ""
            sentences.append(f"No column is clearly the {NOUNS[name]}.{candidates}")
        example[name] = found[0].label if found else "<header>"
    return Refusal(
        "columns_needed",
        f"{' '.join(sentences)} Send `columns` with the right headers, in the form "
        f"{json.dumps(example, ensure_ascii=False)}. Not placed: {_labels(free) or 'none'}.",
    )


def _resembles(meaning: Meaning, name: str) -> bool:
    if meaning.use == "derived":
        return False
    if name == "ppv_mm_s":
        return meaning.name == "component"
    if name == "charge_kg":
        return any(u and u.dimension == "mass" for u in (meaning.unit, meaning.kept_in))
    return (
        meaning.use == "other" and meaning.unit is not None and meaning.unit.dimension == "length"
    )


def _left_over(header: Header, fields: dict[str, Choice], hints: Hints) -> Header:
    """What a column is once another has taken the field that it might have been."""
    meaning = header.meaning
    rivals = fields.get(meaning.name or "")
    if _is_outcome(meaning):
        meaning = Meaning("outcome", unit=meaning.unit)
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
