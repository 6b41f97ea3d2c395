"""Build a leaderboard from the held-out predictions of finished runs."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from service.core.arrays import Floats
from service.core.base import Notice
from service.core.comparison.leaderboard import (
    Ablation,
    Difference,
    Entry,
    ErrorName,
    Leaderboard,
    Options,
    Scores,
    SettingResult,
)
from service.core.comparison.selection import Predictions, pool, select_on_other_blasts
from service.core.errors import Refusal
from service.core.stats.metrics import Metrics
from service.core.stats.significance import (
    holm,
    percentile_interval,
    resample_totals,
    wilcoxon_p,
)
from service.core.training.report import HeldOut

BASELINE = "usbm"
SIGNIFICANCE = 0.05
FEW_BLASTS = 20


@dataclass(frozen=True, slots=True)
class Run:
    """One setting, trained with one seed."""

    model_id: str
    held_out: HeldOut
    train: Metrics
    independent: Metrics | None


@dataclass(frozen=True, slots=True)
class Setting:
    options: Options
    runs: Sequence[Run] = ()
    """One for each seed, unless there is an error."""
    error: str | None = None


@dataclass(frozen=True, slots=True)
class Contender:
    name: str
    algorithm: str
    recipe: str | None
    settings: Sequence[Setting]
    without: str | None = None
    """The input left out, if this is an ablation of the contender of the same name."""


@dataclass(frozen=True, slots=True)
class _Standing:
    entry: Entry
    blast_errors: Floats
    """Each blast's mean squared error."""
    error: float
    resampled_error: Floats


def rank(contenders: Iterable[Contender], seeds: Sequence[int], rank_by: ErrorName) -> Leaderboard:
    """Rank contenders that were trained on the same splits. One is named `BASELINE`."""
    outcomes = {(each.name, each.without): _assess(each, seeds[0], rank_by) for each in contenders}
    whole = {name: outcome for (name, without), outcome in outcomes.items() if without is None}
    failed = [outcome for outcome in whole.values() if isinstance(outcome, Entry)]
    ranked = sorted(
        (outcome for outcome in whole.values() if isinstance(outcome, _Standing)),
        key=lambda standing: standing.error,
    )
    if not ranked:
        raise Refusal("comparison_failed", f"Every candidate failed. {failed[0].error}")

    pairs = list(combinations(ranked, 2))
    p_values = _corrected_tests(pairs)
    usbm = whole[BASELINE]
    entries = [
        each.entry.model_copy(update={"versus_usbm": _difference(each, usbm, p_values)})
        if isinstance(usbm, _Standing) and each is not usbm
        else each.entry
        for each in ranked
    ]
    blasts = len(ranked[0].blast_errors)
    ablations = _ablations(outcomes)
    return Leaderboard(
        rank_by=rank_by,
        entries=entries + failed,
        pairs=[_difference(first, second, p_values) for first, second in pairs],
        ablations=ablations,
        seeds=list(seeds),
        held_out_blasts=blasts,
        warnings=_warnings([*entries, *failed, *(each.entry for each in ablations)], blasts),
    )


def _assess(contender: Contender, seed: int, rank_by: ErrorName) -> _Standing | Entry:
    """The contender's standing or, if every setting failed, only its entry."""
    name = contender.name + (f" without {contender.without}" if contender.without else "")
    failures = [
        SettingResult(options=s.options, error=s.error) for s in contender.settings if s.error
    ]
    entry = Entry(
        name=name, algorithm=contender.algorithm, recipe=contender.recipe, settings=failures
    )
    settings = [setting for setting in contender.settings if not setting.error]
    if not settings:
        return entry.model_copy(update={"error": failures[0].error})

    pooled = [pool([run.held_out for run in setting.runs]) for setting in settings]
    predictions, selected = select_on_other_blasts(pooled, rank_by)
    tests = [each.metrics() for each in pooled]
    results = [
        SettingResult(
            options=setting.options,
            model_ids=[run.model_id for run in setting.runs],
            train=setting.runs[0].train,
            test=tests[index],
            selected_share=float(np.mean(selected == index)),
        )
        for index, setting in enumerate(settings)
    ]
    best = settings[np.argmin([getattr(test, rank_by) for test in tests])]
    squared = predictions.squared_errors(rank_by)
    rmse_ln, rmse_mm_s, r2 = _resampled_scores(predictions, seed)
    by_seed = np.bincount(predictions.repeat, squared) / np.bincount(predictions.repeat)
    scores = Scores(
        test=predictions.metrics(),
        rmse_ln_interval=percentile_interval(rmse_ln),
        rmse_mm_s_interval=percentile_interval(rmse_mm_s),
        r2_interval=percentile_interval(r2),
        error_by_seed=np.sqrt(by_seed).tolist(),
        train=best.runs[0].train,
        independent=best.runs[0].independent,
    )
    found = {"model_id": best.runs[0].model_id, "options": best.options, "scores": scores}
    return _Standing(
        entry=entry.model_copy(update={**found, "settings": results + failures}),
        blast_errors=predictions.by_blast(squared) / np.bincount(predictions.blast),
        error=getattr(scores.test, rank_by),
        resampled_error=rmse_ln if rank_by == "rmse_ln" else rmse_mm_s,
    )


