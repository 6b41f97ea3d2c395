"""Request bodies that are either a file in a form or JSON, and their OpenAPI."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import IO, Any, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from starlette.datastructures import FormData, UploadFile

from service.core.errors import Refusal
from service.errors import UnsupportedType
from service.http.body_limits import media_type
from service.http.interpreter import let_go
from service.http.large_json import parse_in_slices
from service.http.openapi import shared_schema
from service.http.problems import no_room
from service.http.turns import turn_at
from service.ingest.limits import MAX_FILE_BYTES
from service.ingest.schemas import Hints
from service.ingest.uploads import MoreRecords, UploadedFile

Result = TypeVar("Result")
Body = TypeVar("Body", bound=BaseModel)

# A large upload takes hundreds of megabytes. Others wait their turn, their content on disk.
_AT_ONCE = CapacityLimiter(2)
# A feed of a few readings does not wait for other sites' large uploads.
_SMALL_AT_ONCE = CapacityLimiter(8)
_SMALL_BYTES = 2**16
_IN_MEMORY_BYTES = 2**20
_MOST_FORM_FIELDS = 30
# The docs page would otherwise send a value of its own choosing, such as `site=string`.
_BLANK = {"examples": [""]}
_FILE = {
    "type": "string",
    "format": "binary",
    "description": f"CSV, TSV, xlsx, xls, xlsb or ods, of up to {MAX_FILE_BYTES >> 20} MiB.",
}


async def in_turn(work: Callable[[], Result], queue: CapacityLimiter = _AT_ONCE) -> Result:
    """Run work on a whole dataset, off the event loop."""
    return await to_thread.run_sync(work, limiter=queue)


async def handle_upload(
    request: Request,
    form_type: type[BaseModel],
    json_type: type[Body],
    work: Callable[[Any, UploadedFile | Body], Result],
) -> Result:
    """Call `work` with the body's fields and its upload."""
    sent_as = media_type(request.scope)
    is_small = 0 < int(request.headers.get("content-length", 0)) <= _SMALL_BYTES
    run = partial(in_turn, queue=_SMALL_AT_ONCE if is_small else _AT_ONCE)
    if sent_as == b"application/json":
        async with _spooled_json(request) as file:
            return await run(lambda: _work_on_json(file, json_type, work))
    if sent_as == b"multipart/form-data":
        async with spooled_form(request) as form:
            return await run(lambda: work(*_read_form(form, form_type)))
    raise UnsupportedType(
        "unsupported_media_type",
        "Send `multipart/form-data` with a `file`, or `application/json`.",
    )


@asynccontextmanager
async def spooled_form(
    request: Request, most_fields: int = _MOST_FORM_FIELDS
) -> AsyncIterator[FormData]:
    """The request's form, with at most one file, which is on disk if it is large."""
    try:
        form = await request.form(max_files=1, max_fields=most_fields)
    except OSError as error:
        raise no_room(error) from None
    try:
        async with turn_at(request):
            yield form
    finally:
        await form.close()


@asynccontextmanager
async def _spooled_json(request: Request) -> AsyncIterator[IO[bytes]]:
    # Unbuffered, or closing it on a full disk would fail a second time.
    with SpooledTemporaryFile(_IN_MEMORY_BYTES, buffering=0) as file:
        try:
            async for chunk in request.stream():
                while chunk:
                    chunk = chunk[file.write(chunk) :]
        except OSError as error:
            raise no_room(error) from None
        file.seek(0)
        async with turn_at(request):
            yield file


def _work_on_json(
    file: IO[bytes], json_type: type[Body], work: Callable[[Any, Body], Result]
) -> Result:
    try:
        body = parse_in_slices(json_type, file.read())
    except ValidationError as error:
        raise RequestValidationError(error.errors(include_input=False)) from None
    try:
        return work(body, body)
    finally:
        if isinstance(body, MoreRecords):
            let_go(body.records)


def _read_form(form: FormData, form_type: type[Body]) -> tuple[Body, UploadedFile]:
    file = form.get("file")
    if not isinstance(file, UploadFile):
        raise Refusal("invalid_request", "file: Attach the file, as with `curl -F file=@log.csv`.")
    # Browsers send the fields that were left blank.
    given = {name: value for name, value in form.items() if name != "file" and value != ""}
    try:
        fields = form_type.model_validate(given, strict=False)
    except ValidationError as error:
        raise RequestValidationError(error.errors(include_input=False)) from None
    hints = Hints(**{name: value for name, value in fields if name in Hints.model_fields})
    return fields, UploadedFile(file.filename or "", file.file.read(MAX_FILE_BYTES + 1), hints)


def documented_body(
    form_type: type[BaseModel], json_type: type[BaseModel], example: dict[str, Any]
) -> dict[str, Any]:
    """FastAPI documents one media type per route, so this body is described by hand."""
    form = form_type.model_json_schema()
    fields, required = form["properties"], form.get("required", [])
    form["required"] = ["file", *required]
    form["properties"] = {"file": _FILE} | {name: fields.pop(name) | _BLANK for name in required}
    form["properties"] |= {name: _blank_at_first(field) for name, field in fields.items()}
    return _body({"multipart/form-data": {"schema": form}, **_json_content(json_type, example)})


def documented_json(json_type: type[BaseModel], example: dict[str, Any]) -> dict[str, Any]:
    """For a second path to an upload: most generated clients send only a path's first type."""
    return _body(_json_content(json_type, example))


def _json_content(json_type: type[BaseModel], example: dict[str, Any]) -> dict[str, Any]:
    return {"application/json": {"schema": shared_schema(json_type), "example": example}}


def _body(content: dict[str, Any]) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": content}}


def _blank_at_first(field: dict[str, Any]) -> dict[str, Any]:
    choices = field.get("anyOf", [{}])[0].get("enum")
    text = {"type": "string", "description": field["description"]} | _BLANK
    return text | ({"enum": ["", *choices]} if choices else {})
