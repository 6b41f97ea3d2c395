"""The names by which a dataset's inputs go."""

from collections.abc import Sequence

from service.core.errors import Refusal
from service.db.base import JsonList
from service.db.datasets import DatasetRow
from service.db.registry import SiteRow
from service.ingest.text import quote, squash

_NO_INPUT = {
    "outcome": "is measured after the blast, so it would give the answer away",
    "derived": "is worked out from other columns",
    "reading": "is the distance, the charge or the PPV, which every model has already",
    "label": "is a label; a model that can use the station does so by itself",
    "ignored": "does not hold numbers that describe the blast or the ground",
}


def merge_features(known: JsonList, added: JsonList) -> JsonList:
    """New inputs go last, so that stored values keep their places."""
    features = {feature["name"]: feature for feature in known}
    for feature in added:
        earlier = features.get(feature["name"], {}).get("headers", {})
        features[feature["name"]] = feature | {"headers": earlier | feature["headers"]}
    return list(features.values())


def design_features(features: JsonList) -> list[str]:
    return [feature["name"] for feature in features if feature["use"] == "design"]


def usual_features(features: JsonList) -> list[str]:
    """Those that a job uses unless it names others: the design and ground inputs."""
    return [feature["name"] for feature in features if feature["use"] != "other"]


def input_aliases(dataset: DatasetRow | SiteRow) -> dict[str, tuple[str, float]]:
    """From each name and header of an input to our name, and the factor to our unit."""
    by_header = {
        header: (feature["name"], factor)
        for feature in dataset.features
        for header, factor in feature["headers"].items()
    }
    return by_header | {feature["name"]: (feature["name"], 1.0) for feature in dataset.features}


def resolve_features(dataset: DatasetRow, requested: Sequence[str] | None) -> list[str]:
    """Our names for a job's `features`. By default, the design and ground inputs."""
    if requested is None:
        return usual_features(dataset.features)
    names = {alias: name for alias, (name, _) in input_aliases(dataset).items()}
    loosely = {squash(alias): name for alias, name in names.items()}
    resolved = []
    for alias in requested:
        if (name := names.get(alias) or loosely.get(squash(alias))) is None:
            raise _no_such_input(dataset, alias)
        resolved.append(name)
    return list(dict.fromkeys(resolved))


def _no_such_input(dataset: DatasetRow, alias: str) -> Refusal:
    uses = [
        column["use"]
        for part in dataset.parts
        for column in part["columns"]
        if squash(alias) in (squash(column["header"]), squash(column["name"] or column["header"]))
    ]
    code = "not_an_input" if uses else "unknown_feature"
    cause = _NO_INPUT[uses[0]] if uses else "is not a column of the dataset"
    inputs = ", ".join(feature["name"] for feature in dataset.features) or "none"
    return Refusal(code, f"In `features`, {quote(alias)} {cause}. Further inputs here: {inputs}.")
