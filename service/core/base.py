"""Base classes for frozen records, and the warning that goes with an answer."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """A frozen value that goes to and from JSON. A field's docstring is its OpenAPI description."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )


class Request(Record):
    """A record that callers write. Strict, so that `true` or `"3"` never passes for a number."""

    model_config = ConfigDict(strict=True, str_max_length=10_000)


class Notice(Record):
    """Something that the caller should know about an answer."""

    code: str
    """A stable name for programs to match on."""
    message: str
    """What happened and what to do about it."""
