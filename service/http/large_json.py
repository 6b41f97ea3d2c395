"""Read and write JSON whose bulk is one long list, a slice at a time.

Pydantic holds the interpreter's lock for the whole of a call, and no other request moves meanwhile.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar, get_origin

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError, to_json

from service.core.errors import Refusal

Body = TypeVar("Body", bound=BaseModel)

SLICE_BYTES = 2**18
WHOLE_BYTES = 2**22
"""Parsed in one call, a faulty text takes thirty times its size in memory."""
_MOST_FAULTS = 20
_SLICE_ITEMS = 1000

# These only find where values end. Judging syntax is left to the parser.
_FLAT = rb'[^"\[\]{}]++|"[^"\\]*+(?:\\.[^"\\]*+)*+"'


def _token(depth: int) -> bytes:
    """A run of plain characters, a string, or a whole container nested up to `depth` deep."""
    return rb"(?:%b|[\[{]%b*+[\]}])" % (_FLAT, _token(depth - 1)) if depth else rb"(?:%b)" % _FLAT


_OBJECTS_BEFORE_ANOTHER = re.compile(rb"(?:\s*+\{%b*+\}\s*+,(?=\s*+\{))++" % _token(2))


def dump_in_slices(field: str, items: Sequence[object]) -> bytes:
    """An object whose one field is this list."""
    starts = range(0, len(items), _SLICE_ITEMS)
    slices = (to_json(items[start : start + _SLICE_ITEMS])[1:-1] for start in starts)
    return b'{"%b":[%b]}' % (field.encode(), b",".join(slices))


def parse_in_slices(model: type[Body], text: bytes) -> Body:
    """What `model.model_validate_json(text)` gives or raises. Of a huge text, its first faults."""
    if len(text) > SLICE_BYTES and (found := _required_list(model)):
        try:
            if body := _parse_apart(model, *found, text):
                return body
        except ValidationError as error:
            # Only the whole text can show every fault, or the place of one in the syntax.
            if len(text) > WHOLE_BYTES and error.errors()[0]["type"] != "json_invalid":
                raise
    return model.model_validate_json(text)


def _parse_apart(
    model: type[Body], field: str, of_list: TypeAdapter[Any], text: bytes
) -> Body | None:
    key = b'"%b"' % field.encode()
    head = re.compile(rb"\s*+\{%b*?%b\s*+:\s*+\[" % (_token(2), key)).match(text, 0, SLICE_BYTES)
    items: list[Any] = []
    start = head.end() if head else 0
    while head and (run := _OBJECTS_BEFORE_ANOTHER.match(text, start, start + SLICE_BYTES)):
        with _placed(field, len(items), within=(field,)):
            items += of_list.validate_json(b"[%b]" % run[0][:-1])
        start = run.end()
    if len(text) - start > WHOLE_BYTES:
        raise Refusal(
            "invalid_request",
            f"{field}.{len(items)}: Send an object whose `{field}` is a list of small objects.",
        )
    if not head or text.find(key, start) >= 0:
        return None  # A field that is given twice takes its last value.
    with _placed(field, len(items)):
        rest = model.model_validate_json(head[0] + text[start:])
    given = {name: value for name, value in rest if name in rest.model_fields_set}
    # This checks the length of the whole list, and takes its items as they are.
    return model.model_validate(given | {field: items + given[field]})


@contextmanager
def _placed(field: str, offset: int, within: tuple[str, ...] = ()) -> Iterator[None]:
    """Number a slice's faults as items of the whole list."""

    def place(fault: ErrorDetails) -> InitErrorDetails:
        path = [*within, *fault["loc"]]
        if len(path) > 1 and path[0] == field and isinstance(path[1], int):
            path[1] += offset
        kind = PydanticCustomError(fault["type"], fault["msg"])
        return {"type": kind, "loc": tuple(path), "input": None}

    try:
        yield
    except ValidationError as error:
        faults = list(map(place, error.errors(include_input=False)[:_MOST_FAULTS]))
        raise ValidationError.from_exception_data(error.title, faults) from None


@cache
def _required_list(model: type[BaseModel]) -> tuple[str, TypeAdapter[Any]] | None:
    for name, field in model.model_fields.items():
        if field.is_required() and field.annotation and get_origin(field.annotation) is list:
            return name, TypeAdapter(field.annotation)
    return None
