"""Records as CSV that a spreadsheet opens safely."""

import csv
import io
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from service.core.readings import ABOVE, BELOW
from service.db.database import Database
from service.db.datasets import DatasetRow, RecordRow

_COLUMNS = ("part", "line", "status", "reason", "flag", "blast_id", "station", "date")
_READINGS = ("distance_m", "charge_kg", "ppv_mm_s")
_SIGNS = {BELOW: "<", ABOVE: ">"}
_FORMULA_STARTS = tuple("=+-@＝＋－＠")
_ROWS_PER_CHUNK = 2000


def export_csv(
    database: Database, dataset: DatasetRow, chosen: sa.ColumnElement[bool]
) -> Iterator[str]:
    """In chunks, each from a session of its own, so that a slow client holds no connection."""
    features = [feature["name"] for feature in dataset.features]
    # The byte-order mark tells Excel that this is UTF-8.
    yield "\ufeff" + _lines([[*_COLUMNS, *_READINGS, *features]])
    names = ("number", "censoring", "features", *_COLUMNS, *_READINGS)
    selected = sa.select(*(getattr(RecordRow, name) for name in names))
    statement = selected.where(chosen).order_by(RecordRow.number).limit(_ROWS_PER_CHUNK)
    last = -1
    while True:
        with database.read() as session:
            records = session.execute(statement.where(RecordRow.number > last)).all()
        if not records:
            return
        yield _lines([_cells(*record[1:]) for record in records])
        last = records[-1].number


def _cells(censoring: int, features: list[float | None], *values: Any) -> list[Any]:
    *cells, ppv = map(_as_text_only, values)
    is_censored = ppv is not None and censoring in _SIGNS
    return [*cells, f"{_SIGNS[censoring]}{ppv}" if is_censored else ppv, *features]


def _as_text_only(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def _lines(rows: list[list[Any]]) -> str:
    text = io.StringIO()
    # Quotes also keep a spreadsheet that splits at semicolons from finding a formula after one.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    return text.getvalue()
