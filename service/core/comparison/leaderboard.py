"""The result of a comparison. `ranking` works it out."""

from typing import Literal

from pydantic import Field, JsonValue

from service.core.base import Notice, Record
from service.core.stats.metrics import Metrics
from service.core.stats.significance import Interval

Options = dict[str, JsonValue]
ErrorName = Literal["rmse_ln", "rmse_mm_s"]


class Difference(Record):
    """One entry against another, on the same held-out blasts."""

    first: str
    second: str
    error_ratio: float | None
    """The first's error over the second's. Null if the second makes no error at all."""
    error_ratio_interval: Interval | None
    p_value: float
    """Two-sided Wilcoxon signed-rank test on each blast's mean squared error."""
    p_holm: float
    """The p-value after Holm's correction over all pairs, or over all ablations."""
    verdict: Literal["better", "worse", "undecided"]
    """On the first entry. Decided only if `p_holm` is under 0.05 and the interval excludes 1."""


class SettingResult(Record):
    """One point of a candidate's grid."""

    options: Options
    """The options that make this setting."""
    error: str | None = None
    """Why one of its runs failed. The setting then takes no part."""
    model_ids: list[str] = Field(default=[])
    """One model for each seed."""
    train: Metrics | None = None
    """The first seed's model on its own training readings."""
    test: Metrics | None = None
    """Held-out scores over all seeds. The best of many settings owes something to luck."""
    selected_share: float = 0.0
    """The share of the entry's held-out readings that this setting was selected to predict."""


class Scores(Record):
    """How an entry did."""

    test: Metrics
    """Over all seeds. Each blast is predicted by the setting that did best on other blasts."""
    rmse_ln_interval: Interval | None
    rmse_mm_s_interval: Interval | None
    r2_interval: Interval | None
    error_by_seed: list[float]
    """The held-out error that the leaderboard ranks by, for each seed alone."""
    train: Metrics
    """The entry's model on its own training readings."""
    independent: Metrics | None
    """The entry's model on the independent dataset, if one was given."""

    def error(self, name: ErrorName) -> tuple[float, Interval | None]:
        return getattr(self.test, name), getattr(self, f"{name}_interval")


class Entry(Record):
    """One candidate's result."""

    name: str
    algorithm: str
    recipe: str | None
    """Null for a law."""
    error: str | None = None
    """Why every setting failed. The entry then has no model and no scores."""
    model_id: str | None = None
    """The first seed's model of the best setting. `PUT /sites/{site}/model` serves it."""
    options: Options | None = None
    """That setting."""
    scores: Scores | None = None
    versus_usbm: Difference | None = None
    settings: list[SettingResult]


class Ablation(Record):
    """A candidate trained again without one of its inputs."""

    candidate: str
    without: str
    entry: Entry
    effect: Difference | None
    """Without the input against with it, so `worse` means that the input helps."""


class Leaderboard(Record):
    """Candidates ranked by their error on held-out blasts."""

    rank_by: ErrorName
    """The error behind the order, the selection of settings, the ratios and the tests."""
    entries: list[Entry]
    """Best first and failed ones last. USBM is always among them."""
    pairs: list[Difference]
    """Every entry against every entry below it."""
    ablations: list[Ablation]
    seeds: list[int]
    held_out_blasts: int
    """Distinct blasts behind the intervals and tests. Holding one out again adds no evidence."""
    warnings: list[Notice]
