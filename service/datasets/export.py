"""Records as CSV that a spreadsheet opens safely."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy.orm import Session

from service.core.readings import ABOVE, BELOW
from service.datasets.lineage import Lineage, RecordFilter, StoredRecord, detail_names, load_records
from service.ingest.own_exports import BOOKKEEPING
from service.spreadsheet import BYTE_ORDER_MARK, csv_lines

_COLUMNS = (*BOOKKEEPING, "blast_id", "station", "date")
_READINGS = ("distance_m", "charge_kg", "ppv_mm_s")
_SIGNS = {BELOW: "<", ABOVE: ">"}
_ROWS_PER_CHUNK = 2000


def export_csv(session: Session, lineage: Lineage, wanted: RecordFilter) -> Iterator[str]:
    features = [feature["name"] for feature in lineage.dataset.features]
    details = detail_names(session, lineage)
    yield BYTE_ORDER_MARK + csv_lines([[*_COLUMNS, *_READINGS, *features, *details]])
    last = -1
    while records := load_records(session, lineage, last, _ROWS_PER_CHUNK):
        chosen = (record for record in records if wanted.takes(record))
        yield csv_lines([_cells(record, features, details) for record in chosen])
        last = records[-1].number


def _cells(record: StoredRecord, features: list[str], details: list[str]) -> list[Any]:
    values, flag = record.values, next(iter(record.flags), None)
    sign = _SIGNS.get(values.censoring) if values.ppv_mm_s is not None else None
    return [
        *(record.part, record.line, record.status, record.reason, flag, *values[:5]),
        f"{sign}{values.ppv_mm_s}" if sign else values.ppv_mm_s,
        *map(values.features.get, features),
        *map(values.details.get, details),
    ]
