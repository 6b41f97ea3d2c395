"""Files that are sent as tables and are something else. Each is refused by its true name."""

import re

from service.core.errors import Refusal
from service.ingest.events import is_event_export
from service.ingest.headers import VELOCITIES, choices
from service.ingest.table_reader import TableReader

_SAVE_AGAIN = "Open it in a spreadsheet program and save it as xlsx or CSV."
_SIGNATURES = {
    b"%PDF": "a PDF document",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"\x1f\x8b": "a compressed archive",
    b"{\\rtf": "a word processor's document",
}
_OPENINGS = {
    r"(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)*<(!doctype html|html|table|head|meta|body|style|div)\b"
    r"|mime-version:": f"a web page (HTML), whatever its name says. {_SAVE_AGAIN}",
    r"<\?xml|<workbook\b": f"XML, whatever its name says. {_SAVE_AGAIN}",
    r'\[?\s*\{\s*"': "JSON. Send it as the request's body, with the type application/json.",
}
_HEAD_CHARACTERS = 4096
_FEWEST_SAMPLES = 8
_ONE_READING = (
    "An Instantel event export is one reading: send it to "
    "PUT /sites/{site}/blasts/{blast_id}/readings/{station}."
)


def refuse_other_formats(content: bytes) -> None:
    for signature, kind in _SIGNATURES.items():
        if content.startswith(signature):
            raise Refusal("unreadable_file", f"The file is {kind}. Send the table as xlsx or CSV.")


def refuse_other_text(text: str) -> None:
    head = text[:_HEAD_CHARACTERS].lstrip()
    for opening, kind in _OPENINGS.items():
        if re.match(opening, head, re.IGNORECASE):
            raise Refusal("unreadable_file", f"The file is {kind}")
    if is_event_export(text):
        message = f"The file is a seismograph's waveform of one event, not a table. {_ONE_READING}"
        raise Refusal("waveform_not_log", message)


def refuse_samples(reader: TableReader) -> None:
    """A waveform swings about zero, and a peak is never negative."""
    headers = reader.table.headers
    if choices(headers, "distance_m") and choices(headers, "charge_kg"):
        return
    channels = [h for h in headers if h.meaning.name in VELOCITIES or h.meaning.axis is not None]
    samples = [
        [number for cell in column.cells if (number := column.values[cell].number)]
        for column in map(reader.numbers, channels)
    ]
    if any(
        len(numbers) >= _FEWEST_SAMPLES and 0.2 < sum(n < 0 for n in numbers) / len(numbers) < 0.8
        for numbers in samples
    ) and not choices(headers, "blast_x_m"):
        raise Refusal(
            "waveform_not_log",
            "The file holds the samples of a waveform. A log has one row for each blast at each "
            f"station, with its distance, charge and peak. {_ONE_READING}",
        )
