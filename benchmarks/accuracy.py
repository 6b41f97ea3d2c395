"""Held-out error, coverage and pinball loss of ppvcast and its peers, on the same folds.

    python benchmarks/accuracy.py FOLDER [--seed N] [--only NAME ...]

FOLDER holds a CSV file for each site, with the columns blast_id, distance_m, charge_kg, ppv_mm_s,
optionally station, and any further numeric inputs.
"""

import argparse
import csv
import json
import subprocess
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.peers import BENCHMARKS, peer_python
from service.core.arrays import Floats, Ints
from service.core.readings import EXACT, NO_STATION, Inputs, Readings, number_labels
from service.core.schedule import OrderedMap
from service.core.spec import TrainingSpec, Validation
from service.core.stats.metrics import Metrics, score
from service.core.training.algorithms import LEARNERS
from service.core.training.splits import split_by_blast
from service.core.training.train import train

OURS = {name: TrainingSpec(algorithm=name) for name in ("usbm", "auto", *LEARNERS)}
PUBLISHED = {
    f"{name}, as published": TrainingSpec(algorithm=name, recipe="paper")
    for name in ("ssa-ann", "pso-ann", "bbo-ann")
}


def read_site(path: Path) -> Readings:
    with path.open(newline="") as file:
        rows = list(csv.DictReader(file))
    names = [name for name in rows[0] if name not in {"blast_id", "station"}]
    numbers = {name: np.array([float(row[name]) for row in rows]) for name in names}
    distance, charge, ppv = (numbers.pop(name) for name in ("distance_m", "charge_kg", "ppv_mm_s"))
    station = np.array([row.get("station", NO_STATION) for row in rows], dtype=object)
    blast = number_labels(row["blast_id"] for row in rows)
    return Readings(
        Inputs(distance, charge, station, numbers), ppv, np.full(len(ppv), EXACT), blast
    )


def as_a_user_would(readings: Readings, fold: Ints, spec: TrainingSpec, run: OrderedMap) -> Metrics:
    """Train a whole model, bound included, without each fold, then ask it about that fold."""
    median, upper = np.empty((2, len(readings)))
    for test in (fold == each for each in np.unique(fold)):
        model = train(readings.take(~test), spec, run=run).model
        forecast = model.forecast(readings.inputs.take(test))
        median[test], upper[test] = forecast.median, forecast.upper()
    return score(readings.ppv_mm_s, median, upper)


def with_pooled_bound(readings: Readings, fold: Ints, log_median: Floats) -> Metrics:
    """Peers have no bound, so each fold gets the 95% quantile of the other folds' errors."""
    errors = np.log(readings.ppv_mm_s) - log_median
    margins = [
        np.quantile(errors[fold != each], 0.95, method="weibull") for each in np.unique(fold)
    ]
    median = np.exp(log_median)
    return score(readings.ppv_mm_s, median, median * np.exp(margins)[fold])


def measure(path: Path, seed: int | None, only: list[str], run: OrderedMap) -> dict[str, Metrics]:
    readings, validation = read_site(path), Validation(seed=seed)
    fold = split_by_blast(readings, TrainingSpec(validation=validation)).fold
    names = ["usbm", *only] if only else OURS
    scores = {name: as_a_user_would(readings, fold, OURS[name], run) for name in names}
    if only:
        return scores
    for name, spec in PUBLISHED.items():
        report = train(readings, spec.model_copy(update={"validation": validation}), run=run).report
        assert report.test
        scores[name] = report.test
    command = [peer_python("learners"), BENCHMARKS / "accuracy_peers.py", path]
    output = subprocess.check_output(command, input=json.dumps(fold.tolist()), text=True)
    for name, log_median in json.loads(output).items():
        scores[name] = with_pooled_bound(readings, fold, np.array(log_median))
    return scores


def print_table(sites: dict[str, dict[str, Metrics]]) -> None:
    header = ["Model", *sites, "Error", "Coverage", "Lowest", "Pinball"]
    print("|", " | ".join(header), "|\n|" + "---|" * len(header))
    for name in next(iter(sites.values())):
        pairs = [(site[name], site["usbm"]) for site in sites.values()]
        errors = [own.rmse_ln / usbm.rmse_ln for own, usbm in pairs]
        pinballs = [own.pinball_ln / usbm.pinball_ln for own, usbm in pairs]
        coverages = [own.coverage for own, _ in pairs]
        error, pinball = np.exp(np.log([errors, pinballs]).mean(axis=1))
        cells = [f"{each:.2f}" for each in errors]
        cells += [f"{error:.3f}", f"{np.mean(coverages):.1%}", f"{min(coverages):.1%}"]
        print("|", " | ".join([name, *cells, f"{pinball:.3f}"]), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, help="shuffle the blasts before dealing them to folds")
    parser.add_argument("--only", nargs="+", choices=OURS, default=[], help="leave out the rest")
    arguments = parser.parse_args()
    paths = sorted(arguments.folder.glob("*.csv"))
    if not paths:
        parser.error(f"{arguments.folder} holds no CSV file")
    with ProcessPoolExecutor(None, get_context("spawn"), one_thread) as pool:
        one_thread()
        sites = {p.stem: measure(p, arguments.seed, arguments.only, pool.map) for p in paths}
    print_table(sites)


def one_thread() -> None:
    threadpool_limits(1)


if __name__ == "__main__":
    main()