def _resampled_scores(predictions: Predictions, seed: int) -> tuple[Floats, Floats, Floats]:
    """RMSE of ln PPV, RMSE and R². The seed gives every contender the same resamples."""
    measured = predictions.measured
    terms = (
        np.ones_like(measured),
        predictions.squared_errors("rmse_ln"),
        predictions.squared_errors("rmse_mm_s"),
        measured,
        np.square(measured),
    )
    per_blast = np.stack([predictions.by_blast(term) for term in terms])
    count, log_loss, loss, total, squares = resample_totals(per_blast, np.random.default_rng(seed))
    if len(per_blast[0]) < 2:
        # Resampling one blast would give an interval of no width, which looks like certainty.
        return (np.full_like(count, np.nan),) * 3
    variation = squares - total**2 / count
    r2 = 1 - loss / np.where(variation > 1e-12 * squares, variation, np.nan)
    return np.sqrt(log_loss / count), np.sqrt(loss / count), r2


_PValues = dict[frozenset[str], tuple[float, float]]


def _corrected_tests(pairs: Sequence[tuple[_Standing, _Standing]]) -> _PValues:
    """Each pair's p-value before and after correction, by the two names."""
    raw = [wilcoxon_p(first.blast_errors - second.blast_errors) for first, second in pairs]
    names = [frozenset(each.entry.name for each in pair) for pair in pairs]
    return dict(zip(names, zip(raw, holm(raw), strict=True), strict=True))


def _difference(first: _Standing, second: _Standing, p_values: _PValues) -> Difference:
    p_value, p_holm = p_values[frozenset((first.entry.name, second.entry.name))]
    with np.errstate(divide="ignore", invalid="ignore"):
        interval = percentile_interval(first.resampled_error / second.resampled_error)
    low, high = (
        (interval.low, interval.high) if interval and p_holm < SIGNIFICANCE else (0, math.inf)
    )
    return Difference(
        first=first.entry.name,
        second=second.entry.name,
        error_ratio=first.error / second.error if second.error else None,
        error_ratio_interval=interval,
        p_value=p_value,
        p_holm=p_holm,
        verdict="better" if high < 1 else "worse" if low > 1 else "undecided",
    )


def _ablations(outcomes: dict[tuple[str, str | None], _Standing | Entry]) -> list[Ablation]:
    pairs = {
        (name, without): (reduced, whole)
        for (name, without), reduced in outcomes.items()
        if without
        and isinstance(reduced, _Standing)
        and isinstance(whole := outcomes[name, None], _Standing)
    }
    p_values = _corrected_tests(list(pairs.values()))
    return [
        Ablation(
            candidate=name,
            without=without,
            entry=reduced.entry if isinstance(reduced, _Standing) else reduced,
            effect=_difference(*pairs[name, without], p_values)
            if (name, without) in pairs
            else None,
        )
        for (name, without), reduced in outcomes.items()
        if without
    ]


def _warnings(entries: Sequence[Entry], blasts: int) -> list[Notice]:
    warnings = []
    if blasts < FEW_BLASTS:
        message = (
            f"Blasts held out: {blasts}. With fewer than {FEW_BLASTS}, the intervals are too "
            "narrow and the tests detect little. Use cross-validation, or add records."
        )
        warnings.append(Notice(code="few_held_out_blasts", message=message))
    troubled = [entry.name for entry in entries if any(each.error for each in entry.settings)]
    if troubled:
        message = f"Settings of {', '.join(troubled)} failed and are left out. Each says why."
        warnings.append(Notice(code="failed_settings", message=message))
    return warnings
