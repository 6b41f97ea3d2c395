"""Held-out error, coverage and pinball loss of ppvcast and its peers, as Markdown tables.

    python -m benchmarks.accuracy next FOLDER [--api] [--only NAME ...]
    python -m benchmarks.accuracy folds FOLDER [--only NAME ...]
    python -m benchmarks.accuracy places FILE
    python -m benchmarks.accuracy simulated

FOLDER holds a CSV file for each site, in order of time, with the columns blast_id, distance_m,
charge_kg, ppv_mm_s, optionally station, and any further numeric inputs. FILE is one such table with
stations and the six columns of positions.
"""

import argparse
import json
import subprocess
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import accuracy_tests as tests
from benchmarks.accuracy_api import next_blasts_through_api
from benchmarks.accuracy_simulated import print_simulated
from benchmarks.accuracy_tests import USBM, Misses
from benchmarks.peers import BENCHMARKS, peer_python
from benchmarks.running_service import service
from service.core.spec import TrainingSpec
from service.core.training.algorithms import LEARNERS

OURS = {name: TrainingSpec(algorithm=name) for name in ("auto", *LEARNERS)}
PUBLISHED = {
    f"{name}, as published": TrainingSpec(algorithm=name, recipe="paper")
    for name in ("ssa-ann", "pso-ann", "bbo-ann")
}


def on_next_blasts(path, arguments):
    site = tests.read_site(path)
    steps = tests.steps_of(site)
    yield "usbm", tests.next_blasts_of_usbm(site, steps)
    if arguments.api:
        with service() as api:
            yield "auto, through the API", next_blasts_through_api(api, "site", site, steps)
        return
    for name in arguments.only or ["auto"]:
        yield name, tests.next_blasts(site, steps, OURS[name])


def on_folds(path, arguments):
    site, only = tests.read_site(path), arguments.only
    yield "usbm", tests.folds(site, USBM)
    for name, spec in (OURS | PUBLISHED).items():
        if not only or name in only:
            yield name, tests.folds(site, spec)
    if not only or "auto" in only:
        yield "auto, not told the time", tests.folds_without_time(site, OURS["auto"])
    if not only or "peers" in only:
        yield from peers(path, site)


def peers(path, site):
    """Peers have no bound, so each fold gets the 95% quantile of the other folds' errors."""
    fold = site.blast % tests.FOLDS
    command = [peer_python("learners"), BENCHMARKS / "accuracy_peers.py", path]
    given = json.dumps({"blast": site.blast.tolist(), "fold": fold.tolist()})
    for name, log_median in json.loads(
        subprocess.check_output(command, input=given, text=True)
    ).items():
        errors = np.log(site.ppv_mm_s) - log_median
        margins = [np.quantile(errors[fold != k], 0.95, method="weibull") for k in np.unique(fold)]
        yield name, Misses(errors, errors - np.array(margins)[fold])


def on_unseen_places(path, arguments):
    site = tests.read_site(path)
    yield "usbm", tests.unseen_places(site, USBM)
    yield "auto", tests.unseen_places(site, OURS["auto"])
    yield "auto, no positions", tests.unseen_places(tests.without_positions(site), OURS["auto"])


def print_table(sites):
    header = ["Model", *sites, "Error", "Pinball", "Coverage", "Lowest"]
    print("|", " | ".join(header), "|\n|" + "---|" * len(header))
    for name in next(iter(sites.values())):
        pairs = [(site[name], site["usbm"]) for site in sites.values()]
        errors = [own.error / usbm.error for own, usbm in pairs]
        pinballs = [own.pinball / usbm.pinball for own, usbm in pairs]
        coverages = [own.coverage for own, _ in pairs]
        cells = [f"{e:.2f} ({100 * c:.0f})" for e, c in zip(errors, coverages, strict=True)]
        cells += [f"{mean:.3f}" for mean in np.exp(np.log([errors, pinballs]).mean(axis=1))]
        print(
            "|",
            " | ".join([name, *cells, f"{np.mean(coverages):.1%}", f"{min(coverages):.1%}"]),
            "|",
        )


TESTS = {"next": on_next_blasts, "folds": on_folds, "places": on_unseen_places}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("test", choices=[*TESTS, "simulated"])
    parser.add_argument("path", type=Path, nargs="?", help="a CSV file, or a folder of them")
    parser.add_argument("--api", action="store_true", help="ask a service, and not the core")
    parser.add_argument("--only", nargs="+", choices=[*OURS, *PUBLISHED, "peers"], metavar="NAME")
    arguments = parser.parse_args()
    threadpool_limits(1)
    if arguments.test == "simulated":
        print_simulated()
        return
    path = arguments.path
    paths = path and ([path] if path.is_file() else sorted(path.glob("*.csv")))
    if not paths:
        parser.error("name a CSV file, or a folder that holds some")
    print_table({path.stem: dict(TESTS[arguments.test](path, arguments)) for path in paths})


if __name__ == "__main__":
    main()
