"""Restate parts of the OpenAPI document in the forms that client generators get right."""

import json
from collections.abc import Iterator
from typing import Any

Schema = dict[str, Any]


def suit_generators(document: Schema) -> Schema:
    for schema in list(_objects(document)):
        if schema.get("type") == "object" and "properties" in schema:
            for field in schema["properties"].values():
                _describe_default(field)
            _leave_further_fields_open(schema)
    for path in document["paths"].values():
        for operation in path.values():
            for body in operation.get("requestBody", {}).get("content", {}).values():
                _choose_one(body["schema"])
    return document


def _objects(node: object) -> Iterator[Schema]:
    if isinstance(node, dict):
        yield node
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from _objects(child)


def _describe_default(field: Schema) -> None:
    """A client sends a stated default as if the caller had chosen it.

    That would override what a field inherits, such as a recipe's options or a batch's limit kind.
    """
    default = field.pop("default", None)
    if isinstance(default, str | int | float) and default != "":
        sentence = f"Default: `{json.dumps(default)}`."
        field["description"] = f"{field.get('description', '')} {sentence}".strip()


def _leave_further_fields_open(schema: Schema) -> None:
    """Told their type, a TypeScript client sends every known field again, in camel case."""
    if schema.get("additionalProperties"):
        del schema["additionalProperties"]


def _choose_one(schema: Schema) -> None:
    """The TypeScript target merges an `anyOf` of bodies, and then wants the fields of them all."""
    match schema.get("anyOf"):
        case [{"$ref": _}, {"type": "null"}] | None:
            pass
        case _:
            schema["oneOf"] = schema.pop("anyOf")
