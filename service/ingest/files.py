"""Reading an uploaded file, in a process of its own if it is a workbook or large.

A few kilobytes of workbook can ask for any amount of memory, and a long parse in the API's process
would take the interpreter lock from predictions.
"""

import gc
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar, cast

import psutil

from service.core.errors import Refusal
from service.errors import TooLarge
from service.ingest.limits import MAX_FILE_BYTES, MAX_READER_BYTES, MAX_READER_SECONDS
from service.ingest.readers import describe_file, read_holes, read_log
from service.ingest.schemas import Hints, HoleList, Intake, Outline
from service.ingest.workbooks import is_workbook

Result = TypeVar("Result")

_LARGEST_READ_IN_PROCESS = 2**18
_WATCH_SECONDS = 0.01
_ADVICE = "Delete stray cells far from the readings, or save the readings alone as CSV."


def read_file(content: bytes, hints: Hints) -> Intake:
    """A monitoring log."""
    return _guarded(partial(read_log, hints=hints), content)


def read_hole_list(content: bytes, hints: Hints, blast_id: str | None = None) -> HoleList:
    """`blast_id` picks the blast from a file that lists several."""
    return _guarded(partial(read_holes, hints=hints, blast_id=blast_id), content)


def outline(content: bytes, hints: Hints) -> Outline:
    """The sheets, headers and first rows of a log or a hole list, even if they leave a question."""
    return _guarded(partial(describe_file, hints=hints), content)


def _guarded(read: Callable[[bytes], Result], content: bytes) -> Result:
    if len(content) > MAX_FILE_BYTES:
        raise TooLarge("file_too_large", f"The file is over {MAX_FILE_BYTES >> 20} MiB.")
    if is_workbook(content) or len(content) > _LARGEST_READ_IN_PROCESS:
        return _read_in_child(read, content)
    return read(content)


def _read_in_child(read: Callable[[bytes], Result], content: bytes) -> Result:
    with tempfile.TemporaryFile() as request, tempfile.TemporaryFile() as reply:
        pickle.dump((read, content), request)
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
        # Our own process wrote this. It is read in frames, and other threads run between them.
        refusal, result = pickle.load(reply)
    if refusal:
        raise refusal(*result)
    return cast(Result, result)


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
    gc.disable()  # Rows hold no cycles, and looking for them takes a third of the time.
    read, content = pickle.load(sys.stdin.buffer)
    try:
        pickle.dump((None, read(content)), sys.stdout.buffer)
    except Refusal as refusal:
        pickle.dump((type(refusal), (refusal.code, refusal.message)), sys.stdout.buffer)


if __name__ == "__main__":
    _answer_parent()
