"""The request for a comparison. Its result is `service.core.comparison.leaderboard`."""

from typing import Annotated, Literal

from pydantic import Field, JsonValue

from service.core.base import Request
from service.core.comparison.leaderboard import ErrorName
from service.core.spec import Recipe
from service.training.schemas import JobValidation, Name, OnReadings

MOST_RUNS = 500

Values = Annotated[list[JsonValue], Field(min_length=1, max_length=MOST_RUNS)]
OptionValues = Annotated[dict[Name, JsonValue], Field(max_length=50)]


class Candidate(Request):
    """An algorithm with the settings to try. It gets one entry on the leaderboard."""

    algorithm: Name
    """A name from GET /algorithms."""
    name: Name | None = None
    """Its name on the leaderboard, needed if the same algorithm and recipe are listed twice."""
    recipe: Recipe | None = None
    """In place of the comparison's."""
    options: OptionValues = Field(default={})
    """Options that all its settings share. They are in GET /algorithms."""
    grid: Annotated[dict[Name, Values], Field(max_length=50)] = Field(default={})
    """Values to try for each option, in every combination."""
    settings: Annotated[list[OptionValues], Field(max_length=MOST_RUNS)] = Field(default=[])
    """Particular combinations to try. Each is crossed with the `grid`."""
    ablate: Annotated[list[Name], Field(max_length=MOST_RUNS)] = Field(default=[])
    """Inputs, by our names. For each, the candidate is trained again without it."""


class ComparisonRequest(OnReadings):
    """Train candidates on the same splits, then rank them: GET /jobs/{job_id}/leaderboard.

    Each setting and seed is a job of its own, and there may be 500. None is served unless chosen.
    """

    kind: Literal["compare"]
    candidates: Annotated[list[Candidate], Field(min_length=1, max_length=30)]
    """`usbm` is added if it is missing."""
    features: Annotated[list[Name], Field(max_length=1000)] | None = None
    """As for a training job."""
    recipe: Recipe = "anchored"
    """For every candidate that has this recipe and names no other."""
    validation: JobValidation = JobValidation()
    rank_by: ErrorName = "rmse_ln"
    """The held-out error to select settings, rank and test by. `rmse_ln` weighs each reading's
    relative error alike. `rmse_mm_s`, as in the papers, is ruled by the highest readings."""
    seed: Annotated[int, Field(ge=0, le=2**52)] = 0
    """The first seed. The same request gives the same leaderboard."""
    repeats: Annotated[int, Field(ge=1, le=100)] = 1
    """How many seeds to run, counting up from `seed`. A holdout is drawn afresh for each, unless
    `validation.seed` fixes it."""
