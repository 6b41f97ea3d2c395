"""Read and write JSON whose bulk is one long list, a slice at a time.

Pydantic holds the interpreter's lock for the whole of a call, and no other request moves meanwhile.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, get_origin

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import to_json

Body = TypeVar("Body", bound=BaseModel)

SLICE_BYTES = 2**18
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
    """What `model.model_validate_json(text)` gives or raises."""
    if len(text) > SLICE_BYTES and (found := _required_list(model)):
        # A fault is left for the whole text to raise, since a slice would misplace it.
        with suppress(ValidationError):
            if body := _parse_apart(model, *found, text):
                return body
    return model.model_validate_json(text)


def _parse_apart(
    model: type[Body], field: str, of_list: TypeAdapter[Any], text: bytes
) -> Body | None:
    key = b'"%b"' % field.encode()
    head = re.compile(rb"\s*+\{%b*?%b\s*+:\s*+\[" % (_token(2), key)).match(text, 0, SLICE_BYTES)
    if not head:
        return None
    items, start = [], head.end()
    while run := _OBJECTS_BEFORE_ANOTHER.match(text, start, start + SLICE_BYTES):
        items += of_list.validate_json(b"[%b]" % run[0][:-1])
        start = run.end()
    if text.find(key, start) >= 0:
        return None  # A field that is given twice takes its last value.
    rest = model.model_validate_json(head[0] + text[start:])
    given = {name: value for name, value in rest if name in rest.model_fields_set}
    # This checks the length of the whole list, and takes its items as they are.
    return model.model_validate(given | {field: items + given[field]})


@cache
def _required_list(model: type[BaseModel]) -> tuple[str, TypeAdapter[Any]] | None:
    for name, field in model.model_fields.items():
        if field.is_required() and field.annotation and get_origin(field.annotation) is list:
            return name, TypeAdapter(field.annotation)
    return None
