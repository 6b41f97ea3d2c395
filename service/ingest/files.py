"""Reading an uploaded file, in a process of its own if it is a workbook or large.

A few kilobytes of workbook can ask for any amount of memory, and a long parse in the API's process
would take the interpreter lock from predictions.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil
from pydantic import TypeAdapter

from service.core.errors import Refusal
from service.errors import TooLarge
from service.ingest.delimited import read_delimited
from service.ingest.find_table import Table, find_table
from service.ingest.headers import count_readings
from service.ingest.interpret import interpret
from service.ingest.limits import MAX_FILE_BYTES, MAX_READER_BYTES, MAX_READER_SECONDS
from service.ingest.schemas import Hints, Intake
from service.ingest.text import quote
from service.ingest.workbooks import is_workbook, read_workbook

_LARGEST_READ_IN_PROCESS = 2**18
_WATCH_SECONDS = 0.01
_ADVICE = "Delete stray cells far from the readings, or save the readings alone as CSV."


@dataclass(frozen=True, slots=True)
class _Outcome:
    intake: Intake | None = None
    refusal: tuple[str, str] = ("", "")
    too_large: bool = False


def read_file(content: bytes, hints: Hints) -> Intake:
    if len(content) > MAX_FILE_BYTES:
        raise TooLarge("file_too_large", f"The file is over {MAX_FILE_BYTES >> 20} MiB.")
    if is_workbook(content) or len(content) > _LARGEST_READ_IN_PROCESS:
        return _read_in_child(content, hints)
    return read_unguarded(content, hints)


def read_unguarded(content: bytes, hints: Hints) -> Intake:
    if not content.strip():
        raise Refusal("empty_file", "The file is empty.")
    sheets = (
        read_workbook(content, hints.sheet) if is_workbook(content) else [read_delimited(content)]
    )
    named = [name for name in hints.columns.values() if isinstance(name, str)]
    tables = [table for sheet in sheets if (table := find_table(sheet, named))]
    if not tables:
        raise Refusal(
            "no_header",
            "No table was found. The file needs a row of headers, such as `distance_m,charge_kg,"
            "ppv_mm_s`, within its first 100 rows. CSV, TSV, xlsx, xls, xlsb and ods are read.",
        )
    return interpret(_only_table_of_readings(tables, named), hints)


def _only_table_of_readings(tables: list[Table], named: list[str]) -> Table:
    ranks = [(bool(table.rows), min(count_readings(table.headers, named), 3)) for table in tables]
    best = [table for table, rank in zip(tables, ranks, strict=True) if rank == max(ranks)]
    if len(best) > 1:
        names = ", ".join(quote(table.sheet.name) for table in best[:50] if table.sheet)
        raise Refusal(
            "sheet_needed",
            f"Sheets {names} could each hold the readings. Send `sheet` with one of them, then "
            "add any others to the dataset with POST /datasets/{dataset_id}/records.",
        )
    return best[0]


def _read_in_child(content: bytes, hints: Hints) -> Intake:
    with tempfile.TemporaryFile() as request, tempfile.TemporaryFile() as reply:
        request.writelines([hints.model_dump_json().encode(), b"\n", content])
        request.seek(0)
        command = [sys.executable, "-P", "-m", __name__]
        with subprocess.Popen(
            command, stdin=request, stdout=reply, stderr=subprocess.DEVNULL
        ) as child:
            try:
                _watch(child)
            finally:
                child.kill()
        if child.returncode:
            # The workbook library panics on some damage, and aborts if it is refused memory.
            raise Refusal("unreadable_file", f"The file is damaged or too large to read. {_ADVICE}")
        reply.seek(0)
        outcome = TypeAdapter(_Outcome).validate_json(reply.read())
    if outcome.intake is None:
        raise (TooLarge if outcome.too_large else Refusal)(*outcome.refusal)
    return outcome.intake


def _watch(child: subprocess.Popen[bytes]) -> None:
    """Wait for the child. Unlike resource limits, watching works on every system."""
    deadline = time.monotonic() + MAX_READER_SECONDS
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(child.pid)
        while child.poll() is None:
            if process.memory_info().rss > MAX_READER_BYTES or time.monotonic() > deadline:
                raise TooLarge(
                    "file_too_complex",
                    f"Reading the file takes over {MAX_READER_BYTES >> 20} MiB of memory or "
                    f"{MAX_READER_SECONDS} seconds. {_ADVICE}",
                )
            time.sleep(_WATCH_SECONDS)
    child.wait()


def _answer_parent() -> None:
    hints = Hints.model_validate_json(sys.stdin.buffer.readline())
    try:
        outcome = _Outcome(read_unguarded(sys.stdin.buffer.read(), hints))
    except Refusal as refusal:
        outcome = _Outcome(None, (refusal.code, refusal.message), isinstance(refusal, TooLarge))
    sys.stdout.buffer.write(TypeAdapter(_Outcome).dump_json(outcome))


if __name__ == "__main__":
    _answer_parent()
