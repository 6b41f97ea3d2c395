"""The three tests of accuracy. Each gives ln(reading / median) and ln(reading / bound), by row."""

import csv
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from service.core.arrays import Floats
from service.core.monitoring.gate import check_against_log
from service.core.monitoring.learning import LATEST_BLASTS, has_caught_up, widening_left
from service.core.monitoring.scorecard import scores_of, widening_after
from service.core.readings import EXACT, POSITION_FIELDS, Inputs, Readings, number_labels
from service.core.spec import TrainingSpec
from service.core.stats.metrics import log_errors, root_mean_square
from service.core.training.splits import split_in_time
from service.core.training.train import train, train_site_law

USBM = TrainingSpec(algorithm="usbm")
FOLDS, MOST_STEPS = 5, 40


class Misses(NamedTuple):
    median: Floats
    upper: Floats

    @classmethod
    def of(cls, measured, median, upper):
        return cls(log_errors(measured, median), log_errors(measured, upper))

    @classmethod
    def join(cls, parts):
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def error(self):
        return root_mean_square(self.median)

    @property
    def coverage(self):
        return np.mean(self.upper <= 0)

    @property
    def pinball(self):
        return np.maximum(0.95 * self.upper, -0.05 * self.upper).mean()


def read_site(path: Path) -> Readings:
    with path.open(newline="") as file:
        rows = list(csv.DictReader(file))
    names = [name for name in rows[0] if name not in {"blast_id", "station"}]
    numbers = {name: np.array([float(row[name]) for row in rows]) for name in names}
    distance, charge, ppv = (numbers.pop(name) for name in ("distance_m", "charge_kg", "ppv_mm_s"))
    located = [numbers.pop(name) for name in POSITION_FIELDS if name in numbers]
    station = np.array([row.get("station", "") for row in rows], dtype=object)
    inputs = Inputs(distance, charge, station, numbers, np.transpose(located) if located else None)
    blast = number_labels(row["blast_id"] for row in rows)
    return Readings(inputs, ppv, np.full(len(ppv), EXACT), blast)


def without_positions(site):
    return replace(site, inputs=replace(site.inputs, positions=None))


def ask(model, readings):
    forecast = model.forecast(readings.inputs)
    return Misses.of(readings.ppv_mm_s, forecast.median, forecast.upper())


def folds(site, spec):
    """The cross-validation of one job, in which each held-out blast's place in time is known."""
    held_out = train(site, spec).held_out
    return Misses.of(held_out.measured, held_out.median, held_out.upper)


def folds_without_time(site, spec):
    """A whole model is trained without each fold, and asked about it as if it came next."""
    tests = [site.blast % FOLDS == fold for fold in range(FOLDS)]
    return Misses.join(ask(train(site.take(~test), spec).model, site.take(test)) for test in tests)


def unseen_places(site, spec):
    """The readings of a fifth of the stations and blasts, from those that have neither."""
    station, blast = number_labels(site.inputs.station) % FOLDS, site.blast % FOLDS
    return Misses.join(
        ask(
            train(site.take((station != fold) & (blast != fold)), spec).model,
            site.take((station == fold) & (blast == fold)),
        )
        for fold in range(FOLDS)
    )


def steps_of(site, most=MOST_STEPS):
    """The (earlier, next) rows of each step in time."""
    split = split_in_time(site, most)
    return list(zip(split.trains, split.tests, strict=True))


def next_blasts_of_usbm(site, steps):
    return Misses.join(ask(train(site.take(old), USBM).model, site.take(new)) for old, new in steps)


def next_blasts(site, steps, spec):
    """As a site answers: by the model if nothing objects to it, widened after broken bounds."""
    misses, asked, scores, blasts = [], [], np.zeros(0), np.zeros(0, int)
    for old, new in steps:
        log, later = site.take(old), site.take(new)
        trained, widening = train(log, spec), widening_after(scores, blasts).share
        if trained.report.objections or check_against_log(trained.model, len(log), log).objections:
            trained = train_site_law(log)
        elif widening and has_caught_up(Misses.join(misses).upper[blasts == blasts.max()] > 0):
            latest = site.blast >= log.blast_count - LATEST_BLASTS
            forecasts = [(model, site.inputs.take(rows & latest)) for model, rows in asked]
            widening = widening_left(widening, trained.model, [f for f in forecasts if len(f[1])])
        forecast = trained.model.forecast(later.inputs)
        upper = forecast.widened(widening).upper()
        misses.append(Misses.of(later.ppv_mm_s, forecast.median, upper))
        asked.append((trained.model, new))
        own = scores_of(later.ppv_mm_s, later.censoring, forecast.median, forecast.upper())
        scores = np.append(scores, own)
        blasts = np.append(blasts, later.blast + blasts.max(initial=-1) + 1)
    return Misses.join(misses)
