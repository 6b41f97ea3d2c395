"""Turn what was typed into the API's own requests, and their refusals into a line on the page."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from types import TracebackType
from typing import Any, TypeVar

from pydantic import BaseModel, FiniteFloat, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails
from starlette.datastructures import ImmutableMultiDict, UploadFile

from service.core.errors import Refusal
from service.errors import Forbidden, Unavailable
from service.ingest.limits import MAX_FILE_BYTES
from service.ingest.schemas import Hints
from service.ingest.uploads import UploadedFile
from service.reports.units import Units
from service.reports.wording import label

Model = TypeVar("Model", bound=BaseModel)
Result = TypeVar("Result")

_OF_THE_PAGE = {"token", "system", "next", "do"}
# A comma alone does not part numbers: 2,5 and 1,500 must be refused, not read as two.
_BETWEEN_NUMBERS = re.compile(r",?[\s;]+")
_NUMBERS = TypeAdapter(dict[str, FiniteFloat])
_MESSAGES = {
    "float_parsing": "Write a number such as 1250.5, with no comma and no unit",
    "missing": "This is required",
    "extra_forbidden": "Leave this blank here",
}


@dataclass(frozen=True, slots=True)
class Form:
    """A posted form, or a query. Its fields have the API's names, and a blank one is not sent."""

    fields: ImmutableMultiDict[str, Any]

    def text(self, name: str) -> str:
        value = self.fields.get(name)
        return value.strip() if isinstance(value, str) else ""

    def texts(self, name: str) -> list[str]:
        return [value for value in self.fields.getlist(name) if value and isinstance(value, str)]

    def numbers(self, name: str) -> list[str]:
        return [number for number in _BETWEEN_NUMBERS.split(self.text(name)) if number]

    def group(self, prefix: str) -> dict[str, str]:
        named = (name for name in self.fields if name.startswith(prefix) and self.text(name))
        return {name.removeprefix(prefix): self.text(name) for name in named}

    def inputs(self, units: Units) -> dict[str, float]:
        """The blast's further inputs, which the API takes only in metric units."""
        typed = _validated(_NUMBERS.validate_python, self.group("input."))
        return {
            name: value * unit.size if (unit := units.of_input(name)) else value
            for name, value in typed.items()
        }

    @property
    def has_file(self) -> bool:
        file = self.fields.get("file")
        return isinstance(file, UploadFile) and bool(file.filename)

    def file(self) -> UploadedFile:
        """The chosen file, with the answers to any questions about how to read it."""
        if not self.has_file:
            raise Refusal("invalid_request", "Choose a file.")
        file = self.fields["file"]
        answers = self.group("hint.") | {"columns": self.group("column.")}
        hints = _validated(Hints.model_validate, answers)
        return UploadedFile(file.filename, file.file.read(MAX_FILE_BYTES + 1), hints)

    def read(self, model: type[Model], *without: str, **fixed: object) -> Model:
        """As in the API, a field that the request does not have is refused, never dropped."""
        skipped = {*_OF_THE_PAGE, *without}
        typed = {
            name: value
            for name, value in self.group("").items()
            if name not in skipped and "." not in name
        }
        return _validated(model.model_validate, typed | fixed)


class Attempt:
    """Keeps a refusal raised within it, so that the form is shown again with the reason."""

    def __init__(self) -> None:
        self.refusal: Refusal | None = None

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> bool:
        if isinstance(error, Refusal) and not isinstance(error, Forbidden | Unavailable):
            self.refusal = error
            return True
        return False


def _validated(validate: Callable[..., Result], typed: object) -> Result:
    try:
        return validate(typed, strict=False)
    except ValidationError as error:
        faults = map(_describe, error.errors(include_input=False)[:3])
        raise Refusal("invalid_request", " ".join(dict.fromkeys(faults))) from None


def _describe(fault: ErrorDetails) -> str:
    message = _MESSAGES.get(fault["type"], fault["msg"].removeprefix("Value error, "))
    names = [part[:100] for part in fault["loc"] if isinstance(part, str)]
    return f"{label(names[-1])}: {message}." if names else f"{message}."
