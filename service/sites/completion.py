"""Complete an upload's rows from what their site knows, or reject them with the reason."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import islice
from typing import Any

from sqlalchemy.orm import Session

from service.core.base import Notice
from service.db.log import FITTED, ReadingRow
from service.ingest.text import fold_name, quote
from service.sites.censored_levels import fill_censored_levels
from service.sites.joining import join_rows
from service.sites.log import CURRENT, find_entries
from service.sites.matching import name_key
from service.sites.stations import spellings
from service.sites.values import ReadingValues, Row

_MISSING = {
    "distance_m": "The distance is missing, and no positions or stored blast give it.",
    "charge_kg": "The charge is missing, and no stored blast gives it.",
    "ppv_mm_s": "The reading is censored at an unknown level. Send `trigger_mm_s`.",
}


def complete_rows(
    session: Session, site: str, rows: Sequence[Row]
) -> tuple[list[Row], list[Notice]]:
    rows, warnings = respell(rows, "station", spellings(session, site).values())
    rows, merged_blasts = respell(rows, "blast_id", ())
    rows, assumed = fill_censored_levels(session, site, rows)
    rows = join_rows(session, site, rows)
    if any(row.reason is None and None in row.values[3:6] for row in rows):
        complete = _Completer(session, site).complete
        rows = [row if row.reason else complete(row) for row in rows]
    return rows, warnings + merged_blasts + assumed


def respell(
    rows: Sequence[Row], label: str, earlier: Iterable[str]
) -> tuple[list[Row], list[Notice]]:
    """Make "School" and "school." one name: the earlier spelling, or else the commonest."""
    counts = Counter(filter(None, (getattr(row.values, label) for row in rows)))
    chosen: dict[str, str] = {}
    for name in [*earlier, *dict(counts.most_common())] if counts else ():
        chosen.setdefault(fold_name(name), name)
    changes = {old: new for old in counts if (new := chosen[fold_name(old)]) != old}
    if not changes:
        return list(rows), []

    def respelled(row: Row) -> Row:
        name = getattr(row.values, label)
        changed: dict[str, Any] = {label: changes.get(name, name)}
        return row._replace(values=row.values._replace(**changed))

    shown = ", ".join(f"{quote(old)} as {quote(new)}" for old, new in islice(changes.items(), 10))
    message = f"Names that differ only in form were read as one: {shown}."
    return list(map(respelled, rows)), [Notice(code="names_merged", message=message)]


class _Completer:
    """Asks the database for each thing once, and only when a row needs it."""

    def __init__(self, session: Session, site: str) -> None:
        self._session, self._site = session, site
        self._of_blast = cache(self._load_blast)

    def complete(self, row: Row) -> Row:
        values = row.values
        values = values._replace(charge_kg=values.charge_kg or self._charge_kg(values))
        lacking = (reason for name, reason in _MISSING.items() if getattr(values, name) is None)
        return Row(row.line, next(lacking, None), values)

    def _charge_kg(self, values: ReadingValues) -> float | None:
        """That of the blast's other readings, if they agree on it."""
        others = self._of_blast(name_key(values.blast_id)) if values.blast_id else []
        charges = {
            o.charge_kg for o in others if values.date is None or o.date in (None, values.date)
        }
        return charges.pop() if len(charges) == 1 else None

    def _load_blast(self, key: str | None) -> list[ReadingValues]:
        conditions = CURRENT, ReadingRow.status.in_(FITTED), ReadingRow.blast_key == key
        return [entry.values for entry in find_entries(self._session, self._site, *conditions)]
