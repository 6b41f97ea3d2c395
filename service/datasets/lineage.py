"""Read a whole dataset back from what it, its ancestors and its site's log hold."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

import sqlalchemy as sa
from pydantic_core import from_json
from sqlalchemy.orm import Session, aliased

from service.core.readings import Readings, number_labels
from service.core.training.report import HeldOut
from service.core.training.train import train_site_law
from service.db.base import JsonList
from service.db.datasets import DatasetRow, Flag, RecordRow, RowStatus
from service.db.log import ReadingRow
from service.db.registry import ModelRow
from service.errors import NotFound
from service.ingest.schemas import Details
from service.registry.operations import load_held_out
from service.sites import log
from service.sites.stations import station_positions
from service.sites.values import ReadingValues, as_readings, known, order_times, row_status


class StoredRecord(NamedTuple):
    """A row of a dataset. One with a `reason` is rejected."""

    number: int
    part: int
    line: int
    reason: str | None
    values: ReadingValues
    blast: int | None = None
    flags: Sequence[Flag] = ()

    @property
    def status(self) -> RowStatus:
        return "rejected" if self.reason else row_status(self.values)


@dataclass(frozen=True, slots=True)
class RecordFilter:
    statuses: Sequence[RowStatus] | None = None
    flag: Flag | None = None

    def takes(self, record: StoredRecord) -> bool:
        has_status = not self.statuses or record.status in self.statuses
        return has_status and (self.flag is None or self.flag in record.flags)


@dataclass(frozen=True)
class Lineage:
    dataset: DatasetRow
    ids: list[str]
    """The datasets that hold its records, oldest first."""
    parts: JsonList
    exclusions: JsonList
    inherited_warnings: JsonList

    @cached_property
    def excluded(self) -> dict[int, str]:
        """The reason, by the record's number."""
        return {
            number: excluded_because(exclusion["reason"])
            for exclusion in self.exclusions
            for number in exclusion["numbers"]
        }

    @cached_property
    def flags(self) -> dict[int, list[Flag]]:
        flags = defaultdict(list)
        for suspects in self.dataset.suspects:
            for number in suspects["numbers"]:
                flags[number].append(suspects["flag"])
        return dict(flags)


def listed_by_part(records: Iterable[StoredRecord], **about: str) -> JsonList:
    """Records as a dataset lists them. A line may hold several, so their numbers are kept too."""
    listed = []
    for part, group in groupby(sorted(records), lambda record: record.part):
        numbers, _, lines, *_ = zip(*group, strict=True)
        listed.append(
            {"part": part, "lines": sorted(set(lines)), "numbers": list(numbers), **about}
        )
    return listed


def excluded_because(reason: str) -> str:
    return f"Excluded: {reason}"


def load_lineage(session: Session, dataset: DatasetRow) -> Lineage:
    ancestors = _ancestors(session, dataset) if dataset.parent_id and dataset.format > 1 else []
    members = [*ancestors, dataset]
    return Lineage(
        dataset,
        [member.id for member in members],
        [part for member in members for part in member.parts],
        [exclusion for member in members for exclusion in member.exclusions],
        [warning for member in ancestors for warning in member.upload_warnings],
    )


def _ancestors(session: Session, dataset: DatasetRow) -> list[Any]:
    """Oldest first, back to the first that holds everything itself."""
    chain = sa.select(
        DatasetRow.id, DatasetRow.parent_id, DatasetRow.format, sa.literal(0).label("depth")
    )
    found = chain.filter_by(id=dataset.parent_id).cte(recursive=True)
    parent = aliased(DatasetRow)
    older = sa.select(parent.id, parent.parent_id, parent.format, found.c.depth + 1)
    found = found.union_all(older.where(parent.id == found.c.parent_id, found.c.format > 1))
    own = sa.select(
        DatasetRow.id, DatasetRow.parts, DatasetRow.exclusions, DatasetRow.upload_warnings
    )
    return list(
        session.execute(own.join(found, found.c.id == DatasetRow.id).order_by(found.c.depth.desc()))
    )


