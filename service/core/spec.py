"""What a caller asks of training."""

from typing import Annotated, Literal

from pydantic import Field, JsonValue

from service.core.base import Request

Recipe = Literal["anchored", "paper"]
Seed = Annotated[int, Field(ge=0, le=2**53)]


class Validation(Request):
    """How blasts are held out. The readings of one blast always stay together."""

    method: Literal["cross_validation", "holdout"] = "cross_validation"
    """`cross_validation` refits on all blasts afterwards; `holdout` keeps its one fit."""
    folds: int = Field(5, ge=2, le=20)
    """For `cross_validation`."""
    test_fraction: float = Field(0.2, ge=0.05, le=0.5)
    """For `holdout`: the share of the blasts to hold out."""
    seed: Seed | None = None
    """Shuffles the blasts. Without it, folds are dealt in order and a holdout uses the job's."""


class TrainingSpec(Request):
    """Everything besides the readings that decides a model."""

    algorithm: str = "auto"
    """A name from `GET /algorithms`."""
    recipe: Recipe = "anchored"
    """`anchored` learns a correction to the site law and is monotone; `paper` is as published."""
    options: dict[str, JsonValue] = Field(default_factory=dict)
    """Settings of the algorithm. Those left out take the recipe's defaults."""
    validation: Validation = Validation()
    seed: Seed = 0
    """The same readings, settings and seed give the same model."""
