"""Datasets to and from their tables."""

from collections.abc import Iterable, Sequence
from itertools import islice, repeat
from typing import Any

import numpy as np
import sqlalchemy as sa
from pydantic_core import from_json, to_json
from sqlalchemy.orm import Session

from service.core.base import Notice, Record
from service.core.readings import NO_STATION, Inputs, Readings
from service.datasets.drafts import ENTRY_COLUMNS, Draft
from service.datasets.review import Review, record_columns
from service.datasets.schemas import Exclusion, Feature, SiteLaw
from service.db.base import JsonList, new_id
from service.db.database import Database
from service.db.datasets import DatasetRow, FileRow, Flag, RecordRow
from service.errors import NotFound
from service.ingest.schemas import Entries, Part
from service.registry.operations import ensure_site, store_model

_ROWS_PER_INSERT = 2000


def dataset_row(draft: Draft, found: Review) -> DatasetRow:
    law = found.law and found.law.report.law
    usbm = law and SiteLaw(model_id=None, k=law.k, b=law.b, r2_log=law.r2_log).model_dump()
    return DatasetRow(
        id=new_id(),
        site=draft.site,
        parent_id=draft.parent_id,
        ppv_kind=draft.ppv_kind,
        simulated=draft.simulated,
        rows=found.rows.model_dump(),
        blasts=len(set(found.blasts.values())),
        usbm=usbm,
        features=_dump(draft.features),
        parts=_dump(draft.parts),
        exclusions=_dump(draft.exclusions),
        rejected=_dump(found.rejected),
        suspects=_dump(found.suspects),
        warnings=_dump(found.warnings),
        upload_warnings=_dump(draft.upload_warnings),
    )


def _dump(records: Sequence[Record]) -> JsonList:
    return [record.model_dump() for record in records]


def store(database: Database, draft: Draft, found: Review, file: bytes | None = None) -> DatasetRow:
    """The dataset, its records, its file and its site law, all or none."""
    dataset = dataset_row(draft, found)
    with database.write() as session:
        ensure_site(session, draft.site)
        if draft.parent_id:
            _hold_parent(session, draft.parent_id)
        session.add(dataset)
        session.flush()
        _insert_records(session.connection(), dataset.id, record_columns(draft, found))
        if file:
            session.add(FileRow(dataset_id=dataset.id, content=file))
        if found.law and dataset.usbm:
            model = store_model(session, site=draft.site, dataset_id=dataset.id, trained=found.law)
            dataset.usbm = dataset.usbm | {"model_id": model.id}
    return dataset


def _insert_records(
    connection: sa.Connection, dataset_id: str, columns: dict[str, Iterable[Any]]
) -> None:
    """Straight to the driver: SQLAlchemy's work on each value would triple the time in the lock."""
    columns = columns | {
        "date": (day and day.isoformat() for day in columns["date"]),
        "features": (to_json(values).decode() for values in columns["features"]),
        "dataset_id": repeat(dataset_id),
    }
    marks = ["?" if connection.dialect.paramstyle == "qmark" else "%s"] * len(columns)
    insert = f"INSERT INTO records ({', '.join(columns)}) VALUES ({', '.join(marks)})"
    records = zip(*columns.values(), strict=False)
    while batch := list(islice(records, _ROWS_PER_INSERT)):
        connection.exec_driver_sql(insert, batch)


def _hold_parent(session: Session, parent_id: str) -> None:
    """It may have been deleted while its child was being prepared."""
    parent = sa.select(DatasetRow.id).filter_by(id=parent_id).with_for_update(read=True)
    if session.scalar(parent) is None:
        raise NotFound("dataset", parent_id)


def load_child_draft(session: Session, parent: DatasetRow) -> tuple[Draft, list[Flag | None]]:
    """A draft that holds all that the parent does, and the flags of the parent's records."""
    features = [Feature.model_validate(feature) for feature in parent.features]
    columns = _load_columns(session, parent.id, [*ENTRY_COLUMNS, "flag", "features"])
    flags, values = columns.pop("flag"), zip(*columns.pop("features"), strict=True)
    by_name = {feature.name: list(column) for feature, column in zip(features, values, strict=True)}
    draft = Draft(
        site=parent.site,
        ppv_kind=parent.ppv_kind,
        entries=Entries(**columns, features=by_name, details={}),
        features=features,
        parts=[Part.model_validate(part) for part in parent.parts],
        exclusions=[Exclusion.model_validate(exclusion) for exclusion in parent.exclusions],
        upload_warnings=[Notice.model_validate(warning) for warning in parent.upload_warnings],
        parent_id=parent.id,
        simulated=parent.simulated,
    )
    return draft, flags


def load_readings(session: Session, dataset_id: str) -> Readings:
    """The used and censored records, with every input that the dataset has."""
    names = ["distance_m", "charge_kg", "ppv_mm_s", "censoring", "blast", "station", "features"]
    columns = _load_columns(session, dataset_id, names, RecordRow.status != "rejected")
    features = session.scalars(sa.select(DatasetRow.features).filter_by(id=dataset_id)).one()
    values = np.array(columns["features"], dtype=np.float64).T.copy()
    inputs = Inputs(
        np.array(columns["distance_m"]),
        np.array(columns["charge_kg"]),
        np.array([name or NO_STATION for name in columns["station"]], dtype=object),
        {feature["name"]: column for feature, column in zip(features, values, strict=True)},
    )
    censoring, blast = (np.array(columns[name], dtype=np.intp) for name in ("censoring", "blast"))
    return Readings(inputs, np.array(columns["ppv_mm_s"]), censoring, blast)


def _load_columns(
    session: Session, dataset_id: str, names: list[str], *conditions: sa.ColumnElement[bool]
) -> dict[str, list[Any]]:
    # Pydantic reads the features several times faster than the column's own type would.
    as_text = {"features": sa.cast(RecordRow.features, sa.Text)}
    selected = sa.select(*(as_text.get(name, getattr(RecordRow, name)) for name in names))
    statement = selected.where(RecordRow.dataset_id == dataset_id, *conditions)
    rows = session.connection().execute(statement.order_by(RecordRow.number)).all()
    if not rows:
        raise NotFound("dataset", dataset_id)
    columns = zip(names, zip(*rows, strict=True), strict=True)
    return {
        name: list(map(from_json, cells) if name in as_text else cells) for name, cells in columns
    }
