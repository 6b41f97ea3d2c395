"""An upload of readings: a file with its hints, or records as JSON."""

from dataclasses import dataclass, replace

from pydantic import Field, field_validator
from pydantic_core import from_json

from service.core.base import Request
from service.ingest.files import read_file
from service.ingest.limits import MAX_ROWS
from service.ingest.records import NewRecord, read_records
from service.ingest.schemas import Hints, Intake, PpvKind
from service.ingest.text import tidy

_LONGEST_FILE_NAME = 200


class MoreRecords(Request):
    """Records to add."""

    records: list[NewRecord] = Field(min_length=1, max_length=MAX_ROWS, fail_fast=True)
    ppv_kind: PpvKind | None = None
    """Whether PPV is the largest component (the default) or the vector sum."""


class MoreFile(Hints):
    """The form fields beside a file of records to add."""

    @field_validator("columns", mode="before")
    @classmethod
    def _from_json(cls, columns: str) -> object:
        try:
            return from_json(columns)
        except ValueError:
            raise ValueError('Send JSON, such as {"charge_kg": "Q"}') from None


@dataclass(frozen=True, slots=True)
class UploadedFile:
    name: str
    content: bytes
    hints: Hints

    @property
    def stored_name(self) -> str:
        """Without the folders that some browsers send."""
        return (
            tidy(self.name.replace("\\", "/").rpartition("/")[2])[-_LONGEST_FILE_NAME:] or "upload"
        )


Upload = UploadedFile | MoreRecords


def read_upload(upload: Upload) -> Intake:
    if isinstance(upload, MoreRecords):
        return read_records(upload.records, Hints(ppv_kind=upload.ppv_kind))
    intake = read_file(upload.content, upload.hints)
    return replace(intake, part=intake.part.model_copy(update={"file_name": upload.stored_name}))
