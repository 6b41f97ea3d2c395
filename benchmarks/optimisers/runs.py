"""One timed search by each contestant. Times are CPU seconds."""

import json
import os
import statistics
import subprocess
import time
from typing import NamedTuple

import numpy as np
from scipy.optimize import direct

from benchmarks.optimisers.workloads import WEIGHT_LIMIT, WORKLOADS
from benchmarks.peers import BENCHMARKS, peer_python
from service.core.learners.network.layout import Layout
from service.core.learners.network.loss import Loss
from service.core.learners.network.population import population_loss
from service.core.optimisers.search import Optimiser, minimise

# Of this many seeds, the shortest time and the median loss are kept. Losses vary twofold by seed.
REPEATS = 9
# mealpy runs this share of the iterations. Its BBO would otherwise take a quarter of an hour.
MEALPY_SHARE = {"ssa": 0.1, "ga": 0.1, "pso": 0.1, "bbo": 0.02}


class Run(NamedTuple):
    seconds: float
    loss: float
    evaluations: int

    def seconds_for(self, evaluations: int) -> float:
        return self.seconds * evaluations / self.evaluations


def run_ppvcast(name: str, options: Optimiser) -> Run:
    workload = WORKLOADS[name]
    layout = Layout(workload.inputs, workload.hidden, workload.activation)
    loss = Loss(layout, *workload.scaled(), workload.error)
    limits = np.full(layout.size, WEIGHT_LIMIT)
    seconds, losses = [], []
    for rng in map(np.random.default_rng, range(REPEATS)):
        start = time.process_time()
        result = minimise(options, population_loss(loss), -limits, limits, rng)
        seconds.append(time.process_time() - start)
        losses.append(result.loss)
    return Run(min(seconds), statistics.median(losses), result.evaluations)


def run_mealpy(name: str, optimiser: str) -> Run:
    """A shortened run: scale its time with `seconds_for`."""
    iterations = round(MEALPY_SHARE[optimiser] * WORKLOADS[name].iterations)
    return _run_peer("mealpy", name, optimiser, iterations)


def run_evosax(name: str, optimiser: str, repeats: int = REPEATS) -> Run:
    """Compilation is not counted."""
    return _run_peer("evosax", name, optimiser, repeats)


def run_scipy_direct(name: str, budget: int) -> Run:
    workload = WORKLOADS[name]
    objective = workload.loss_of_one()
    # With its defaults SciPy stops at once in this many dimensions, so the size stops are off.
    # The bounds are nudged, or it would start on the all-zero network.
    nudges = np.random.default_rng(0).uniform(-0.5, 0.5, workload.weights)
    bounds = [(nudge - WEIGHT_LIMIT, nudge + WEIGHT_LIMIT) for nudge in nudges]
    start = time.process_time()
    found = direct(objective, bounds, maxfun=budget, locally_biased=False, vol_tol=0, len_tol=0)
    return Run(time.process_time() - start, found.fun, found.nfev)


def _run_peer(peer: str, *arguments: object) -> Run:
    command = [peer_python(peer), "-m", f"benchmarks.optimisers.with_{peer}", *map(str, arguments)]
    # Idle BLAS threads spin, which would count against the peer's CPU time.
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    output = subprocess.check_output(command, cwd=BENCHMARKS.parent, env=environment)
    return Run(**json.loads(output))
