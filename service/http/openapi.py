"""The parts of the OpenAPI document that all operations share."""

import asyncio
from typing import Any

from fastapi import FastAPI, Request
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema
from starlette.routing import Route

from service.http.generators import suit_generators
from service.http.problems import MEDIA_TYPE, Problem

DESCRIPTION = """\
Predicts the ground vibration of a blast, as peak particle velocity (PPV), from a site's records.

1. `POST /sites/{site}/readings` adds readings to a site's log, and fits its USBM law.
2. `POST /jobs` trains a model, which the site then keeps up to date. `GET /jobs/{job_id}?wait=30`
   waits for it.
3. `POST /predict` gives the median PPV and an upper bound. Design to the bound.

Every quantity has its unit in its name. Unknown fields and query parameters are refused.
Errors are RFC 9457 problems with a stable `code`.
The examples use the simulated site `demo`, from `ppvcast serve --demo`. Where one has
`DATASET_ID`, `JOB_ID` or `MODEL_ID`, take an id from `GET /datasets`, `/jobs` or `/models`.

People use the [console](console), which does all this with forms and opens the reports.
"""

_OF_KEYED_OPERATIONS = {
    401: "The API key is missing, unknown or revoked.",
    403: "The key lacks the scope, or a keyless request came from another host or web page.",
    404: "The site or id does not exist, or the key may not see it.",
    422: "The request is invalid, or cannot be given an honest answer.",
    503: "The database is not answering, or is held up by another change. Try again.",
}
_OF_BODIES = {400: "The body cannot be read.", 413: "The body is too large."}
_REFERENCE = "#/components/schemas/{model}"
_CONTENT = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}


def problems(descriptions: dict[int, str]) -> dict[int | str, dict[str, Any]]:
    """For a route's `responses`: the errors that it adds to those which all operations share."""
    return {
        status: {"description": description, "content": _CONTENT}
        for status, description in descriptions.items()
    }


def download(media_type: str) -> dict[int | str, dict[str, Any]]:
    """For the `responses` of a route that gives a file. Generated clients decode any `text/`."""
    schema = {"type": "string"} | ({} if media_type.startswith("text/") else {"format": "binary"})
    return {200: {"content": {media_type: {"schema": schema}}}}


def shared_schema(model: type[BaseModel]) -> dict[str, Any]:
    """For a body that is described by hand. It brings its definitions to the document."""
    reference, definitions = models_json_schema([(model, "validation")], ref_template=_REFERENCE)
    return reference[model, "validation"] | definitions


def document_problems(app: FastAPI) -> None:
    """Put the real error schema in place of FastAPI's."""
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        return app.openapi_schema or suit_generators(_with_problems(generate()))

    app.openapi = openapi  # type: ignore[method-assign]


def document_off_the_loop(app: FastAPI) -> None:
    """The document takes long to make, the first time, and no prediction should wait for that."""
    (usual,) = (at for at in app.routes if isinstance(at, Route) and at.path == app.openapi_url)

    async def openapi(request: Request) -> object:
        await asyncio.to_thread(app.openapi)
        return await usual.endpoint(request)

    app.routes[app.routes.index(usual)] = Route(usual.path, openapi, include_in_schema=False)


def _with_problems(document: dict[str, Any]) -> dict[str, Any]:
    schemas = document["components"]["schemas"]
    schemas |= shared_schema(Problem)["$defs"]
    for unused in ("HTTPValidationError", "ValidationError"):
        schemas.pop(unused, None)
    for path in document["paths"].values():
        for operation in path.values():
            for parameter in operation.get("parameters", ()):
                if parameter["in"] == "path":
                    _prefill(parameter)
            for body in operation.get("requestBody", {}).get("content", {}).values():
                schemas |= body["schema"].pop("$defs", {})
            shared = _OF_KEYED_OPERATIONS if "security" in operation else {}
            shared = shared | (_OF_BODIES if "requestBody" in operation else {})
            added = {str(status): reply for status, reply in problems(shared).items()}
            operation["responses"] = dict(sorted((operation["responses"] | added).items()))
    return document


def _prefill(parameter: dict[str, Any]) -> None:
    """The docs page ignores the examples of a parameter's schema."""
    name = parameter["name"]
    if name in {"dataset_id", "job_id", "model_id"}:
        parameter["description"] = f"An `id` from `GET /{name.removesuffix('_id')}s`."
    parameter["example"] = parameter["schema"].get("examples", [name.upper()])[0]
