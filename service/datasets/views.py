"""Stored rows as replies."""

from collections.abc import Sequence
from typing import Any

from service.datasets.lineage import Lineage, StoredRecord
from service.datasets.schemas import BlastRecord, Dataset, DatasetSummary, DryRun
from service.db.datasets import DatasetRow
from service.sites.values import CENSORING_NAMES

_MOST_SUSPECTS_SHOWN = 1000


def summarise(dataset: DatasetRow) -> DatasetSummary:
    return DatasetSummary.model_validate(dataset, from_attributes=True)


def describe(lineage: Lineage) -> Dataset:
    return Dataset.model_validate(_fields(lineage, list(Dataset.model_fields)))


def describe_dry_run(lineage: Lineage, records: Sequence[StoredRecord]) -> DryRun:
    fields = _fields(lineage, [name for name in DryRun.model_fields if name != "records"])
    shown = [record._replace(flags=lineage.flags.get(record.number, ())) for record in records]
    return DryRun(**fields, records=[describe_record(lineage.dataset, record) for record in shown])


def describe_record(dataset: DatasetRow, record: StoredRecord) -> BlastRecord:
    values = record.values
    shown = {
        **{name: getattr(record, name) for name in ("part", "line", "status", "reason", "blast")},
        "flag": next(iter(record.flags), None),
        "flags": record.flags,
        "censoring": CENSORING_NAMES.get(values.censoring),
        "features": {each["name"]: values.features.get(each["name"]) for each in dataset.features},
    }
    return BlastRecord.model_validate(values._asdict() | shown)


def _fields(lineage: Lineage, names: list[str]) -> dict[str, Any]:
    dataset = lineage.dataset
    headers: dict[str, list[str]] = {}
    for column in lineage.parts[-1]["columns"] if lineage.parts else ():
        if column["name"]:
            headers.setdefault(column["name"], []).append(column["header"])
    whole = {
        "columns": {
            name: found[0] if len(found) == 1 else found for name, found in headers.items()
        },
        "parts": lineage.parts,
        "exclusions": [_shown(exclusion) for exclusion in lineage.exclusions],
        "warnings": dataset.warnings + lineage.inherited_warnings,
        "suspects": [_shown(suspects, _MOST_SUSPECTS_SHOWN) for suspects in dataset.suspects],
    }
    return {name: whole[name] if name in whole else getattr(dataset, name) for name in names}


def _shown(listed: dict[str, Any], most: int | None = None) -> dict[str, Any]:
    return {k: v for k, v in listed.items() if k != "numbers"} | {"lines": listed["lines"][:most]}
