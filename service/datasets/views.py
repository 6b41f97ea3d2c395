"""Stored rows as replies."""

from collections.abc import Mapping, Sequence
from typing import Any

from service.core.readings import ABOVE, BELOW
from service.datasets.schemas import BlastRecord, Dataset, DatasetSummary, DryRun
from service.db.datasets import DatasetRow

_CENSORING = {BELOW: "below", ABOVE: "above"}


def summarise(dataset: DatasetRow) -> DatasetSummary:
    return DatasetSummary.model_validate(dataset, from_attributes=True)


def describe(dataset: DatasetRow) -> Dataset:
    return Dataset.model_validate(_fields(dataset, list(Dataset.model_fields)))


def describe_dry_run(dataset: DatasetRow, records: Sequence[Mapping[str, Any]]) -> DryRun:
    fields = _fields(dataset, [name for name in DryRun.model_fields if name != "records"])
    return DryRun(**fields, records=[describe_record(dataset, record) for record in records])


def describe_record(dataset: DatasetRow, record: Mapping[str, Any]) -> BlastRecord:
    names = (feature["name"] for feature in dataset.features)
    shown = {
        "censoring": _CENSORING.get(record["censoring"]),
        "features": dict(zip(names, record["features"], strict=True)),
    }
    return BlastRecord.model_validate({n: record[n] for n in BlastRecord.model_fields} | shown)


def _fields(dataset: DatasetRow, names: list[str]) -> dict[str, Any]:
    headers: dict[str, list[str]] = {}
    for column in dataset.parts[-1]["columns"]:
        if column["name"]:
            headers.setdefault(column["name"], []).append(column["header"])
    columns = {name: found[0] if len(found) == 1 else found for name, found in headers.items()}
    return {name: columns if name == "columns" else getattr(dataset, name) for name in names}
