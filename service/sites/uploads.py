"""Read an upload for a site, which remembers what it was told about its earlier files."""

from dataclasses import dataclass, replace
from typing import Any

from service.core.base import Notice
from service.core.errors import Refusal
from service.db.base import JsonList, JsonObject
from service.db.database import Database
from service.db.datasets import PpvKind
from service.db.registry import SiteRow
from service.errors import TooLarge
from service.ingest.schemas import Hints, Intake, Part
from service.ingest.uploads import Upload, UploadedFile, read_upload
from service.sites.completion import complete_rows
from service.sites.values import Row, rows_of

_MOST_LAYOUTS = 5


@dataclass(frozen=True, slots=True)
class Received:
    """An upload, read and completed."""

    rows: list[Row]
    part: Part
    features: JsonList
    """As a dataset lists them."""
    ppv_kind: PpvKind | None
    warnings: list[Notice]
    layout: JsonObject | None = None
    """What to remember about the file."""
    simulated: bool = False


def receive(database: Database, site: str, upload: Upload) -> Received:
    with database.read() as session:
        known = session.get(SiteRow, site)
    intake, layout = _read(upload, known.file_layouts if known else [])
    received = as_received(intake)
    with database.read() as session:
        rows, warnings = complete_rows(session, site, received.rows)
    if all(row.reason for row in rows):
        raise _nothing_usable(rows, intake.part)
    return replace(received, rows=rows, warnings=received.warnings + warnings, layout=layout)


def _nothing_usable(rows: list[Row], part: Part) -> Refusal:
    reasons = " ".join(f"Line {row.line}: {row.reason}" for row in rows[:3])
    placed = {column.name for column in part.columns}
    if part.file_name and (lacking := [n for n in ("distance_m", "charge_kg") if n not in placed]):
        return Refusal(
            "columns_needed",
            f"The file has no column for {' or '.join(lacking)}, and nothing stored for the site "
            "gives it. Send `columns` to name its header.",
        )
    return Refusal("no_usable_rows", f"None of the {len(rows):,} rows is usable. {reasons}")


def as_received(intake: Intake) -> Received:
    """With its rows not yet completed."""
    features = [
        {"name": column.name, "use": column.use, "headers": {column.header: column.factor}}
        for column in intake.part.columns
        if column.name in intake.entries.features
    ]
    return Received(
        rows_of(intake.entries), intake.part, features, intake.ppv_kind, intake.warnings
    )


def remember_layout(site: SiteRow, layout: JsonObject | None) -> None:
    if layout:
        others = [known for known in site.file_layouts if known["headers"] != layout["headers"]]
        site.file_layouts = [layout, *others][:_MOST_LAYOUTS]


def _read(upload: Upload, layouts: JsonList) -> tuple[Intake, JsonObject | None]:
    """Earlier hints count only for a file that has the headers of the file that they came with."""
    if not isinstance(upload, UploadedFile):
        return read_upload(upload), None
    given = upload.hints.model_dump(exclude_defaults=True)
    for layout in layouts:
        recalled = {name: value for name, value in layout["hints"].items() if name not in given}
        intake = _read_as_before(upload, given, recalled) if recalled else None
        if intake and set(layout["headers"]) <= set(_headers(intake.part)):
            return _with_notice(intake, set(recalled)), _layout(intake, recalled | given)
    intake = read_upload(upload)
    return intake, _layout(intake, given) if given else None


def _read_as_before(upload: UploadedFile, given: JsonObject, recalled: JsonObject) -> Intake | None:
    """None if the file does not fit what was recalled."""
    if "encoding" in recalled:
        # A code page would garble a later file that was saved as UTF-8.
        others = {name: value for name, value in recalled.items() if name != "encoding"}
        intake = _read_as_before(upload, given, others)
        if intake and (intake.part.encoding or "utf").startswith("utf"):
            return intake
    try:
        return read_upload(replace(upload, hints=Hints(**recalled, **given)))
    except TooLarge:
        raise
    except Refusal:
        return None


def _headers(part: Part) -> list[str]:
    return sorted(column.header for column in part.columns if column.name)


def _layout(intake: Intake, hints: dict[str, Any]) -> JsonObject:
    return {"headers": _headers(intake.part), "hints": hints}


def _with_notice(intake: Intake, recalled: set[str]) -> Intake:
    listed = ", ".join(f"`{name}`" for name in sorted(recalled))
    message = f"The file has the headers of an earlier one, so it was read with the same {listed}."
    return replace(
        intake, warnings=[Notice(code="read_as_before", message=message), *intake.warnings]
    )
