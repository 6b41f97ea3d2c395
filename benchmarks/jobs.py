"""Print the time of whole jobs, from POST to `succeeded`, on simulated data (Linux, two cores)."""

import os
import statistics
import tempfile

import numpy as np

from benchmarks.optimisers.runs import run_evosax, run_mealpy
from benchmarks.optimisers.workloads import WHOLE_JOBS, WORKLOADS
from benchmarks.running_service import as_csv, run_job, service, simulated_log, timed, upload


def first_job(**environment):
    """`auto` on 100 rows, sent as soon as the service answers."""
    with service(**environment) as api:
        return timed(run_job, api, {"dataset_id": upload(api, simulated_log(100))})[0]


def paper_job(api, name, optimiser, repeats):
    """The job's seconds and evaluations. It holds out a fifth, which leaves the workload's rows."""
    workload = WORKLOADS[name]
    x, ppv = workload._replace(rows=workload.rows * 5 // 4).readings()
    names = ["distance_m", "charge_kg", *(f"input_{n}" for n in range(x.shape[1] - 2))]
    columns = {"blast_id": np.arange(len(x)), **dict(zip(names, x.T, strict=True)), "ppv_mm_s": ppv}
    request = {
        "dataset_id": upload(api, as_csv(columns), f"{name}-{optimiser}".lower()),
        "algorithm": f"{optimiser}-ann",
        "recipe": "paper",
        "options": {
            "hidden": workload.hidden,
            "activation": workload.activation,
            "loss": workload.error,
            "population": workload.population,
            "iterations": workload.iterations,
        },
        "features": names[2:],
        "validation": {"method": "holdout"},
    }
    seconds, job = timed(run_job, api, request, repeats=repeats)
    return seconds, api.get(f"/models/{job['model_id']}").json()["evaluations"]


def against_peers(api):
    """A holdout job makes one search, on one core. The peers' processes inherit a single core."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    seconds, evaluations = paper_job(api, "A", "ssa", repeats=5)
    peer = run_mealpy("A", "ssa").seconds_for(evaluations)
    print(f"Workload A: {seconds:.2f} s, {peer / seconds:.0f} times mealpy's search ({peer:.1f} s)")
    print("\n| Workload | Optimiser | Whole job, s | evosax's search, s | Speed-up |")
    print("|---|---|---|---|---|")
    speed_ups = []
    for name in WHOLE_JOBS:
        for optimiser in "ga", "pso":
            seconds, evaluations = paper_job(api, name, optimiser, repeats=1)
            peer = run_evosax(name, optimiser, repeats=1).seconds_for(evaluations)
            speed_ups.append(peer / seconds)
            print(f"| {name} | {optimiser} | {seconds:.2f} | {peer:.2f} | {peer / seconds:.1f} |")
    print(f"\nGeometric mean speed-up: {statistics.geometric_mean(speed_ups):.2f}\n", flush=True)
    os.sched_setaffinity(0, cores)


def comparison(cores):
    with service("taskset", "--cpu-list", cores) as api:
        request = {
            "kind": "compare",
            "dataset_id": upload(api, simulated_log(100)),
            "recipe": "paper",
            "candidates": [{"algorithm": f"{name}-ann"} for name in ("ssa", "ga", "pso", "bbo")],
            "validation": {"method": "holdout"},
        }
        run_job(api, request)
        seconds, job = timed(run_job, api, request | {"repeats": 10})
        entries = api.get(f"/jobs/{job['id']}/leaderboard").json()["entries"]
    return seconds, [entry["scores"] for entry in entries]


def main():
    with tempfile.TemporaryDirectory() as kernels:
        compiling, cached = (first_job(NUMBA_CACHE_DIR=kernels) for _ in range(2))
    print(f"The first job after a start: {cached:.2f} s, or {compiling:.2f} s with no kernel cache")
    with service() as api:
        small, large = (upload(api, simulated_log(rows)) for rows in (100, 5000))
        for name, request in {
            "`usbm`, 100 rows": {"dataset_id": small, "algorithm": "usbm"},
            "`auto`, 100 rows": {"dataset_id": small},
            "`auto`, 5,000 rows": {"dataset_id": large},
        }.items():
            print(f"{name}: {timed(run_job, api, request, repeats=5)[0]:.2f} s", flush=True)
        against_peers(api)
    (one, first), (two, second) = comparison("0"), comparison("0,1")
    print(
        f"Comparison: {one:.1f} s on one core, {two:.1f} s on two, {one / two:.2f} times;", end=" "
    )
    print("identical results" if first == second else "DIFFERENT RESULTS")


if __name__ == "__main__":
    main()
