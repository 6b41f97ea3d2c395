"""A dataset before it is stored: new, grown from its parent, or with rows excluded."""

from dataclasses import dataclass, field, replace

from service.core.base import Notice
from service.core.errors import Refusal
from service.datasets.lineage import Lineage, StoredRecord, excluded_because, listed_by_part
from service.datasets.schemas import ExclusionRequest
from service.db.base import JsonList
from service.db.datasets import PpvKind
from service.ingest.limits import check_shape
from service.ingest.text import list_lines, tidy
from service.registry.features import merge_features
from service.sites.completion import respell
from service.sites.uploads import Received


@dataclass(frozen=True, slots=True)
class Draft:
    site: str
    ppv_kind: PpvKind
    simulated: bool = False
    records: list[StoredRecord] = field(default_factory=list)
    """Its parent's, and then its own."""
    features: JsonList = field(default_factory=list)
    parent: Lineage | None = None
    received: Received | None = None
    """The upload that it adds."""
    exclusions: JsonList = field(default_factory=list)
    """Those that it adds."""

    @property
    def parts(self) -> JsonList:
        inherited = self.parent.parts if self.parent else []
        return [*inherited, self.received.part.model_dump()] if self.received else inherited

    @property
    def own_records(self) -> list[StoredRecord]:
        return self.records[-len(self.received.rows) :] if self.received else []


def start(site: str, received: Received, usual_kind: PpvKind = "component") -> Draft:
    # A component taken for a vector sum would understate; the reverse errs on the safe side.
    return add(Draft(site, received.ppv_kind or usual_kind, received.simulated), received)


def child_of(parent: Lineage, records: list[StoredRecord]) -> Draft:
    dataset = parent.dataset
    return Draft(
        dataset.site, dataset.ppv_kind, dataset.simulated, records, dataset.features, parent
    )


def add(draft: Draft, received: Received) -> Draft:
    if received.ppv_kind not in (None, draft.ppv_kind):
        raise Refusal(
            "mixed_ppv_kinds",
            f"The dataset's PPV is of kind `{draft.ppv_kind}` and these records' is "
            f"`{received.ppv_kind}`. Name the matching column in `columns`, or start anew.",
        )
    part, first = len(draft.parts) + 1, len(draft.records)
    features = merge_features(draft.features, received.features)
    check_shape(first + len(received.rows), len(features))
    stations = dict.fromkeys(filter(None, (record.values.station for record in draft.records)))
    rows, respelled = respell(received.rows, "station", stations)
    prefix = f"Part {part}: " if part > 1 else ""
    warnings = [
        Notice(code=warning.code, message=prefix + warning.message)
        for warning in received.warnings + respelled
    ]
    added = [StoredRecord(number, part, *row) for number, row in enumerate(rows, first)]
    received = replace(received, rows=rows, warnings=warnings, ppv_kind=draft.ppv_kind)
    return replace(draft, records=draft.records + added, features=features, received=received)


def exclude(draft: Draft, request: ExclusionRequest) -> Draft:
    reason = tidy(request.reason)
    places = {(record.part, record.line) for record in draft.records}
    named = _named_places(request, len(draft.parts), places)
    usable = [record for record in draft.records if record.reason is None]
    chosen = [
        record
        for record in usable
        if (record.part, record.line) in named or set(record.flags) & set(request.flags)
    ]
    if not 0 < len(chosen) < len(usable):
        raise Refusal(
            "invalid_exclusion",
            f"That would exclude {len(chosen):,} of the {len(usable):,} rows in use. It must be at "
            "least one, and not all.",
        )
    records = list(draft.records)
    for record in chosen:
        records[record.number] = record._replace(reason=excluded_because(reason))
    return replace(draft, records=records, exclusions=listed_by_part(chosen, reason=reason))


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
