"""Records as CSV that a spreadsheet opens safely."""

import csv
import io
from collections.abc import Iterator
from typing import Any

from sqlalchemy.orm import Session

from service.core.readings import ABOVE, BELOW
from service.datasets.lineage import Lineage, RecordFilter, StoredRecord, detail_names, load_records
from service.ingest.own_exports import BOOKKEEPING

_COLUMNS = (*BOOKKEEPING, "blast_id", "station", "date")
_READINGS = ("distance_m", "charge_kg", "ppv_mm_s")
_SIGNS = {BELOW: "<", ABOVE: ">"}
_FORMULA_STARTS = tuple("=+-@＝＋－＠")
_ROWS_PER_CHUNK = 2000


def export_csv(session: Session, lineage: Lineage, wanted: RecordFilter) -> Iterator[str]:
    features = [feature["name"] for feature in lineage.dataset.features]
    details = detail_names(session, lineage)
    # The byte-order mark tells Excel that this is UTF-8.
    yield "\ufeff" + _lines([[*_COLUMNS, *_READINGS, *features, *details]])
    last = -1
    while records := load_records(session, lineage, last, _ROWS_PER_CHUNK):
        chosen = (record for record in records if wanted.takes(record))
        yield _lines([_cells(record, features, details) for record in chosen])
        last = records[-1].number


def _cells(record: StoredRecord, features: list[str], details: list[str]) -> list[Any]:
    values, flag = record.values, next(iter(record.flags), None)
    sign = _SIGNS.get(values.censoring) if values.ppv_mm_s is not None else None
    cells = [
        *(record.part, record.line, record.status, record.reason, flag, *values[:5]),
        f"{sign}{values.ppv_mm_s}" if sign else values.ppv_mm_s,
        *map(values.features.get, features),
        *map(values.details.get, details),
    ]
    return list(map(_as_text_only, cells))


def _as_text_only(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def _lines(rows: list[list[Any]]) -> str:
    text = io.StringIO()
    # Quotes also keep a spreadsheet that splits at semicolons from finding a formula after one.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    return text.getvalue()
