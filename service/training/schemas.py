"""The request to train a model."""

import operator
from functools import reduce
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, JsonValue, model_validator

from service.core.base import Request
from service.core.spec import TrainingSpec, Validation
from service.core.training.algorithms import ALGORITHMS
from service.sites.serving import Policy

Name = Annotated[str, Field(min_length=1, max_length=200)]

_ANY_OPTIONS = reduce(operator.or_, (algorithm.options for algorithm in ALGORITHMS.values()))
# OpenAPI shows each algorithm's own declaration. Checking waits until the algorithm is known.
_Options = Annotated[
    dict[str, JsonValue], BeforeValidator(lambda given: given, json_schema_input_type=_ANY_OPTIONS)
]


class JobValidation(Validation):
    """How a model is tested on blasts that it has not seen."""

    dataset_id: Name | None = None
    """An independent dataset to score the finished model on. It takes no part in training."""


class OnReadings(Request):
    """The readings that a job works on."""

    site: Name | None = None
    """Use this site's log as it is now. This or `dataset_id` is required."""
    dataset_id: Name | None = None
    """Use one dataset, in place of `site`. The models belong to its site."""

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        if (self.site is None) == (self.dataset_id is None):
            raise ValueError("Give `site` or `dataset_id`, and not both")
        return self


class TrainingRequest(TrainingSpec, OnReadings):
    """Train one model."""

    kind: Literal["train"] = "train"
    algorithm: str = Field("auto", json_schema_extra={"enum": list(ALGORITHMS)})
    """`GET /algorithms` describes each."""
    options: _Options = Field(default_factory=dict)
    """Settings of the algorithm. Those left out take the recipe's defaults, which
    `GET /algorithms` lists; the defaults shown here are those of the `paper` recipe."""
    features: Annotated[list[Name], Field(max_length=1000)] | None = None
    """Inputs besides distance and charge, by our names or the file's headers. By default, the
    columns recognised as design or rock inputs."""
    validation: JobValidation = JobValidation()
    choose: Policy | None = None
    """Whether the site then serves the model, and retrains with its settings. By default `always`
    for a `site`, and `if_none` for a `dataset_id`. One that does worse than the site's USBM law, or
    follows the `paper` recipe, is served only by `PUT /sites/{site}/model`."""

    def spec(self) -> TrainingSpec:
        """The part that concerns the numbers."""
        wanted: dict[str, Any] = dict.fromkeys(TrainingSpec.model_fields, True)
        wanted["validation"] = set(Validation.model_fields)
        return TrainingSpec.model_validate(self.model_dump(include=wanted))
