"""A dataset before it is stored: new, grown from its parent, or with rows excluded."""

import unicodedata
from collections import Counter
from dataclasses import dataclass, field, fields, replace
from itertools import groupby, islice

from service.core.base import Notice
from service.core.errors import Refusal
from service.datasets.schemas import Exclusion, ExclusionRequest, Feature
from service.db.datasets import Flag, PpvKind
from service.ingest.limits import check_shape
from service.ingest.schemas import Entries, Intake, Part
from service.ingest.text import list_lines, quote, tidy

ENTRY_COLUMNS = [
    column.name for column in fields(Entries) if column.name not in ("features", "details")
]


@dataclass(frozen=True, slots=True)
class Draft:
    site: str
    ppv_kind: PpvKind
    entries: Entries = field(default_factory=Entries)
    features: list[Feature] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)
    exclusions: list[Exclusion] = field(default_factory=list)
    upload_warnings: list[Notice] = field(default_factory=list)
    parent_id: str | None = None
    simulated: bool = False


def start(site: str, intake: Intake) -> Draft:
    # A component taken for a vector sum would understate; the reverse errs on the safe side.
    return add(Draft(site, intake.ppv_kind or "component"), intake)


def add(draft: Draft, intake: Intake) -> Draft:
    if intake.ppv_kind not in (None, draft.ppv_kind):
        raise Refusal(
            "mixed_ppv_kinds",
            f"The dataset's PPV is of kind `{draft.ppv_kind}` and these records' is "
            f"`{intake.ppv_kind}`. Name the matching column in `columns`, or start a new dataset.",
        )
    if not any(reason is None for reason in intake.entries.reason):
        raise _nothing_usable(intake.entries)
    number = len(draft.parts) + 1
    features = _merge_features(draft.features, intake)
    check_shape(len(draft.entries.line) + len(intake.entries.line), len(features))
    added = replace(intake.entries, part=[number] * len(intake.entries.line))
    respelled = _respell(added.station, draft.entries.station)
    respelled += _respell(added.blast_id, draft.entries.blast_id)
    prefix = f"Part {number}: " if draft.parts else ""
    warnings = [
        Notice(code=w.code, message=prefix + w.message) for w in intake.warnings + respelled
    ]
    return replace(
        draft,
        entries=_concatenate(draft.entries, added, [feature.name for feature in features]),
        features=features,
        parts=[*draft.parts, intake.part],
        upload_warnings=draft.upload_warnings + warnings,
    )


def _respell(labels: list[str | None], earlier: list[str | None]) -> list[Notice]:
    """Make "School" and "school." one name, in place: the parent's spelling, or the commonest."""

    def key(label: str) -> str:
        return unicodedata.normalize("NFKC", label).casefold().rstrip(".")

    counts = Counter(labels)
    spellings: dict[str, str] = {}
    for label in filter(None, [*dict.fromkeys(earlier), *dict(counts.most_common())]):
        spellings.setdefault(key(label), label)
    changes = {old: new for old in filter(None, counts) if (new := spellings[key(old)]) != old}
    if not changes:
        return []
    labels[:] = [label and changes.get(label, label) for label in labels]
    shown = ", ".join(f"{quote(old)} as {quote(new)}" for old, new in islice(changes.items(), 10))
    return [
        Notice(
            code="names_merged",
            message=f"Names that differ only in form were read as one: {shown}.",
        )
    ]


def _nothing_usable(entries: Entries) -> Refusal:
    examples = zip(entries.line[:3], entries.reason, strict=False)
    reasons = " ".join(f"Line {line}: {reason}" for line, reason in examples)
    return Refusal("no_usable_rows", f"None of the {len(entries.line):,} rows is usable. {reasons}")


def _merge_features(known: list[Feature], intake: Intake) -> list[Feature]:
    features = {feature.name: feature for feature in known}
    for column in intake.part.columns:
        if column.name in intake.entries.features:
            earlier = features[column.name].headers if column.name in features else {}
            headers = earlier | {column.header: column.factor}
            described = {"name": column.name, "use": column.use, "headers": headers}
            features[column.name] = Feature.model_validate(described)
    return list(features.values())


def _concatenate(first: Entries, second: Entries, features: list[str]) -> Entries:
    def values(entries: Entries, name: str) -> list[float | None]:
        return entries.features.get(name) or [None] * len(entries.line)

    return Entries(
        **{name: getattr(first, name) + getattr(second, name) for name in ENTRY_COLUMNS},
        features={name: values(first, name) + values(second, name) for name in features},
    )


def exclude(draft: Draft, flags: list[Flag | None], request: ExclusionRequest) -> Draft:
    """`flags` are those that the parent's records carry."""
    entries, reason = draft.entries, tidy(request.reason)
    places = list(zip(entries.part, entries.line, strict=True))
    named = _named_places(request, len(draft.parts), set(places))
    rows = [
        row
        for row, (place, flag) in enumerate(zip(places, flags, strict=True))
        if entries.reason[row] is None and (place in named or flag in request.flags)
    ]
    usable = Counter(entries.reason)[None]
    if not 0 < len(rows) < usable:
        raise Refusal(
            "invalid_exclusion",
            f"That would exclude {len(rows):,} of the {usable:,} rows in use. It must be at least "
            "one, and not all.",
        )
    reasons, excluded = list(entries.reason), f"Excluded: {reason}"
    for row in rows:
        reasons[row] = excluded
    exclusions = [
        Exclusion(part=part, lines=[entries.line[row] for row in group], reason=reason)
        for part, group in groupby(rows, entries.part.__getitem__)
    ]
    return replace(
        draft, entries=replace(entries, reason=reasons), exclusions=draft.exclusions + exclusions
    )


def _named_places(
    request: ExclusionRequest, parts: int, places: set[tuple[int, int]]
) -> set[tuple[int, int]]:
    if request.lines and request.part is None and parts > 1:
        raise Refusal(
            "part_needed", f"The dataset joins {parts} uploads. Send `part` to say whose lines."
        )
    part = 1 if request.part is None else request.part
    named = {(part, line) for line in request.lines}
    if unknown := sorted(line for _, line in named - places):
        raise Refusal("unknown_lines", f"Part {part} has no record on {list_lines(unknown, 20)}.")
    return named