def load_records(
    session: Session, lineage: Lineage, after: int = -1, limit: int | None = None
) -> list[StoredRecord]:
    """In the order in which they came. A snapshot gives each reading's id as its line."""
    dataset = lineage.dataset
    if dataset.kind == "snapshot":
        found = log.load_by_id(session, dataset.site, dataset.log_position or 0, after, limit)
        return [StoredRecord(reading, 1, reading, None, values) for reading, values in found]
    return _load_uploaded(session, lineage, after, limit)


def _load_uploaded(
    session: Session, lineage: Lineage, after: int, limit: int | None
) -> list[StoredRecord]:
    plain = ("number", "part", "line", "reason", "blast", *ReadingValues._fields[:-2])
    # Pydantic reads JSON several times faster than the columns' own type would.
    as_text = (sa.cast(column, sa.Text) for column in (RecordRow.features, RecordRow.details))
    selected = sa.select(*(getattr(RecordRow, name) for name in plain), *as_text)
    chosen = selected.where(RecordRow.dataset_id.in_(lineage.ids), RecordRow.number > after)
    if limit:
        # Numbers have no gaps, and a range spares the database a sort of all that follow.
        chosen = chosen.where(RecordRow.number <= after + limit)
    names = [feature["name"] for feature in lineage.dataset.features]
    excluded, flags, records = lineage.excluded, lineage.flags, []
    rows = session.connection().execute(chosen.order_by(RecordRow.number))
    for number, part, line, reason, blast, *cells, features, details in rows:
        inputs = known(names, from_json(features)) if names else {}
        values = ReadingValues._make((*cells, inputs, from_json(details) if details else {}))
        reason = reason or excluded.get(number)
        blast = None if reason else blast
        records.append(
            StoredRecord(number, part, line, reason, values, blast, flags.get(number, ()))
        )
    return records


def count_rejections(session: Session, lineage: Lineage) -> Counter[str]:
    """How many records were rejected for each reason."""
    rejected = RecordRow.dataset_id.in_(lineage.ids), RecordRow.reason.is_not(None)
    reasons = session.scalars(sa.select(RecordRow.reason).where(*rejected))
    return Counter(sorted([*filter(None, reasons), *lineage.excluded.values()]))


def detail_names(session: Session, lineage: Lineage) -> list[str]:
    """The further columns that any of the records has."""
    dataset = lineage.dataset
    if dataset.kind == "snapshot":
        stored = sa.select(ReadingRow.details).filter_by(site=dataset.site)
    else:
        stored = sa.select(RecordRow.details).where(RecordRow.dataset_id.in_(lineage.ids))
    present = {name for details in session.scalars(stored) for name in details or ()}
    return [name for name in Details.__annotations__ if name in present]


def in_order_of_time(records: Sequence[StoredRecord]) -> list[StoredRecord]:
    times = order_times(record.values for record in records)
    return [records[index] for index in sorted(range(len(records)), key=times.__getitem__)]


def load_measured(session: Session, dataset_id: str) -> tuple[list[ReadingValues], Readings]:
    """The used and censored records with every input, both one by one and as arrays."""
    if (dataset := session.get(DatasetRow, dataset_id)) is None:
        raise NotFound("dataset", dataset_id)
    if dataset.kind == "snapshot":
        if not (values := log.load_values(session, dataset.site, dataset.log_position or 0)):
            raise NotFound("dataset", dataset_id)
        return values, log.readings_of(session, dataset.site, values, dataset.features)
    records = load_records(session, load_lineage(session, dataset))
    records = [record for record in records if record.reason is None]
    records = in_order_of_time(records) if dataset.format > 1 else records
    values = [record.values for record in records]
    blasts = number_labels(record.blast for record in records)
    names = [feature["name"] for feature in dataset.features]
    return values, as_readings(values, blasts, names, station_positions(session, dataset.site))


def load_readings(session: Session, dataset_id: str) -> Readings:
    return load_measured(session, dataset_id)[1]


def held_out_of(session: Session, model: ModelRow, readings: Readings) -> HeldOut | None:
    """`readings` are those of the model's dataset. A site law's are worked out again."""
    stored = load_held_out(session, model.id)
    return stored if stored or model.job_id else train_site_law(readings).held_out
