"""Replies that are files."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from tempfile import SpooledTemporaryFile
from typing import IO
from urllib.parse import quote

from fastapi.responses import StreamingResponse

from service.http.problems import no_room

_BLOCK_BYTES = 2**20


def attachment(name: str) -> dict[str, str]:
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
    return {"Content-Disposition": disposition, "X-Content-Type-Options": "nosniff"}


def csv_download(name: str, chunks: Iterable[str]) -> StreamingResponse:
    """Call inside the `read` block that the chunks come from.

    The whole file is written before any of it is sent. So it shows the store at one instant, a
    failure gets an error status and not a shorter file, and a slow client holds no connection.
    """
    try:
        with ExitStack() as on_failure:
            file = on_failure.enter_context(SpooledTemporaryFile(_BLOCK_BYTES))
            size = sum(file.write(chunk.encode()) for chunk in chunks)
            file.seek(0)
            on_failure.pop_all()
    except OSError as error:
        raise no_room(error) from None
    headers = attachment(name) | {"Content-Length": str(size)}
    return StreamingResponse(_blocks(file), 200, headers, "text/csv")


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        while block := file.read(_BLOCK_BYTES):
            yield block
