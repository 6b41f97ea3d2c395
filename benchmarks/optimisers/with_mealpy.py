"""One mealpy search, in mealpy's environment. Arguments: workload, optimiser, iterations."""

import json
import sys
import time
from functools import partial

from mealpy import BBO, GA, PSO, SSA, FloatVar

from benchmarks.optimisers.workloads import WEIGHT_LIMIT, WORKLOADS


def main(name: str, optimiser: str, iterations: str) -> None:
    workload = WORKLOADS[name]
    model = {
        "ssa": partial(SSA.OriginalSSA, ST=0.8, PD=0.2, SD=0.1),
        "ga": partial(GA.BaseGA, pc=0.8, pm=0.01, crossover="one_point"),
        "pso": partial(PSO.OriginalPSO, c1=1.75, c2=1.75, w=0.75),
        "bbo": partial(BBO.OriginalBBO, p_m=0.015, n_elites=int(0.3 * workload.population)),
    }[optimiser](epoch=int(iterations), pop_size=workload.population)
    loss_of_one, evaluations = workload.loss_of_one(), 0

    def objective(weights):
        nonlocal evaluations
        evaluations += 1
        return float(loss_of_one(weights))

    limits = [WEIGHT_LIMIT] * workload.weights
    bounds = FloatVar(lb=[-limit for limit in limits], ub=limits)
    problem = {"obj_func": objective, "bounds": bounds, "minmax": "min", "log_to": None}
    start = time.process_time()
    best = model.solve(problem, seed=0)
    seconds = time.process_time() - start
    print(json.dumps({"seconds": seconds, "loss": best.target.fitness, "evaluations": evaluations}))


if __name__ == "__main__":
    main(*sys.argv[1:])
