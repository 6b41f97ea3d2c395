"""Print the time of whole jobs, from POST to `succeeded`, on simulated data (Linux, two cores)."""

import numpy as np

from benchmarks.optimisers.runs import run_mealpy
from benchmarks.optimisers.workloads import WORKLOADS
from benchmarks.running_service import as_csv, run_job, service, simulated_log, timed, upload


def workload_a(api):
    """A fifth is held out, so 45 rows leave the workload's 36 to train on."""
    x, ppv = WORKLOADS["A"]._replace(rows=45).readings()
    names = ["distance_m", "charge_kg", *(f"input_{n}" for n in range(x.shape[1] - 2))]
    columns = {"blast_id": np.arange(len(x)), **dict(zip(names, x.T, strict=True)), "ppv_mm_s": ppv}
    request = {
        "dataset_id": upload(api, as_csv(columns), "workload-a"),
        "algorithm": "ssa-ann",
        "recipe": "paper",
        "features": names[2:],
        "validation": {"method": "holdout"},
    }
    seconds, job = timed(run_job, api, request, repeats=5)
    evaluations = api.get(f"/models/{job['model_id']}").json()["evaluations"]
    peer = run_mealpy("A", "ssa").seconds_for(evaluations)
    print(f"Workload A: {seconds:.2f} s, {peer / seconds:.0f} times mealpy's search ({peer:.1f} s)")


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
    with service() as api:
        small, large = (upload(api, simulated_log(rows)) for rows in (100, 5000))
        for name, request in {
            "`usbm`, 100 rows": {"dataset_id": small, "algorithm": "usbm"},
            "`auto`, 100 rows": {"dataset_id": small},
            "`auto`, 5,000 rows": {"dataset_id": large},
        }.items():
            print(f"{name}: {timed(run_job, api, request, repeats=3)[0]:.2f} s", flush=True)
        workload_a(api)
    (one, first), (two, second) = comparison("0"), comparison("0,1")
    print(
        f"Comparison: {one:.1f} s on one core, {two:.1f} s on two, {one / two:.2f} times;", end=" "
    )
    print("identical results" if first == second else "DIFFERENT RESULTS")


if __name__ == "__main__":
    main()
