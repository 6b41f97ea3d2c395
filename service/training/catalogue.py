"""The algorithms, described for callers from their own declarations."""

from functools import cache
from typing import Any

from service.core.base import Record
from service.core.spec import Recipe
from service.core.training.algorithms import ALGORITHMS, Algorithm


class AlgorithmEntry(Record):
    name: str
    """What to send as a job's `algorithm`."""
    summary: str
    recipes: list[Recipe]
    """Empty for a law, which is fitted in one way."""
    options: dict[str, Any]
    """The JSON Schema of each option, by name."""
    defaults: dict[Recipe, dict[str, Any]]
    """The value of every option that a job leaves out, under each recipe."""


class Catalogue(Record):
    items: list[AlgorithmEntry]


@cache
def catalogue() -> Catalogue:
    return Catalogue(items=[_entry(algorithm) for algorithm in ALGORITHMS.values()])


def _entry(algorithm: Algorithm) -> AlgorithmEntry:
    schemas = algorithm.options.model_json_schema()["properties"]
    return AlgorithmEntry(
        name=algorithm.name,
        summary=algorithm.summary,
        recipes=list(algorithm.recipes),
        options={
            name: {key: value for key, value in schema.items() if key not in {"default", "title"}}
            for name, schema in schemas.items()
        },
        defaults={
            recipe: algorithm.resolve(recipe, {}).model_dump(mode="json")
            for recipe in algorithm.recipes
        },
    )
